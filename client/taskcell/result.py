"""How a task ended."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, cast

import msgspec

from taskcell.errors import TaskError
from taskcell.items import Item
from taskcell.verdict import Verdict


@dataclass(frozen=True)
class Usage:
    """What the kernel measured. Peak memory includes the language's runtime."""

    wall_seconds: float
    cpu_seconds: float
    peak_memory_bytes: int


@dataclass(frozen=True)
class Timings:
    """Seconds spent in the queue, waiting for a cell, in the cell, and checking the output."""

    queued: float
    starting: float
    running: float
    finishing: float


@dataclass(frozen=True)
class Result:
    """A task's end. A failure is a result too, but has no output to be mistaken for none."""

    error: TaskError | None
    logs: list[str]
    usage: Usage
    timings: Timings
    output: bytes = field(repr=False)

    @property
    def ok(self) -> bool:
        return self.error is None

    @property
    def verdict(self) -> Verdict:
        return self.error.verdict if self.error else Verdict.OK

    @cached_property
    def value(self) -> Any:
        """The decoded output. Raises `TaskError` if the task failed."""
        if self.error:
            raise self.error
        try:
            return msgspec.json.decode(self.output)
        except (msgspec.DecodeError, RecursionError) as error:
            message = f"the result is too deeply nested, or holds too large a number: {error}"
            raise TaskError(Verdict.INVALID_RESULT, "InvalidResult", message) from None

    @property
    def items(self) -> list[Item]:
        """The items that the script returned. Raises `TaskError` if the task failed."""
        return cast(list[Item], self.value)
