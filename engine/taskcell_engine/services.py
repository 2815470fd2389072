"""What the operator gives to executions: limits, cells, files, sub-workflows and the clock."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar
from urllib.parse import quote

from taskcell import AsyncClient
from taskcell_engine.items import Item
from taskcell_engine.state import Execution, RunRecord, Step
from taskcell_engine.workflow import Workflow

if TYPE_CHECKING:
    from taskcell_engine.plan import Plan, Prepared
    from taskcell_engine.surroundings import Scene

Service = TypeVar("Service")


class Clock:
    """Real time. Tests pass one that jumps."""

    def now(self) -> datetime:
        return datetime.now(UTC)

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)


class Keeper:
    """What an execution asks of whoever saves it. This one saves nothing."""

    async def before_node(self, scene: "Scene", step: Step, prepared: "Prepared") -> None:
        """The step has been taken off the stack."""

    async def after_node(self, scene: "Scene", record: RunRecord | None) -> None:
        """The step is done with, whether or not it left a run."""

    async def before_effect(self) -> None:
        """Save all progress, and do so again when the node that is running has finished."""

    async def let_go(self, items: Sequence[Item]) -> None:
        """The data of these items, which a run has given, is about to leave memory."""

    def once_accepted(self, action: Callable[[], None]) -> None:
        """An execution that has a head start may yet be refused, and then this never acts."""
        action()

    def start_apart(self, plan: "Plan", scene: "Scene") -> bool:
        """Take a new execution off the caller's hands, if that can be done."""
        return False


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
    # Where callers reach the server that resumes waiting executions.
    public_url: str = "http://127.0.0.1:5678"
    keeper: Keeper = field(default_factory=Keeper)
    _made: list[object] = field(default_factory=list, init=False)

    @cached_property
    def client(self) -> AsyncClient:
        return AsyncClient(self.broker)

    def for_execution(self, keeper: Keeper, extras: Sequence[object]) -> "Services":
        """These services, with more for one execution. It is not to be closed."""
        own = copy(self)
        own.client, own.keeper, own.extras = self.client, keeper, (*extras, *self.extras)
        return own

    def resume_url(self, execution: Execution, suffix: str = "") -> str:
        url = f"{self.public_url.rstrip('/')}/webhook-waiting/{execution.id}.{execution.secret}"
        return f"{url}/{quote(suffix)}" if suffix else url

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
