"""Checks what a script returned and wraps it as items, by n8n's rules, for both languages.

An item's `json` is checked but never parsed into objects, and long results are handled a little
at a time, so that no result can hold up the runner's other tasks.
"""

import asyncio
import contextlib
import io
import itertools
from collections.abc import Iterator
from typing import Annotated, Literal

import msgspec
from msgspec import Raw

from taskcell.v1 import task_pb2 as pb
from taskcell_runner.frames import Frame
from taskcell_runner.inside.wire import MAX_ERROR_BYTES, FromCell

_WORK_PER_TURN = 64 << 10
_WORK_PER_ITEM = 1 << 10
_NOTHING = Raw()
_FALSY = (_NOTHING, Raw(b"null"), Raw(b"false"), Raw(b"0"), Raw(b'""'))
_KINDS = {b"[": "a list", b'"': "text", b"t": "a boolean", b"f": "a boolean", b"n": "nothing"}
_ITEM_KEYS = "json, binary, pairedItem, error and index"

Uint32 = Annotated[int, msgspec.Meta(ge=0, lt=2**32)]


class InvalidResult(Exception):
    def __init__(self, message: str, index: int | None = None) -> None:
        super().__init__(message)
        self.index = index


class ResultTooLarge(Exception):
    pass


class Thrown(msgspec.Struct, rename="camel"):
    """An error, as a cell describes it."""

    type: str
    message: str
    line: Uint32 | None = None
    item_index: Uint32 | None = None
    verdict: Literal["memory", "invalidResult"] | None = None


class _Entry(msgspec.Struct, rename="camel", gc=False):
    """The keys that make a returned object an item. Any others are skipped."""

    json: Raw = _NOTHING
    binary: Raw = _NOTHING
    paired_item: Raw = _NOTHING
    error: Raw = _NOTHING
    index: Raw = _NOTHING


class _StrictEntry(_Entry, forbid_unknown_fields=True, gc=False):
    pass


