"""Parses the JSON that users save or send, as JavaScript would, within a limit of nesting."""

import gc
import json
import math
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import msgspec

from taskcell.codec import mend_surrogates
from taskcell.errors import InvalidInput

MAX_NESTING = 200

_MAX_ARRAY_INDEX = 2**32 - 2
_INDEX = re.compile(r"0|[1-9][0-9]{0,9}")
_NUMERIC_KEY = re.compile(rb'"[0-9]+"\s*:')
_NOT_SPACE = re.compile(r"[^ \t\r\n]")
_SHOWN_LENGTH = 20


def parse(data: bytes) -> Any:
    """The one value in a file. Raises `InvalidInput`, with the place of the mistake."""
    if not (values := _parse_usual(data)):
        with _explaining_mistakes():
            text = _text_of(data)
            values = [_decoder_for(text).decode(text)]
    check_nesting(values)
    return values[0]


def parse_several(data: bytes) -> list[Any]:
    """The values in a file that holds any number of them, as JSON Lines does."""
    if not (values := _parse_usual(data)):
        with _explaining_mistakes():
            text = _text_of(data)
            decoder, position = _decoder_for(text), 0
            while start := _NOT_SPACE.search(text, position):
                value, position = decoder.raw_decode(text, start.start())
                values.append(value)
    check_nesting(values)
    return values


def check_nesting(values: list[Any]) -> None:
    level = values
    for _ in range(MAX_NESTING):
        # The members of every list and object in one call, several times faster than a loop.
        if not (level := gc.get_referents(*level)):
            return
    if any(isinstance(value, dict | list) for value in level):
        raise _too_deep()


def array_index(key: str) -> int | None:
    """The position that a property name stands for, if it is one."""
    return int(key) if _INDEX.fullmatch(key) and int(key) <= _MAX_ARRAY_INDEX else None


def ordered_keys(mapping: Mapping[str, object]) -> list[str]:
    """`Object.keys(mapping)`: keys that look like positions come first, in ascending order."""
    positions = {key for key in mapping if key.isdigit() and array_index(key) is not None}
    if not positions:
        return list(mapping)
    return sorted(positions, key=int) + [key for key in mapping if key not in positions]


def in_key_order(fields: dict[str, Any]) -> dict[str, Any]:
    """The object as JavaScript orders it. One without such keys is returned itself."""
    if not any(map(str.isdigit, fields)):
        return fields
    return {key: fields[key] for key in ordered_keys(fields)}


def _parse_usual(data: bytes) -> list[Any]:
    """One valid value whose keys are in order already, in half the time. Otherwise nothing."""
    with suppress(ValueError, RecursionError):
        if not _NUMERIC_KEY.search(data):
            return [msgspec.json.decode(data)]
    return []


def _text_of(data: bytes) -> str:
    return mend_surrogates(data).decode("utf-8-sig")


def _decoder_for(text: str) -> json.JSONDecoder:
    return json.JSONDecoder(
        parse_float=partial(_finite, text),
        parse_constant=partial(_finite, text),
        object_hook=in_key_order,
    )


def _finite(text: str, literal: str) -> float:
    if math.isfinite(number := float(literal)):
        return number
    place = re.search(rf"[:,\[]\s*({re.escape(literal)})", text)
    problem = "JSON cannot hold this number; write null instead"
    raise json.JSONDecodeError(problem, text, place.start(1) if place else 0)


@contextmanager
def _explaining_mistakes() -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError as error:
        raise InvalidInput(f"byte {error.start} is not UTF-8; save the file as UTF-8") from None
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        found = error.doc[error.pos : error.pos + _SHOWN_LENGTH].partition("\n")[0]
        sight = repr(found) if error.pos < len(error.doc) else "the end of the file"
        raise InvalidInput(f"not valid JSON at {place}, {sight}: {error.msg}") from None
    except RecursionError:
        raise _too_deep() from None
    except ValueError as error:
        raise InvalidInput(f"not valid JSON: {error}") from None


def _too_deep() -> InvalidInput:
    return InvalidInput(f"the JSON is nested more than {MAX_NESTING} levels deep")
