"""Reads the JSON files that users name, within limits of size and nesting."""

import json
import math
import re
from functools import partial
from pathlib import Path
from typing import Any

from taskcell.codec import mend_surrogates
from taskcell_engine.errors import WorkflowError
from taskcell_engine.expressions import js
from taskcell_engine.items import JsonObject

MAX_FILE_BYTES = 128 * 2**20
MAX_NESTING = 200

_NUMERIC_KEY = re.compile(r'"[0-9]+"\s*:')
_SHOWN_LENGTH = 20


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
        text = mend_surrogates(data).decode("utf-8-sig")
        document = json.loads(
            text,
            parse_float=partial(_finite, text),
            parse_constant=partial(_finite, text),
            object_hook=_in_javascript_order if _NUMERIC_KEY.search(text) else None,
        )
    except UnicodeDecodeError as error:
        raise WorkflowError(f"byte {error.start} is not UTF-8; save the file as UTF-8") from error
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        found = error.doc[error.pos : error.pos + _SHOWN_LENGTH].partition("\n")[0]
        sight = repr(found) if error.pos < len(error.doc) else "the end of the file"
        raise WorkflowError(f"not valid JSON at {place}, {sight}: {error.msg}") from error
    except RecursionError:
        raise _too_deep() from None
    except ValueError as error:
        raise WorkflowError(f"not valid JSON: {error}") from error
    check_nesting([document])
    return document


def check_nesting(value: object) -> None:
    level: list[Any] = [value]
    for _ in range(MAX_NESTING):
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, (dict, list))
        ]
        if not level:
            return
    raise _too_deep()


def _finite(text: str, literal: str) -> float:
    if math.isfinite(number := float(literal)):
        return number
    place = re.search(rf"[:,\[]\s*({re.escape(literal)})", text)
    raise json.JSONDecodeError("JSON cannot hold this number", text, place.start(1) if place else 0)


def _in_javascript_order(fields: JsonObject) -> JsonObject:
    return {key: fields[key] for key in js.ordered_keys(fields)}


def _too_deep() -> WorkflowError:
    return WorkflowError(f"the JSON is nested more than {MAX_NESTING} levels deep")