class _Link(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    item: int


class _Usual(
    msgspec.Struct, rename="camel", forbid_unknown_fields=True, omit_defaults=True, gc=False
):
    """What nearly every long result consists of, which can be handled many lines at a time."""

    json: Raw
    paired_item: _Link | None = None


_usual_lines = msgspec.json.Decoder(_Usual).decode_lines
_entry = msgspec.json.Decoder(_Entry).decode
_strict_entry = msgspec.json.Decoder(_StrictEntry).decode
_any_value = msgspec.json.Decoder(Raw).decode
_PLAIN = _Entry()


def read_error(payload: bytes) -> Thrown:
    if len(payload) > MAX_ERROR_BYTES:
        raise msgspec.DecodeError("the error is too long")
    return msgspec.json.decode(payload, type=Thrown)


async def output_of(frame: Frame, task: pb.Task) -> bytes:
    """Raises `InvalidResult` or `ResultTooLarge`."""
    try:
        if not frame.payload.isascii():
            frame.payload.decode()
        if task.mode == pb.MODE_VALUE:
            return bytes(_any_value(frame.payload))
        with contextlib.suppress(msgspec.DecodeError):
            if frame.kind is FromCell.ENTRIES:
                return await _join(_usual_items(frame, task), task.limits.result_bytes)
        return await _join(_items(frame, task), task.limits.result_bytes)
    except RecursionError:
        raise InvalidResult("the result is nested too deeply") from None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise InvalidResult(f"the cell did not send valid JSON: {error}") from None


async def _join(items: Iterator[bytes | memoryview], limit: int) -> bytes:
    output, work = io.BytesIO(), 0
    output.write(b"[")
    separator = b""
    for item in items:
        if item:
            work += output.write(separator) + output.write(item)
            separator = b","
        if output.tell() >= limit:
            raise ResultTooLarge
        if (work := work + _WORK_PER_ITEM) > _WORK_PER_TURN:
            work = 0
            await asyncio.sleep(0)
    output.write(b"]")
    return output.getvalue()


def _sources(frame: Frame, task: pb.Task) -> Iterator[int | None]:
    """For each entry, the input item that it must have come from, if that can be told."""
    inputs = 0 if task.leave_unpaired else frame.number
    if task.mode == pb.MODE_EACH_ITEM:
        return itertools.count()
    if inputs <= 1:
        return itertools.repeat(0 if inputs else None)
    outputs = frame.payload.count(b"\n")
    return itertools.count() if inputs == outputs else itertools.repeat(0 if outputs == 1 else None)


def _usual_items(frame: Frame, task: pb.Task) -> Iterator[memoryview]:
    """Yields what `_items` would, in batches, or raises `DecodeError` at anything unusual."""
    payload, start = frame.payload, 0
    sources, overrules = _sources(frame, task), task.mode == pb.MODE_EACH_ITEM
    while start < len(payload):
        end = payload.find(b"\n", start + _WORK_PER_TURN) + 1 or len(payload)
        if end - start > 2 * _WORK_PER_TURN:
            raise msgspec.DecodeError("a batch this long could hold too many items")
        batch, start = _usual_lines(memoryview(payload)[start:end]), end
        for item, source in zip(batch, sources, strict=False):
            if memoryview(item.json)[0] != ord("{"):
                raise msgspec.DecodeError("an item's json is not an object")
            if source is not None and (overrules or item.paired_item is None):
                item.paired_item = _Link(source)
        yield memoryview(msgspec.json.encode(batch))[1:-1]


def _items(frame: Frame, task: pb.Task) -> Iterator[bytes]:
    """Yields the JSON of each item, or nothing for one that is dropped."""
    if frame.kind is FromCell.VALUE:
        is_paired = frame.number and not task.leave_unpaired
        return iter([_lone_item(frame.payload, 0 if is_paired else None)])
    lines = (line.rstrip() for line in io.BytesIO(frame.payload))
    if task.mode == pb.MODE_EACH_ITEM:
        return (_each_item(line, index, task.language) for index, line in enumerate(lines))
    return _list_items(lines, _sources(frame, task))


def _lone_item(value: bytes, source: int | None) -> bytes:
    if not value.startswith(b"{"):
        raise InvalidResult(
            f"the script returned {_kind(value)}, but must return a list of objects or one object "
            "(or an empty list, for no items)"
        )
    entry = _entry(value)
    return _plain(value, source) if entry.json in _FALSY else _wrapped(entry, source, 0)


def _list_items(lines: Iterator[bytes], sources: Iterator[int | None]) -> Iterator[bytes]:
    """The first entry decides whether they are all items, or all plain objects."""
    are_items = are_reserved = False
    for index, (line, source) in enumerate(zip(lines, sources, strict=False)):
        if not line.startswith(b"{"):
            raise InvalidResult(f"the list must hold objects, but holds {_kind(line)}", index)
        if index == 0:
            first = _entry(line)
            are_items, are_reserved = bool(first.json or first.binary), first != _PLAIN
        entry = _only_item_keys(line, index) if are_reserved else _entry(line)
        if bool(entry.json or entry.binary) != are_items or not (are_reserved or entry == _PLAIN):
            raise InvalidResult(
                f"the list mixes objects that have item keys ({_ITEM_KEYS}) with others; "
                "wrap each one as {json: ...}",
                index,
            )
        yield _wrapped(entry, source, index) if are_items else _plain(line, source)


def _only_item_keys(line: bytes, index: int) -> _Entry:
    try:
        return _strict_entry(line)
    except msgspec.ValidationError as error:
        key = str(error).partition("`")[2].removesuffix("`")[:100]
        raise InvalidResult(
            f"{key!r} cannot stand beside the item keys ({_ITEM_KEYS}); "
            "put all of the data under json, as in {json: {...}}",
            index,
        ) from None


def _each_item(line: bytes, index: int, language: pb.Language.ValueType) -> bytes:
    if line == b"null":
        return b""
    if line.startswith(b"!"):
        thrown = read_error(line[1:])
        message = thrown.message or thrown.type
        text = f"{message} [line {thrown.line}]" if thrown.line else message
        return _plain(msgspec.json.encode({"error": text}), index)
    if not line.startswith(b"{"):
        advice = "; to return several items, run once for all items" if line[:1] == b"[" else ""
        raise InvalidResult(f"the script returned {_kind(line)}, not one object{advice}", index)
    entry = _entry(line)
    binary = _NOTHING if entry.binary in _FALSY else entry.binary
    if not (entry.json or binary):
        return _plain(line, index)
    if not entry.json and language == pb.LANGUAGE_PYTHON:
        others = msgspec.json.decode(line, type=dict[str, Raw])
        del others["binary"]
        entry.json = Raw(msgspec.json.encode(others))
    return _wrapped(_Entry(entry.json, binary), index, index)


def _plain(json: bytes, source: int | None) -> bytes:
    if source is None:
        return b'{"json":%b}' % json
    return b'{"json":%b,"pairedItem":{"item":%d}}' % (json, source)


def _wrapped(entry: _Entry, source: int | None, index: int) -> bytes:
    parts = [b'{"json":', _object("json", entry.json, index) if entry.json else b"{}"]
    if entry.binary:
        parts += b',"binary":', _object("binary", entry.binary, index)
    if (link := bytes(entry.paired_item)) and link != b"null":
        parts += b',"pairedItem":', b'{"item":%b}' % link if link.isdigit() else link
    elif source is not None:
        parts.append(b',"pairedItem":{"item":%d}' % source)
    if entry.error:
        parts += b',"error":', bytes(entry.error)
    parts.append(b"}")
    return b"".join(parts)


def _object(key: str, raw: Raw, index: int) -> bytes:
    if not (value := bytes(raw)).startswith(b"{"):
        raise InvalidResult(f"an item's {key} must be an object, but is {_kind(value)}", index)
    return value


def _kind(value: bytes) -> str:
    return _KINDS.get(value[:1], "a number")
