"""JSON as it travels between callers and cells."""

import re
from typing import Any

import msgspec

from taskcell.errors import InvalidInput

encode = msgspec.json.encode

_SURROGATE = re.compile(rb"\\u[dD][89a-fA-F]")
# Escaped backslashes and whole pairs are matched too, so that the scan steps over them.
_ESCAPE = re.compile(rb"\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f][0-9a-f]{2})", re.IGNORECASE)


def mend_surrogates(data: bytes) -> bytes:
    """Replace each lone surrogate, as left by cutting an emoji in JavaScript, with U+FFFD."""
    if not _SURROGATE.search(data):
        return data
    return _ESCAPE.sub(lambda escape: rb"\ufffd" if escape[1] else escape[0], data)


def decode(data: bytes) -> Any:
    return msgspec.json.decode(mend_surrogates(data))


def encode_input(what: str, value: object) -> bytes:
    """Encode part of a task, unless the caller already has."""
    try:
        return value if isinstance(value, bytes) else encode(value)
    except (TypeError, ValueError, RecursionError) as error:
        raise InvalidInput(f"the {what} cannot be sent as JSON: {error}") from None
