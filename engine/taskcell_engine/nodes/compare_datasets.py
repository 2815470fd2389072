"""Compare Datasets: sorts the items of two inputs into A only, same, different and B only."""

from collections.abc import Callable

from taskcell_engine.expressions import js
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
    Schema,
)
from taskcell_engine.nodes import _equality, _joins, _paths
from taskcell_engine.nodes._parameters import unused
from taskcell_engine.nodes.merge.combining import links

_RESOLUTIONS = ("preferInput1", "preferInput2", "mix", "includeBoth")


class CompareDatasets(NodeType):
    name = "n8n-nodes-base.compareDatasets"
    versions = (1, 2, 2.1, 2.2, 2.3)
    per_item = False

    def parameters(self, node: Node) -> Schema:
        default = "includeBoth" if node.version > 2 else "preferInput2"
        return {
            **unused("infoBox"),
            "mergeByFields": _joins.FIELD_PAIRS,
            "resolve": Choice(default, *(each for each in _RESOLUTIONS if each != default)),
            "fuzzyCompare": False,
            "preferWhenMix": Choice("input1", "input2"),
            "exceptWhenMix": "",
            "options": Group(
                skipFields="",
                fuzzyCompare=False,
                disableDotNotation=False,
                multipleMatches=Choice("first", "all"),
            ),
        }

    def inputs(self, node: Node) -> int:
        return 2

    def outputs(self, node: Node) -> int:
        return 4

    async def execute(self, run: NodeRun) -> Outputs:
        comparison = _Comparison(run)
        resolve = comparison.resolver(run.param("resolve"))
        inputs = [[item for item in items if item.json] for items in run.inputs]
        for side, items in enumerate(inputs):
            if items and run.version < 2.2:
                comparison.join.require_fields(items, side)
        matches = comparison.join.match(*inputs)
        same: list[Item] = []
        different: list[Item] = []
        for item, partners in matches.groups():
            twin = None
            for partner in partners:
                if not comparison.is_same(item.json, partner.json):
                    different.append(resolve(item, partner))
                elif twin is None:
                    twin = partner
            if twin is not None:
                same.append(twin if comparison.shows_twin else item)
        return [matches.of(0, matched=False), same, different, matches.of(1, matched=False)]


class _Comparison:
    """Tells whether two matched items differ, and what to give if they do."""

    def __init__(self, run: NodeRun) -> None:
        self._run = run
        is_fuzzy = run.param("fuzzyCompare" if run.version >= 2 else "options.fuzzyCompare")
        fuzzy = _equality.Fuzzy(zero_is_null=run.version >= 2) if is_fuzzy else None
        self.join = _joins.Join(
            _joins.field_pairs(run.param("mergeByFields.values", default=())),
            dot_notation=not run.param("options.disableDotNotation"),
            fuzzy=fuzzy,
            first_match_only=run.param("options.multipleMatches") != "all",
        )
        self._equal = fuzzy.equal if fuzzy else _equality.equal
        self._skipped = _paths.names(run.param("options.skipFields") or "")
        dotted = [name for name in self._skipped if "." in name]
        if dotted and not self.join.dot_notation:
            raise NodeError(f"The field to skip '{dotted[0]}' has a dot, but dot notation is off")
        self._sides = ("inputA", "inputB") if run.version >= 2 else ("input1", "input2")
        self.shows_twin = bool(fuzzy) and run.param("resolve") == "preferInput2"

    def is_same(self, one: JsonObject, other: JsonObject) -> bool:
        """A fuzzy comparison overlooks the fields that only the second item has."""
        if self._skipped:
            one, other = _without(one, self._skipped), _without(other, self._skipped)
        if not self.join.fuzzy:
            return _equality.equal(one, other)
        return all(self._equal(value, other.get(key, js.UNDEFINED)) for key, value in one.items())

    def resolver(self, resolution: str) -> Callable[[Item, Item], Item]:
        match resolution:
            case "preferInput1":
                return lambda one, other: one
            case "preferInput2":
                return lambda one, other: other
            case "includeBoth":
                return lambda one, other: Item(self._report(one, other), None, links(one, other))
            case "mix":
                listed = self._run.param("exceptWhenMix") or ""
                names = _paths.names(listed)
                if self._run.param("preferWhenMix") == "input1":
                    return lambda one, other: self._mix(one, other, names)
                return lambda one, other: self._mix(other, one, names)
        raise NodeError(f"'resolve' set to {resolution!r} is not implemented")

    def _mix(self, base: Item, donor: Item, names: list[str]) -> Item:
        """As in n8n, a nested field arrives at the top, with the dots in its name."""
        data = base.json.copy()
        for name in names:
            value = _paths.get(donor.json, name, self.join.dot_notation)
            value = js.to_json(value) if self.join.dot_notation else value
            _paths.put(data, name, value, dot_notation=False)
        return base.with_json(data)

    def _report(self, item: Item, partner: Item) -> JsonObject:
        one, other = item.json, partner.json
        keys = {name: one[name] for name, _ in self.join.pairs if name in one}
        report: JsonObject = {"keys": _paths.in_key_order(keys), "same": {}, "different": {}}
        compares_missing = self.join.fuzzy and self._run.version >= 2.1
        for key in _paths.in_key_order(one | other):
            values = one.get(key, js.UNDEFINED), other.get(key, js.UNDEFINED)
            if not ((compares_missing or (key in one and key in other)) and self._equal(*values)):
                self._note_difference(report, key, [self._shown(value) for value in values])
            elif key in one:
                report["same"][key] = one[key]
        return report

    def _shown(self, value: js.Value) -> js.Value:
        return js.to_json(value) if self._run.version >= 2 or js.truthy(value) else None

    def _note_difference(self, report: JsonObject, key: str, values: list[js.Value]) -> None:
        if key in self._skipped:
            report.setdefault("skipped", {})[key] = self._by_side(values)
            return
        inner = [name for name in self._skipped if name.startswith(f"{key}.")]
        if inner and self._run.version >= 2.1:
            if not all(value is None or js.is_object(value) for value in values):
                raise NodeError(f"'{inner[0]}' cannot be skipped, as '{key}' is not an object")
            parts = [_only({key: value}, inner, f"{key}.") for value in values]
            report.setdefault("skipped", {})[key] = self._by_side(parts)
            values = [_without({key: value}, inner)[key] for value in values]
        report["different"][key] = self._by_side(values)

    def _by_side(self, values: list[js.Value]) -> JsonObject:
        return dict(zip(self._sides, values, strict=True))


def _without(data: JsonObject, names: list[str]) -> JsonObject:
    rest = data.copy()
    for name in names:
        _paths.remove(rest, name)
    return rest


def _only(data: JsonObject, names: list[str], prefix: str) -> JsonObject:
    picked: JsonObject = {}
    for name in names:
        _paths.put(picked, name.removeprefix(prefix), _paths.get(data, name))
    return picked


NODE = CompareDatasets()
