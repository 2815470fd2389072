"""Why a task ended."""

from enum import StrEnum, auto


class Verdict(StrEnum):
    """The verdicts of task.proto, which explains each."""

    OK = auto()
    SCRIPT_ERROR = auto()
    INVALID_RESULT = auto()
    WALL_TIME_LIMIT = auto()
    CPU_TIME_LIMIT = auto()
    MEMORY_LIMIT = auto()
    RESULT_SIZE_LIMIT = auto()
    LOG_LIMIT = auto()
    HOST_CALL_LIMIT = auto()
    CRASHED = auto()
    CANCELLED = auto()
    NOT_STARTED = auto()
    RUNNER_LOST = auto()
    INTERNAL_ERROR = auto()

    @property
    def is_service_fault(self) -> bool:
        """Whether taskcell, not the script, kept the task from succeeding."""
        return self in (Verdict.NOT_STARTED, Verdict.RUNNER_LOST, Verdict.INTERNAL_ERROR)
