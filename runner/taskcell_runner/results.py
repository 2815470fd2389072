"""Checks what a script returned and wraps it as items, by n8n's rules, for both languages.

An item's `json` is checked but never parsed into objects.
"""

import io
from collections.abc import Iterator
from typing import Annotated, Literal

import msgspec
from msgspec import Raw

from taskcell.v1 import task_pb2 as pb
from taskcell_runner.inside.wire import MAX_ERROR_BYTES

BATCH_BYTES = 64 << 10

_NOTHING = Raw()
_FALSY = (_NOTHING, Raw(b"null"), Raw(b"false"), Raw(b"0"), Raw(b'""'))
_KINDS = {b"[": "a list", b'"': "text", b"t": "a boolean", b"f": "a boolean", b"n": "nothing"}
_ITEM_KEYS = "json, binary, pairedItem, error and index"

Uint32 = Annotated[int, msgspec.Meta(ge=0, lt=2**32)]


class InvalidResult(Exception):
    def __init__(self, message: str, index: int | None = None) -> None:
        super().__init__(message)
        self.index = index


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
_PLAIN = _Entry()


def read_error(payload: bytes) -> Thrown:
    if len(payload) > MAX_ERROR_BYTES:
        raise msgspec.DecodeError("the error is too long")
    return msgspec.json.decode(payload, type=Thrown)


def lone_item(value: bytes, task: pb.Task, inputs: int) -> bytes:
    """The item for a result that is not a list."""
    source = 0 if inputs and not task.leave_unpaired else None
    if not value.startswith(b"{"):
        raise InvalidResult(
            f"the script returned {_kind(value)}, but must return a list of objects or one object "
            "(or an empty list, for no items)"
        )
    entry = _entry(value)
    return _plain(value, source) if entry.json in _FALSY else _wrapped(entry, source, 0)


class Entries:
    """Makes items of the entries of one list. The first decides whether all are items already."""

    def __init__(self, task: pb.Task, inputs: int, outputs: int) -> None:
        self._language, self._is_each_item = task.language, task.mode == pb.MODE_EACH_ITEM
        inputs = 0 if task.leave_unpaired else inputs
        self._pairs_in_order = self._is_each_item or 1 < inputs == outputs
        self._sole_source = 0 if inputs == 1 or (inputs and outputs == 1) else None
        self._index = 0
        self._are_items = self._are_reserved = True

    def items(self, lines: bytes) -> Iterator[bytes | memoryview]:
        """The JSON of the next items, one or several at a time. It is empty for a dropped one."""
        start = 0
        while start < len(lines):
            end = lines.find(b"\n", start + BATCH_BYTES) + 1 or len(lines)
            batch, start = lines[start:end], end
            if usual := self._usual_items(batch):
                yield usual
            else:
                yield from self._any_items(batch)

    def _source(self, index: int) -> int | None:
        """The input item that an entry must have come from, if that can be told."""
        return index if self._pairs_in_order else self._sole_source

    def _usual_items(self, lines: bytes) -> memoryview | None:
        """What `_any_items` would give, all at once. None at anything unusual."""
        # A longer batch could hold too many items for one turn.
        if not self._are_items or len(lines) > 2 * BATCH_BYTES:
            return None
        try:
            batch = _usual_lines(lines)
        except msgspec.DecodeError:
            return None
        for index, item in enumerate(batch, self._index):
            if memoryview(item.json)[0] != ord("{"):
                return None
            is_open = self._is_each_item or item.paired_item is None
            if is_open and (source := self._source(index)) is not None:
                item.paired_item = _Link(source)
        self._index += len(batch)
        return memoryview(msgspec.json.encode(batch))[1:-1]

    def _any_items(self, lines: bytes) -> Iterator[bytes]:
        for line in map(bytes.rstrip, io.BytesIO(lines)):
            index, self._index = self._index, self._index + 1
            if self._is_each_item:
                yield _each_item(line, index, self._language)
            else:
                yield self._list_item(line, index)

    def _list_item(self, line: bytes, index: int) -> bytes:
        if not line.startswith(b"{"):
            raise InvalidResult(f"the list must hold objects, but holds {_kind(line)}", index)
        if index == 0:
            first = _entry(line)
            self._are_items, self._are_reserved = bool(first.json or first.binary), first != _PLAIN
        entry = _only_item_keys(line, index) if self._are_reserved else _entry(line)
        is_item = bool(entry.json or entry.binary)
        if is_item != self._are_items or not (self._are_reserved or entry == _PLAIN):
            raise InvalidResult(
                f"the list mixes objects that have item keys ({_ITEM_KEYS}) with others; "
                "wrap each one as {json: ...}",
                index,
            )
        source = self._source(index)
        return _wrapped(entry, source, index) if is_item else _plain(line, source)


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
