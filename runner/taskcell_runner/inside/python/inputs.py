"""Reads a task's context and items."""

from typing import Any

from . import codec
from .channel import Inbox
from .errors import InvalidInput
from .workflow import Item

_BATCH_BYTES = 128 * 1024
# This is between two items, unless it is within one. Then what is before it does not parse.
_LIKELY_GAP = b',{"json":'


def read_items(inbox: Inbox, size: int) -> list[Any]:
    """A few at a time, so that a large input is never held whole as text."""
    items: list[Any] = []
    text = b""
    while size > _BATCH_BYTES:
        text, size = text + inbox.read(_BATCH_BYTES), size - _BATCH_BYTES
        gap = text.rfind(_LIKELY_GAP)
        if gap < 0 or not (some := _decode_some(text[:gap] + b"]")):
            break
        items += some
        text = b"[" + text[gap + 1 :]
    text += inbox.read(size)
    rest = _decode(text or b"[]", f"items from {len(items)} on" if items else "items")
    if type(rest) is not list:
        raise InvalidInput("the items must be a list")
    return items + rest


def link_items(items: list[Any], any_json: bool) -> list[Item]:
    for index, item in enumerate(items):
        if type(item) is not dict or not (any_json or type(item.get("json")) is dict):
            raise InvalidInput(f'item {index} must be an object with an object under "json"')
        item["pairedItem"] = {"item": index}
    return items


def read_context(data: bytes) -> dict[str, Any]:
    context = _decode(data, "context") if data else {}
    if type(context) is not dict:
        raise InvalidInput("the context must be an object")
    context = {key: value for key, value in context.items() if value is not None}
    for key in ("variables", "workflow", "execution", "node", "prevNode", "vars"):
        if type(context.get(key, {})) is not dict:
            raise InvalidInput(f'"{key}" in the context must be an object')
    return context


def _decode_some(text: bytes) -> Any:
    try:
        return codec.decode(text)
    except (RecursionError, ValueError):
        return None


def _decode(data: bytes, what: str) -> Any:
    try:
        return codec.decode(data)
    except RecursionError:
        raise InvalidInput(f"the {what} cannot be read: the JSON is nested too deeply") from None
    except ValueError as error:
        raise InvalidInput(f"the {what} cannot be read as JSON: {error}") from None
