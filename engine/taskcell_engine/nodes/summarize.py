"""Summarize: sums, counts and the like over groups of items, as in a pivot table."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from taskcell_engine.expressions import js
from taskcell_engine.expressions.js import UNDEFINED
from taskcell_engine.node import (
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
from taskcell_engine.nodes import _aggregations as reducers
from taskcell_engine.nodes import _paths
from taskcell_engine.nodes._aggregations import Reducer, Values
from taskcell_engine.nodes._columns import absence, column, field_names, is_absent
from taskcell_engine.nodes._equality import fingerprint
from taskcell_engine.nodes._parameters import chosen, option

# What each aggregation puts before the field's name.
PREFIXES = {
    "count": "count_",
    "countUnique": "unique_count_",
    "append": "appended_",
    "concatenate": "concatenated_",
    "sum": "sum_",
    "average": "average_",
    "min": "min_",
    "max": "max_",
}
FORMATS = ("separateItems", "singleItem")
PARAMETERS: Schema = {
    "fieldsToSummarize": Group(
        values=Rows(
            aggregation=Choice(*PREFIXES),
            field="",
            includeEmpty=False,
            separateBy=",",
            customSeparator="",
        )
    ),
    "fieldsToSplitBy": "",
    "options": Group(
        continueIfFieldNotFound=False,
        disableDotNotation=False,
        outputFormat=Choice(*FORMATS),
        skipEmptySplitFields=False,
    ),
}

_PLAIN_NAME = str.maketrans(" .", "__", '[]"')


class Summarize(NodeType):
    name = "n8n-nodes-base.summarize"
    versions = (1, 1.1)
    per_item = False

    def parameters(self, node: Node) -> Schema:
        return PARAMETERS

    async def execute(self, run: NodeRun) -> Outputs:
        is_first = run.version == 1
        rules = Rules(
            requires_fields=is_first and not option(run, "continueIfFieldNotFound"),
            text_labels=is_first,
        )
        return [summarize(run, rules)]


@dataclass(frozen=True)
class Rules:
    """Where versions, and the older Item Lists node, differ."""

    # A field that no item has is an error and not a warning.
    requires_fields: bool
    # The values that name the groups are turned into text.
    text_labels: bool
    # Item Lists' layout: labels precede the results, groups are in the order of an object's keys,
    # null is not an empty label, and counts always skip empty values.
    item_lists: bool = False
    # Names lose their brackets and quotes, and get underscores for dots and spaces.
    plain_names: bool = True
    numeric_extremes: bool = False

    def name(self, field: str) -> str:
        return field.translate(_PLAIN_NAME) if self.plain_names else field


def summarize(run: NodeRun, rules: Rules) -> list[Item]:
    table = _Table(run, rules)
    everything = range(len(run.items))
    if chosen(run, "options.outputFormat", FORMATS) == "singleItem":
        return [Item(table.tree(everything), paired=tuple(everything))]
    return list(table.rows(everything))


@dataclass(frozen=True)
class _Measure:
    """One field of the result."""

    name: str
    values: Values
    keep: Callable[[Values], Values]
    reduce: Reducer


@dataclass(frozen=True)
class _Level:
    """One field to split by. An item with no entry in `keys` is skipped."""

    name: str
    labels: Values
    keys: dict[int, js.Value]


class _Table:
    """The items' values, read once. A group is a list of the indexes of its items."""

    def __init__(self, run: NodeRun, rules: Rules) -> None:
        self._run = run
        self._rules = rules
        self._dot_notation = not option(run, "disableDotNotation")
        rows = run.param("fieldsToSummarize.values")
        if all(row["field"] == "" for row in rows):
            raise NodeError("'fieldsToSummarize' must name at least one field")
        if rules.item_lists and rules.plain_names:
            rows = sorted(rows, key=_renaming_order)
        self._measures = [self._measure(row) for row in rows]
        self._levels = [self._level(field) for field in field_names(run, "fieldsToSplitBy")]

    def tree(self, group: Sequence[int], depth: int = 0) -> JsonObject:
        """The results in one object, nested by label."""
        if depth == len(self._levels):
            return self._results(group)
        parts = self._split(group, self._levels[depth])
        return _paths.in_key_order(
            {js.to_string(label): self.tree(part, depth + 1) for label, part in parts}
        )

    def rows(self, group: Sequence[int], labels: tuple[js.Value, ...] = ()) -> Iterator[Item]:
        """An item for each innermost group."""
        if len(labels) < len(self._levels):
            for label, part in self._split(group, self._levels[len(labels)]):
                yield from self.rows(part, (*labels, label))
            return
        named = [
            (level.name, label)
            for level, label in zip(self._levels, labels, strict=True)
            if label is not UNDEFINED
        ]
        results = self._results(group)
        json = dict(named) | results if self._rules.item_lists else results | dict(reversed(named))
        yield Item(_paths.in_key_order(json), paired=tuple(group))

    def _results(self, group: Sequence[int]) -> JsonObject:
        return {
            measure.name: measure.reduce(measure.keep([measure.values[index] for index in group]))
            for measure in self._measures
        }

    def _split(self, group: Sequence[int], level: _Level) -> Iterator[tuple[js.Value, list[int]]]:
        parts: defaultdict[js.Value, list[int]] = defaultdict(list)
        keys = level.keys
        for index in group:
            if index in keys:
                parts[keys[index]].append(index)
        ordered = _paths.in_key_order(parts) if self._rules.item_lists else parts
        return ((level.labels[part[0]], part) for part in ordered.values())

    def _level(self, field: str) -> _Level:
        values = column(self._run.items, field, self._dot_notation)
        if self._rules.text_labels:
            labels = [value if type(value) is str else js.as_text(value) for value in values]
        else:
            labels = [js.stringify(value) if js.is_object(value) else value for value in values]
        keys = dict(enumerate(map(fingerprint, labels)))
        if option(self._run, "skipEmptySplitFields"):
            for index, value in enumerate(values if self._rules.item_lists else labels):
                if self._is_empty(value):
                    del keys[index]
        return _Level(self._rules.name(field), labels, keys)

    def _is_empty(self, label: js.Value) -> bool:
        if label is None:
            return not self._rules.item_lists
        return label is UNDEFINED or label is False or label == ""

    def _measure(self, row: JsonObject) -> _Measure:
        aggregation, field = js.to_string(row["aggregation"]), js.to_string(row["field"])
        if aggregation not in PREFIXES:
            raise NodeError(f"There is no aggregation '{aggregation}' (only {', '.join(PREFIXES)})")
        values = column(self._run.items, field, self._dot_notation)
        if field and is_absent(values):
            if self._rules.requires_fields:
                raise NodeError(absence(field, self._dot_notation))
            self._run.warn(absence(field, self._dot_notation))
        name = self._rules.name(PREFIXES[aggregation] + field)
        return _Measure(name, values, *_method(aggregation, row, self._rules))


def _method(
    aggregation: str, row: JsonObject, rules: Rules
) -> tuple[Callable[[Values], Values], Reducer]:
    """Which values take part, and what is made of them."""
    listed = list if js.truthy(row["includeEmpty"]) else reducers.filled
    counted = reducers.filled if rules.item_lists else listed
    compared = reducers.numbers if rules.numeric_extremes else reducers.filled
    separator = row["customSeparator" if row["separateBy"] == "other" else "separateBy"]
    methods: dict[str, tuple[Callable[[Values], Values], Reducer]] = {
        "count": (counted, len),
        "countUnique": (counted, reducers.count_unique),
        "append": (listed, reducers.append),
        "concatenate": (listed, reducers.concatenator(js.to_string(separator))),
        "sum": (reducers.numbers, reducers.total),
        "average": (reducers.numbers, reducers.average),
        "min": (compared, reducers.smallest),
        "max": (compared, reducers.largest),
    }
    return methods[aggregation]


def _renaming_order(row: JsonObject) -> tuple[bool, bool]:
    """Item Lists moves a result to the end for its brackets, and again for its dots or spaces."""
    characters = set(js.to_string(row["field"]))
    return not characters.isdisjoint(" ."), not characters.isdisjoint('[]"')


NODE = Summarize()
