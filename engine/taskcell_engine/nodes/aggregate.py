"""Aggregate: gathers all items, or some of their fields, into lists in one item."""

from collections import Counter
from collections.abc import Iterable, Sequence

from taskcell_engine.expressions import js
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
    Rows,
    Schema,
)
from taskcell_engine.nodes import _paths
from taskcell_engine.nodes._columns import absence, column, field_names, is_absent
from taskcell_engine.nodes._parameters import chosen, option

MODES = ("aggregateIndividualFields", "aggregateAllItemData")
INCLUDES = ("allFields", "specifiedFields", "allFieldsExcept")
_BLANK_ROW = {"fieldToAggregate": "", "renameField": False, "outputFieldName": ""}
_PARAMETERS: Schema = {
    "aggregate": Choice(*MODES),
    "fieldsToAggregate": Group(fieldToAggregate=Rows(_BLANK_ROW)),
    "destinationFieldName": "data",
    "include": Choice(*INCLUDES),
    "fieldsToExclude": "",
    "fieldsToInclude": "",
    "options": Group(
        disableDotNotation=False,
        mergeLists=False,
        keepMissing=False,
        includeBinaries=False,
        keepOnlyUnique=False,
    ),
}


class Aggregate(NodeType):
    name = "n8n-nodes-base.aggregate"
    per_item = False
    any_json = True

    def parameters(self, node: Node) -> Schema:
        return parameters(node)

    async def execute(self, run: NodeRun) -> Outputs:
        return [[aggregate(run)]]


def parameters(node: Node) -> Schema:
    if "fieldsToAggregate" in node.parameters:
        return _PARAMETERS
    return {**_PARAMETERS, "fieldsToAggregate": {"fieldToAggregate": [_BLANK_ROW]}}


def aggregate(run: NodeRun, *, requires_fields: bool = False) -> Item:
    """With `requires_fields`, a field that no item has is an error and not a warning."""
    sources: Sequence[int] = range(len(run.items))
    if chosen(run, "aggregate", MODES) == "aggregateIndividualFields":
        json = _by_field(run, requires_fields)
    else:
        objects = _whole_items(run)
        json = {js.to_string(run.param("destinationFieldName")): list(objects.values())}
        sources = list(objects)
    files = None
    if option(run, "includeBinaries"):
        files = _gather_files(map(run.items.__getitem__, sources), option(run, "keepOnlyUnique"))
    return Item(json, files or None, tuple(sources))


def _whole_items(run: NodeRun) -> dict[int, JsonObject]:
    """Each item's chosen fields, by its index. One that has none of them is left out."""
    include = chosen(run, "include", INCLUDES)
    wanted = include == "specifiedFields"
    parameter = "fieldsToInclude" if wanted else "fieldsToExclude"
    if include == "allFields" or not (listed := set(field_names(run, parameter))):
        return {index: item.json for index, item in enumerate(run.items)}
    run.require_objects()
    return {
        index: kept
        for index, item in enumerate(run.items)
        if (kept := {key: value for key, value in item.json.items() if (key in listed) is wanted})
    }


def _by_field(run: NodeRun, requires_fields: bool) -> JsonObject:
    run.require_objects()
    dot_notation = not option(run, "disableDotNotation")
    keeps_missing = option(run, "keepMissing")
    lists: JsonObject = {}
    for field, name in _output_names(run, dot_notation):
        values = column(run.items, field, dot_notation)
        if is_absent(values):
            if requires_fields and (not field or not keeps_missing):
                raise NodeError(absence(field, dot_notation))
            run.warn(absence(field, dot_notation))
        if field:
            if name in lists:
                run.warn(f"'{field}' takes the place of another list named '{name}'. Rename one")
            values = list(map(js.to_json, values)) if keeps_missing else _without_nulls(values)
            lists[name] = _merged(values) if option(run, "mergeLists") else values
    json: JsonObject = {}
    for name, values in lists.items():
        _paths.put(json, name, values, dot_notation)
    return json


def _output_names(run: NodeRun, dot_notation: bool) -> list[tuple[str, str]]:
    """Each field to aggregate, and the name of its list."""
    names: dict[str, tuple[str, str]] = {}
    for row in run.param("fieldsToAggregate.fieldToAggregate"):
        field = js.to_string(row["fieldToAggregate"])
        is_renamed = js.truthy(row["renameField"])
        new_name = js.to_string(row["outputFieldName"] or "") if is_renamed else ""
        label = new_name if is_renamed else field
        if label in names:
            raise NodeError(f"Two of the fields to aggregate would both be named '{label}'")
        names[label] = field, new_name or (field.rpartition(".")[2] if dot_notation else field)
    if not names:
        raise NodeError("'fieldsToAggregate' must name at least one field")
    return list(names.values())


def _without_nulls(values: list[js.Value]) -> list[js.Value]:
    return [
        [entry for entry in value if entry is not None] if type(value) is list else value
        for value in values
        if value is not None and value is not js.UNDEFINED
    ]


def _merged(values: list[js.Value]) -> list[js.Value]:
    return [entry for value in values for entry in (value if type(value) is list else (value,))]


def _gather_files(items: Iterable[Item], only_unique: bool) -> dict[str, Binary]:
    """All the items' files. A name that is taken gets the first free suffix of `_1`, `_2`, …"""
    files: dict[str, Binary] = {}
    suffixes: Counter[str] = Counter()
    seen: set[object] = set()
    for item in items:
        for name, file in (item.binary or {}).items():
            likeness = (file.mime_type, file.file_type, file.file_size, file.file_extension)
            if only_unique and likeness in seen:
                continue
            seen.add(likeness)
            free_name = name
            while free_name in files:
                suffixes[name] += 1
                free_name = f"{name}_{suffixes[name]}"
            files[free_name] = file
    return files


NODE = Aggregate()
