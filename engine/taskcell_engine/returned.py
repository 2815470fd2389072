"""Reads the items in a script's result, which the runner has checked only in outline."""

from collections.abc import Callable
from typing import Any

import msgspec

from taskcell_engine.errors import NodeError
from taskcell_engine.items import Binary, Item, JsonObject, Pairing


class _Usual(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    json: JsonObject
    binary: dict[str, Binary] | None = None
    paired: Pairing = msgspec.field(default=None, name="pairedItem")


class _Loose(msgspec.Struct, rename="camel"):
    json: Any
    binary: dict[str, Binary | None] | None = None
    paired_item: Any = None
    error: Any = None


def decode_items(output: bytes, warn: Callable[[str], None]) -> list[Item]:
    try:
        try:
            usual = msgspec.json.decode(output, type=list[_Usual])
        except msgspec.ValidationError:
            return [
                _mended(entry, warn) for entry in msgspec.json.decode(output, type=list[_Loose])
            ]
    except (msgspec.DecodeError, RecursionError) as error:
        raise NodeError(f"The script's result is not a list of items: {error}") from error
    return [Item(entry.json, entry.binary, entry.paired) for entry in usual]


def _mended(entry: _Loose, warn: Callable[[str], None]) -> Item:
    json = entry.json
    if entry.error is not None:
        # As in n8n, an error beside `json` takes its place.
        message = entry.error.get("message") if isinstance(entry.error, dict) else entry.error
        json = {"error": message or "Unknown error"}
    try:
        paired = msgspec.convert(entry.paired_item, Pairing, strict=False)
    except msgspec.ValidationError:
        warn("An item's pairedItem is not the index of an input item, so it has no lineage")
        paired = ()
    files = {name: file for name, file in (entry.binary or {}).items() if file}
    return Item(json, files or None, paired)
