"""Describes a failure to the script's author: what, on which line, and for which item."""

import errno
import linecache
import re
from _socket import gaierror
from traceback import walk_tb
from typing import NoReturn

from ..wire import MAX_ERROR_BYTES

SCRIPT_FILE = "<script>"

NO_NETWORK = "scripts cannot open network connections"
NO_FILES = "scripts cannot read or write files"
NO_PROGRAMS = "scripts cannot start programs"

OUT_OF_MEMORY = {
    "type": "MemoryError",
    "message": "the script ran out of memory",
    "verdict": "memory",
}

_LONGEST_TYPE = 200
_LONGEST_MESSAGE = MAX_ERROR_BYTES // 8  # JSON spends up to six bytes on a character

_NAMES_OF_ONE_MODE = {
    **dict.fromkeys(("_item", "item"), "a script that runs for each item"),
    **dict.fromkeys(("_items", "items"), "a script that runs once for all items"),
}

# The kernel only says "not permitted". What was tried shows in the modules that the error passed
# through, or else in the functions that its last line calls.
_DENIALS = (
    (NO_PROGRAMS, r"\b(subprocess|multiprocessing|pty|popen|fork\w*|exec[lv]p?e?|\w*spawn\w*)\b"),
    (NO_NETWORK, r"\b(_?socket\w*|ssl|urllib3?|http|getaddrinfo|gethostby\w+)\b"),
    (NO_FILES, r"\b(tempfile|shutil|pathlib)\b"),
)


class InvalidInput(Exception):
    """The task's items or context are malformed."""


class InvalidResult(TypeError):
    """A value has no JSON form."""

    entry: int | None = None


def refuse_files(*_args: object, **_kwargs: object) -> NoReturn:
    raise PermissionError(NO_FILES)


def refuse_programs(*_args: object, **_kwargs: object) -> NoReturn:
    raise PermissionError(NO_PROGRAMS)


def is_out_of_memory(error: BaseException) -> bool:
    return isinstance(error, MemoryError) or (
        isinstance(error, OSError) and error.errno == errno.ENOMEM
    )


def describe(error: BaseException, item_index: int | None) -> dict[str, object]:
    """The protocol's error object."""
    line = _script_line(error)
    report: dict[str, object] = {
        "type": type(error).__name__[:_LONGEST_TYPE],
        "message": _message(error)[:_LONGEST_MESSAGE],
    }
    if is_out_of_memory(error):
        report.update(OUT_OF_MEMORY)
    elif isinstance(error, InvalidResult) and line is None:
        report["verdict"] = "invalidResult"
        item_index = error.entry if item_index is None else item_index
    if line:
        report["line"] = line
    if item_index is not None:
        report["itemIndex"] = item_index
    return report


def _script_line(error: BaseException) -> int | None:
    if isinstance(error, SyntaxError) and error.filename == SCRIPT_FILE:
        return error.lineno
    innermost = None
    for frame, line in walk_tb(error.__traceback__):
        if frame.f_code.co_filename == SCRIPT_FILE:
            innermost = line
    return innermost


def _message(error: BaseException) -> str:
    if isinstance(error, SyntaxError) and error.filename == SCRIPT_FILE:
        return error.msg
    if isinstance(error, SystemExit) and isinstance(error.code, int):
        return f"the script exited with status {error.code}"
    if isinstance(error, AttributeError) and type(error.obj) is dict:
        return f"the dict has no key or method {error.name!r}"
    if isinstance(error, NameError) and error.name in _NAMES_OF_ONE_MODE:
        return f"{error}; it is given only to {_NAMES_OF_ONE_MODE[error.name]}"
    try:
        text = str(error) or type(error).__name__
    except Exception:  # the script's own __str__ is faulty
        return type(error).__name__
    denial = _kernel_denial(error, text)
    return f"{denial} ({text})" if denial else text


def _kernel_denial(error: BaseException, text: str) -> str | None:
    if type(error).__module__ == "sqlite3" and text == "unable to open database file":
        return NO_FILES
    cause: BaseException | None = error
    while isinstance(cause, OSError) and cause.errno is None and cause.__context__:
        cause = cause.__context__  # urllib, for one, wraps the kernel's answer
    if not isinstance(cause, OSError) or cause.errno is None:
        return None
    if isinstance(cause, gaierror):
        return NO_NETWORK
    if cause.errno not in (errno.EPERM, errno.EACCES, errno.ENOENT):
        return None
    return _denied_action(cause)


def _denied_action(error: OSError) -> str | None:
    steps = list(walk_tb(error.__traceback__))
    clues = [str(frame.f_globals.get("__name__")) for frame, _ in steps]
    if steps:
        frame, line = steps[-1]
        clues += re.findall(r"\b(\w+)\(", linecache.getline(frame.f_code.co_filename, line))
        clues.append(frame.f_code.co_name)
    for denial, pattern in _DENIALS:
        if re.search(pattern, " ".join(clues)):
            return denial
    return None if error.filename is None else NO_FILES
