"""The changes of status that a saved execution can go through."""

import hashlib
from datetime import datetime

from msgspec.structs import replace

from taskcell import InvalidInput
from taskcell_engine.state import Execution, Status
from taskcell_engine.store import Summary

# By crashes in a row: how many such executions a process lets try their next node at once. The
# narrowing clears those that only ran beside the culprit.
SUSPECTS_AT_ONCE = {2: 64, 3: 8, 4: 1}
MAX_CRASHES = 5
MAX_ERROR_LENGTH = 1000

MOVES: dict[Status, tuple[Status, ...]] = {
    "queued": ("running", "canceled"),
    "running": ("queued", "waiting", "success", "error", "canceled", "crashed"),
    "waiting": ("queued", "running", "canceled"),
    "success": (),
    "error": ("queued", "running"),
    "canceled": ("queued", "running"),
    "crashed": ("queued", "running", "canceled"),
}
RETRYABLE: tuple[Status, ...] = ("error", "canceled", "crashed")


class NotFound(InvalidInput):
    """There is no such execution, or no such resume URL."""


class WrongStatus(InvalidInput):
    """The execution's status does not allow what was asked."""


class NotWaiting(WrongStatus):
    """It has not begun to wait yet, or has been resumed already."""

    def __init__(self) -> None:
        super().__init__("The execution is not waiting")


def moved(row: Summary, status: Status, owner: str | None = None) -> Summary:
    """The row in its next epoch."""
    if status not in MOVES[row.status]:
        raise WrongStatus(f"The status of {row.id} is '{row.status}', so it cannot be {status}")
    return replace(
        row,
        status=status,
        owner=owner,
        epoch=row.epoch + 1,
        stopped_at=None,
        wait_till=None,
        error=None,
    )


def ended(row: Summary, status: Status, reason: str, now: datetime) -> Summary:
    """The row of an execution that is ended from outside, as of its last save."""
    return replace(moved(row, status), error=reason[:MAX_ERROR_LENGTH], stopped_at=now)


def after_crash(row: Summary, now: datetime) -> Summary:
    row = replace(row, crashes=row.crashes + 1)
    if row.crashes < MAX_CRASHES:
        return moved(row, "queued")
    reason = f"Set aside, as its process died {row.crashes} times in a row while running it"
    return ended(row, "crashed", reason, now)


def stopped(row: Summary, execution: Execution) -> Summary:
    """The row of an execution that has ended by itself, or is waiting."""
    error = execution.data.result_data.error
    row = replace(moved(row, execution.status), crashes=0)
    if execution.status != "waiting":
        message = error.message[:MAX_ERROR_LENGTH] if error else None
        return replace(row, stopped_at=execution.stopped_at, error=message)
    sleeper = execution.with_callees()[-1]
    suffix = sleeper.data.execution_data.resume_suffix
    key = None if suffix is None else resume_key(f"{sleeper.id}.{sleeper.secret}", suffix)
    return replace(row, wait_till=execution.data.wait_till, resume_key=key)


def resume_key(token: str, suffix: str) -> str:
    return hashlib.sha256(f"{token}/{suffix}".encode(errors="surrogatepass")).hexdigest()
