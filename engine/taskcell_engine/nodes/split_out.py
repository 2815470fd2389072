"""Split Out: turns a list inside each item into separate items."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import zip_longest

from taskcell_engine.expressions import js
from taskcell_engine.expressions.js import UNDEFINED
from taskcell_engine.node import (
    Binary,
    Choice,
    Group,
    Item,
    JsonObject,
    Node,
    NodeError,
    NodeRun,
    NodeType,
    Outputs,
    Schema,
)
from taskcell_engine.nodes import _paths
from taskcell_engine.nodes._columns import absence, field_names, required_field_names
from taskcell_engine.nodes._parameters import chosen, option

# In place of a field's name, this splits the item's files.
FILES = "$binary"

INCLUDES = ("noOtherFields", "allOtherFields", "selectedOtherFields")
PARAMETERS: Schema = {
    "fieldToSplitOut": "",
    "include": Choice(*INCLUDES),
    "fieldsToInclude": "",
    "options": Group(disableDotNotation=False, destinationFieldName="", includeBinary=False),
}


class SplitOut(NodeType):
    name = "n8n-nodes-base.splitOut"

    def parameters(self, node: Node) -> Schema:
        return PARAMETERS

    def refusals(self, node: Node) -> list[str]:
        return refusals(node)

    async def execute(self, run: NodeRun) -> Outputs:
        return [split_out(run, Rules())]


def refusals(node: Node) -> list[str]:
    return [] if node.parameters.get("fieldToSplitOut") else ["'fieldToSplitOut' is required"]


@dataclass(frozen=True)
class Rules:
    """Where the older Item Lists node differs."""

    allows_missing: bool = True
    # The types of value that can be split. A scalar counts as a list of one.
    splits: tuple[type, ...] = (object,)
    # Whether a blank between commas counts as a field.
    counts_blanks: bool = False
    # Whether `$binary`, and `$json.` before a field's name, have their meanings.
    knows_variables: bool = True
    # One field, whose entry follows the selected fields, and in which a null is an empty object.
    single_field: bool = False


def split_out(run: NodeRun, rules: Rules) -> list[Item]:
    varies = run.parameters.varies(())
    splitter = _Splitter(run, 0, rules)
    output: list[Item] = []
    # Whether any item has had the field.
    found: dict[str, bool] = {}
    for index, item in enumerate(run.items):
        if varies and index:
            splitter = _Splitter(run, index, rules)
        output += splitter.split(item, index, found)
    for field in found:
        if not found[field]:
            run.warn(absence(field, splitter.dot_notation))
    return output


class _Splitter:
    """The node's parameters for one item, or for all if none holds an expression."""

    def __init__(self, run: NodeRun, index: int, rules: Rules) -> None:
        self._run = run
        self._rules = rules
        self.dot_notation = not option(run, "disableDotNotation", index)
        self._keeps_files = option(run, "includeBinary", index)
        self._include = chosen(run, "include", INCLUDES, index)
        self._fields, destinations = _read_fields(run, index, rules)
        if destinations and len(destinations) != len(self._fields):
            raise NodeError(
                f"There are {len(self._fields)} field(s) to split out but "
                f"{len(destinations)} destination(s). Give one for each, or none",
                index,
            )
        self._names = destinations or self._fields
        self._selected: list[str] = []
        # An entry that is an object then becomes the item, instead of going under a name.
        self._unwraps = self._include == "noOtherFields" and not destinations
        self._splits_files = rules.knows_variables and FILES in self._fields
        self._is_single = len(self._fields) == 1 and not self._splits_files

    def split(self, item: Item, index: int, found: dict[str, bool]) -> list[Item]:
        files = item.binary if self._keeps_files else None
        if self._is_single:
            rows = self._rows(self._entries(item, self._fields[0], index, found))
        else:
            rows = self._zipped([self._entries(item, each, index, found) for each in self._fields])
        if rows and self._include != "noOtherFields":
            rows = list(map(self._completer(item.json, index), rows))
        if not self._splits_files:
            return [Item(row, files, index) for row in rows]
        own: list[dict[str, Binary]] = [{name: file} for name, file in (item.binary or {}).items()]
        return [Item(row, file or files, index) for row, file in zip_longest(rows, own)]

    def _entries(
        self, item: Item, field: str, index: int, found: dict[str, bool]
    ) -> list[js.Value]:
        if self._splits_files and field == FILES:
            return [UNDEFINED] * len(item.binary or ())
        value = _paths.get(item.json, field, self.dot_notation)
        if value is UNDEFINED:
            if not self._rules.allows_missing:
                raise NodeError(absence(field, self.dot_notation, f"item {index}"), index)
            found.setdefault(field, False)
            return []
        found[field] = True
        if type(value) is list:
            return value
        if not isinstance(value, self._rules.splits):
            raise NodeError(f"'{field}' in item {index} is not a list, so cannot be split", index)
        return list(value.values()) if isinstance(value, dict) else [value]

    def _rows(self, entries: list[js.Value]) -> list[JsonObject]:
        if self._unwraps:
            return [entry if type(entry) is dict else self._unwrapped(entry) for entry in entries]
        name = self._names[0]
        return [{name: entry} for entry in entries]

    def _unwrapped(self, entry: js.Value) -> JsonObject:
        if isinstance(entry, list):
            return {str(position): value for position, value in enumerate(entry)}
        return {} if entry is None and self._rules.single_field else {self._names[0]: entry}

    def _zipped(self, lists: list[list[js.Value]]) -> list[JsonObject]:
        return [
            _defined(zip(self._names, row, strict=True))
            for row in zip_longest(*lists, fillvalue=UNDEFINED)
        ]

    def _completer(self, json: JsonObject, index: int) -> Callable[[JsonObject], JsonObject]:
        """Makes the function that adds an item's other fields to one of its rows."""
        if self._include == "allOtherFields":
            others = dict(json)
            for field in self._fields:
                _paths.remove(others, field, self.dot_notation)
            if any(map(str.isdigit, self._names)):
                return lambda row: _paths.in_key_order(others | row)
            return others.__or__
        self._selected = self._selected or required_field_names(self._run, "fieldsToInclude", index)
        others = {field: _paths.get(json, field, self.dot_notation) for field in self._selected}
        if self._rules.single_field:
            others.pop(self._fields[0], None)
            return lambda row: _defined((others | row).items())
        return lambda row: _defined((row | others).items())


def _read_fields(run: NodeRun, index: int, rules: Rules) -> tuple[list[str], list[str]]:
    """The fields to split out, and the names to give their entries."""
    written = run.param("fieldToSplitOut", index)
    destination = run.param("options.destinationFieldName", index) or ""
    if rules.single_field:
        return [js.to_string(written)], [js.to_string(destination)] if destination else []
    if rules.counts_blanks and isinstance(written, str):
        fields = [js.trim(field) for field in written.split(",")]
    else:
        fields = field_names(run, "fieldToSplitOut", index)
    prefix = "$json." if rules.knows_variables else ""
    return [field.removeprefix(prefix) for field in fields], _paths.names(destination)


def _defined(fields: Iterable[tuple[str, js.Value]]) -> JsonObject:
    return _paths.in_key_order({key: value for key, value in fields if value is not UNDEFINED})


NODE = SplitOut()
