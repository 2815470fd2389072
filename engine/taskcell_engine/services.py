"""What the operator gives to executions: limits, cells, files, sub-workflows and the clock."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from typing import TypeVar

from taskcell import AsyncClient
from taskcell_engine.workflow import Workflow

Service = TypeVar("Service")


class Clock:
    """Real time. Tests pass one that jumps."""

    def now(self) -> datetime:
        return datetime.now(UTC)

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)


@dataclass(frozen=True)
class RunLimits:
    """Bounds on one execution, its sub-workflows included."""

    node_runs: int = 500_000
    # Counted once for each node that puts them out.
    items: int = 10_000_000
    sub_workflow_depth: int = 32
    # Applies beside a workflow's own `executionTimeout`.
    seconds: float | None = None


@dataclass
class Services:
    """Shared by any number of executions. Use it in `async with`, which closes what it opened."""

    # Without an address, the first script starts a private broker.
    broker: str | None = None
    # What `$env` shows.
    env: Mapping[str, str] = field(default_factory=dict)
    # Finds a sub-workflow by its id.
    find_workflow: Callable[[str], Workflow | None] = lambda _: None
    limits: RunLimits = field(default_factory=RunLimits)
    clock: Clock = field(default_factory=Clock)
    # What particular nodes need, such as HTTP settings and credentials. See `get`.
    extras: Sequence[object] = ()
    _made: list[object] = field(default_factory=list, init=False)

    @cached_property
    def client(self) -> AsyncClient:
        return AsyncClient(self.broker)

    def get(self, kind: type[Service]) -> Service:
        """The extra of this class, or else one made without arguments."""
        for service in (*self.extras, *self._made):
            if isinstance(service, kind):
                return service
        made = kind()
        self._made.append(made)
        return made

    async def __aenter__(self) -> "Services":
        return self

    async def __aexit__(self, *_: object) -> None:
        """Close the client, and every extra that has an `aclose` method."""
        for service in (*self.extras, *self._made):
            if close := getattr(service, "aclose", None):
                await close()
        await self.client.close()
