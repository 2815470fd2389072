"""Items as rows and columns."""

from collections.abc import Iterable
from typing import Any

from taskcell.user_json import MAX_NESTING
from taskcell_engine.node import JsonObject, NodeError
from taskcell_engine.nodes._paths import in_key_order

# Rows times columns. Items that each have fields of their own make a table grow by the square.
MAX_CELLS = 10_000_000


def columns_of(rows: Iterable[JsonObject]) -> list[str]:
    """Every field's name, in order of first appearance."""
    columns: JsonObject = {}
    count = 0
    for row in rows:
        count += 1
        if not row.keys() <= columns.keys():
            columns |= in_key_order(row)
    if count * len(columns) > MAX_CELLS:
        size = f"{count:,} rows by {len(columns):,} columns"
        raise NodeError(f"A table of {size} is more than the limit of {MAX_CELLS:,} cells")
    return list(columns)


def tabulate(objects: Iterable[JsonObject]) -> tuple[list[str], list[list[Any]]]:
    """The columns and the rows. A nested value gets a column of its own, such as `lines.0.sku`."""
    flat = [_flatten(data) for data in objects]
    columns = columns_of(flat)
    return columns, [list(map(row.get, columns)) for row in flat]


def _flatten(data: JsonObject) -> JsonObject:
    if {dict, list}.isdisjoint(map(type, data.values())):
        return data
    flat: JsonObject = {}
    _spread(data, "", flat, 0)
    return flat


def _spread(holder: JsonObject | list[Any], prefix: str, into: JsonObject, depth: int) -> None:
    if depth > MAX_NESTING:
        raise NodeError(f"An item is nested more than {MAX_NESTING} levels deep")
    for key, value in enumerate(holder) if isinstance(holder, list) else holder.items():
        name = f"{prefix}{key}"
        if isinstance(value, dict | list):
            _spread(value, f"{name}.", into, depth + 1)
        elif into.setdefault(name, value) != value:
            raise NodeError(f"Two fields of an item would share the column '{name}'. Rename one")
