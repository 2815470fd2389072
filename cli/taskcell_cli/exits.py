"""The exit codes of every command."""

from enum import IntEnum


class Exit(IntEnum):
    OK = 0
    FAILED = 1  # the script or workflow did
    BAD_INPUT = 2
    WAITING = 3
    FAULT = 4  # taskcell itself could not do the job
    INTERRUPTED = 130
