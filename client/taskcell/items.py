"""Items: `{"json": {...}}` objects, which users may also write without that wrapper."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NotRequired, TypedDict, cast

from taskcell import codec, user_json
from taskcell.errors import InvalidInput
from taskcell.options import Items

ITEM_KEYS = frozenset({"json", "binary", "pairedItem", "error", "index"})

_TYPE_NAMES = {str: "text", int: "a number", float: "a number", bool: "a boolean", list: "a list"}


class Item(TypedDict):
    json: dict[str, Any]
    binary: NotRequired[dict[str, Any]]
    pairedItem: NotRequired[Any]


def as_items(entries: Iterable[object]) -> list[Item]:
    """Wrap each plain object as an item, and leave those that are items already."""
    items = []
    for index, entry in enumerate(entries):
        if not isinstance(entry, dict):
            entry = _as_dict(entry, index)
        is_item = isinstance(entry.get("json"), dict) and entry.keys() <= ITEM_KEYS
        items.append(entry if is_item else {"json": entry})
    return cast(list[Item], items)


def _as_dict(entry: object, index: int) -> dict[Any, Any]:
    if isinstance(entry, Mapping):
        return dict(entry)
    found = "null" if entry is None else _TYPE_NAMES.get(type(entry), type(entry).__name__)
    raise InvalidInput(f'item {index} is {found}, but an item is an object, such as {{"value": 1}}')


def items_json(items: Items | None) -> bytes | Callable[[], bytes]:
    """The input of a task. With none, a script runs on one empty item, as after a trigger."""
    if isinstance(items, bytes) or callable(items):
        return items
    entries = [{}] if items is None else [items] if isinstance(items, Mapping) else items
    return codec.encode_input("items", as_items(entries))


def made(json: bytes | Callable[[], bytes]) -> bytes:
    if isinstance(result := json() if callable(json) else json, bytes):
        return result
    raise InvalidInput(f"the items' function must return bytes, not {type(result).__name__}")


def read_items(data: bytes) -> list[Item]:
    """Parse a user's file, which holds a JSON list, one object or JSON Lines."""
    values = user_json.parse_several(data)
    if not values:
        raise InvalidInput("it is empty; write [] for no items")
    return as_items(values[0] if len(values) == 1 and isinstance(values[0], list) else values)
