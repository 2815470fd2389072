"""Everything that the client raises."""

from collections.abc import Mapping
from dataclasses import dataclass

from taskcell.verdict import Verdict


class TaskcellError(Exception):
    """The base of taskcell's errors."""


class BrokerUnavailable(TaskcellError):
    """The broker could not be started or reached, or went away while the task was with it."""


class Refused(TaskcellError):
    """The task was not admitted, so nothing ran."""


class InvalidInput(Refused, ValueError):
    """The script, its items or its options are malformed or too large."""


class Unauthorized(Refused):
    """The token is missing, unknown, or not meant for this call."""


class TryLater(Refused):
    """A refusal that the client retries by itself before it gives up."""

    def __init__(self, message: str, retry_after_seconds: float = 0) -> None:
        super().__init__(message)
        self.retry_after_seconds = retry_after_seconds


class QuotaExceeded(TryLater):
    """The tenant stayed over its rate or queue quota for as long as the client retried."""


@dataclass(eq=False)
class TaskError(TaskcellError):
    """Why a task did not succeed. `Result.error` holds it, and `Result.items` raises it."""

    verdict: Verdict
    type: str
    message: str
    line: int | None = None
    item_index: int | None = None

    def __str__(self) -> str:
        places = (("line", self.line), ("item", self.item_index))
        where = ", ".join(f"{name} {number}" for name, number in places if number is not None)
        what = f"{self.type}: {self.message}" if self.message else self.type
        return f"{what} [{where}]" if where else what


@dataclass(eq=False)
class HostError(Exception):
    """Raise this in a registered function to choose the error that the script sees."""

    type: str
    message: str
    details: Mapping[str, object] | None = None
    """JSON values that become the error's properties."""

    def __str__(self) -> str:
        return str(self.message)
