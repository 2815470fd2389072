"""Reads the JSON files that users name, within limits of size and nesting."""

from pathlib import Path

from taskcell import InvalidInput, user_json
from taskcell_engine.errors import WorkflowError

MAX_FILE_BYTES = 128 * 2**20


def read_limited(path: Path) -> bytes:
    """The content of a file that the user named, which may be a pipe."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise WorkflowError(f"cannot be read: {error.strerror}") from error
    if len(data) > MAX_FILE_BYTES:
        raise WorkflowError(f"is larger than {MAX_FILE_BYTES // 2**20} MiB")
    return data


def parse_json(data: bytes) -> object:
    """As JavaScript would, down to the order of keys."""
    try:
        return user_json.parse(data)
    except InvalidInput as error:
        raise WorkflowError(str(error)) from error
