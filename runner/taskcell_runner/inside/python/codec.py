"""JSON in and out.

msgspec does nearly all of it at full speed. A value that it refuses is walked in Python, which
either mends it or finds the path of the field at fault.
"""

import dataclasses
import json
from collections.abc import Callable, Iterable, Iterator
from enum import Enum
from typing import Any, NoReturn

import msgspec

from .conversions import Unconvertible, convert
from .errors import InvalidResult

Path = list[str | int]

_FIRST_BATCH, _BATCH_BYTES = 16, 64 * 1024
_LONGEST_PATH = 12
_REFUSALS = (TypeError, ValueError, RecursionError)

_decoder = msgspec.json.Decoder()
_encoder = msgspec.json.Encoder(enc_hook=convert)


def decode(data: bytes) -> Any:
    try:
        return _decoder.decode(data)
    except msgspec.DecodeError:
        # JavaScript's strings can hold lone surrogates, which only the standard library reads.
        return json.loads(data.decode(), parse_constant=_refuse_constant)


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not JSON")


def encode(value: object, name: str = "result") -> bytes:
    """Raises InvalidResult with a path that starts at `name`."""
    try:
        return _encoder.encode(value)
    except _REFUSALS:
        pass  # left first, so that the script's own errors are not chained to this one
    return _encoder.encode(_Mender(name).mend_root(value))


def encode_lines(entries: list[object], write: Callable[[bytes], None]) -> None:
    """Several at a time, and no more than the processor's cache is likely to hold."""
    start, count = 0, _FIRST_BATCH
    while batch := entries[start : start + count]:
        write(lines := _encode_batch(batch, start))
        start, count = start + count, min(4 * count, count * _BATCH_BYTES // len(lines) + 1)


def _encode_batch(batch: list[object], start: int) -> bytes:
    try:
        return _encoder.encode_lines(batch)
    except _REFUSALS:
        lines: list[bytes] = []
    for index, entry in enumerate(batch, start):
        try:
            lines += encode(entry, f"result[{index}]"), b"\n"
        except InvalidResult as error:
            error.entry = index
            raise
    return b"".join(lines)


def as_entries(value: object) -> list[object] | None:
    """The elements of a value whose JSON form is a list."""
    if isinstance(value, dict):
        return None
    if isinstance(value, list):
        return value
    if isinstance(value, tuple | set | frozenset | Iterator):
        return list(value)
    try:
        converted = convert(value)
    except Unconvertible:
        return None
    return converted if isinstance(converted, list) else None


class _Mender:
    """Copies a value into one that msgspec accepts."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._path: Path = []
        self._enclosing: set[int] = set()

    def mend_root(self, value: object) -> object:
        try:
            return self._mend(value)
        except Unconvertible as error:
            fault = str(error)
        except RecursionError:
            fault = "is nested too deeply"
        steps = "".join(map(_format_step, self._path[:_LONGEST_PATH]))
        more = "..." if len(self._path) > _LONGEST_PATH else ""
        raise InvalidResult(f"{self._name}{steps}{more} {fault}")

    def _mend(self, value: object) -> object:
        if isinstance(value, Enum):
            return self._mend(value.value)
        if isinstance(value, str):
            return str.encode(value, "utf-16", "surrogatepass").decode("utf-16", "replace")
        if isinstance(value, dict):
            fields = ((self._mend_key(key), member) for key, member in value.items())
            return dict(self._mend_members(value, fields))
        if isinstance(value, list | tuple | set | frozenset | Iterator):
            return [member for _, member in self._mend_members(value, enumerate(value))]
        if dataclasses.is_dataclass(value) and not isinstance(value, type):
            names = (field.name for field in dataclasses.fields(value))
            return dict(self._mend_members(value, ((name, getattr(value, name)) for name in names)))
        try:
            return msgspec.Raw(msgspec.json.encode(value))
        except TypeError:
            pass
        except ValueError as error:
            raise Unconvertible(f"cannot be written as JSON: {error}") from None
        return self._mend_converted(value)

    def _mend_converted(self, value: object) -> object:
        self._enter(value)
        mended = self._mend(convert(value))
        self._enclosing.remove(id(value))
        return mended

    def _mend_members(
        self, container: object, members: Iterable[tuple[str | int, object]]
    ) -> list[tuple[str | int, object]]:
        self._enter(container)
        mended = []
        for step, member in members:
            self._path.append(step)
            mended.append((step, self._mend(member)))
            self._path.pop()
        self._enclosing.remove(id(container))
        return mended

    def _enter(self, container: object) -> None:
        if id(container) in self._enclosing:
            raise Unconvertible("refers back to a value that contains it")
        self._enclosing.add(id(container))

    def _mend_key(self, key: object) -> str:
        try:
            text = _encoder.encode(self._mend(key)).decode()
            if text[0] not in "[{":
                return str(json.loads(text)) if text[0] == '"' else text
        except Unconvertible:
            pass
        raise Unconvertible(f"has a key of type {type(key).__name__}, which has no JSON form")


def _format_step(step: str | int) -> str:
    return f".{step}" if isinstance(step, str) and step.isidentifier() else f"[{step!r}]"
