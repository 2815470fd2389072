"""Results and errors, in the form that n8n expects."""

import msgspec
from msgspec import Raw, Struct

from taskcell import TaskError
from taskcell_engine.items import JsonObject


class _Link(Struct, gc=False):
    item: int


class _Item(Struct, rename="camel", omit_defaults=True, gc=False):
    json: Raw
    paired_item: _Link
    binary: Raw = Raw()


def shifted(output: bytes, first_index: int) -> object:
    """A chunk's items, linked to their places in the whole input."""
    if not first_index:
        return Raw(output)
    items = msgspec.json.decode(output, type=list[_Item])
    for item in items:
        item.paired_item.item += first_index
    return items


def error_items(error: TaskError, inputs: range | None) -> list[JsonObject]:
    """What a node that continues on failure puts out: one item, or one for each of `inputs`."""
    item = {"json": {"error": _message(error, None)}}
    return [item] if inputs is None else [{**item, "pairedItem": {"item": i}} for i in inputs]


def describe(error: TaskError, first_index: int) -> JsonObject:
    index = None if error.item_index is None else first_index + error.item_index
    described: JsonObject = {"message": _message(error, index), "description": error.type}
    if error.line is not None:
        described["lineNumber"] = error.line
    if index is not None:
        described["itemIndex"] = index
    return described


def _message(error: TaskError, index: int | None) -> str:
    text = error.message or error.type
    if error.line is None:
        return text if index is None else f"{text} [item {index}]"
    return f"{text} [line {error.line}" + ("]" if index is None else f", for item {index}]")
