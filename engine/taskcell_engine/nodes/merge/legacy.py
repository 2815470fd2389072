"""Merge in version 1."""

from taskcell_engine.expressions import js
from taskcell_engine.node import Choice, Item, JsonObject, Node, NodeError, NodeRun, Outputs, Schema
from taskcell_engine.nodes import _paths
from taskcell_engine.nodes.merge import combining
from taskcell_engine.nodes.merge.clashes import Clashes

_SECOND_WINS = Clashes(preferred=1, is_deep=False)
_KEYS = {"propertyName1": "", "propertyName2": ""}
_MODES: dict[str, Schema] = {
    "append": {},
    "keepKeyMatches": _KEYS,
    "removeKeyMatches": _KEYS,
    "mergeByKey": {**_KEYS, "overwrite": Choice("always", "blank", "undefined")},
    "mergeByIndex": {"join": Choice("left", "inner", "outer")},
    "multiplex": {},
    "passThrough": {"output": Choice("input1", "input2")},
    "wait": {},
}


def schema(node: Node) -> Schema:
    """With an expression for the mode, the parameters of every mode count."""
    every = {name: rule for own in _MODES.values() for name, rule in own.items()}
    return {
        "mode": Choice(*_MODES),
        **_MODES.get(str(node.parameters.get("mode", "append")), every),
    }


def refusals(node: Node) -> list[str]:
    needed = _KEYS.keys() & _MODES.get(str(node.parameters["mode"]), {}).keys()
    return [f"'{name}' is required" for name in sorted(needed) if not node.parameters[name]]


def merge(run: NodeRun, inputs: Outputs) -> list[Item]:
    first, second = inputs
    match mode := run.param("mode"):
        case "append":
            return first + second
        case "passThrough":
            return first if run.param("output") == "input1" else second
        case "wait":
            return [Item({}, paired=combining.links(*first))]
        case "multiplex":
            pairs = combining.cross(_SECOND_WINS, first, second)
            return [Item(item.json, paired=item.paired) for item in pairs]
        case "mergeByIndex":
            return _by_index(run.param("join"), first, second)
        case "keepKeyMatches" | "removeKeyMatches" | "mergeByKey":
            return _by_key(run, mode, first, second)
    raise NodeError(f"The mode '{mode}' is not implemented")


def _by_index(join: str, first: list[Item], second: list[Item]) -> list[Item]:
    paired = combining.zipped(_SECOND_WINS, first, second)
    if join == "inner":
        return paired
    return paired + first[len(paired) :] + (second[len(paired) :] if join == "outer" else [])


def _by_key(run: NodeRun, mode: str, first: list[Item], second: list[Item]) -> list[Item]:
    """Keys are compared as text, and the last item with a key is the one that counts."""
    field1, field2 = (js.to_string(run.param(name)) for name in _KEYS)
    read1, read2 = _paths.getter(field1), _paths.getter(field2)
    partners = {
        js.to_string(key): each.json for each in second if js.truthy(key := read2(each.json))
    }
    keyed = [(item, _key_text(read1(item.json))) for item in first]
    if mode != "mergeByKey":
        return [item for item, key in keyed if (key in partners) is (mode == "keepKeyMatches")]
    overwrite = run.param("overwrite")
    return [
        item.with_json(_filled(item.json, partners.get(key, {}), field2, overwrite))
        for item, key in keyed
        if key is not None
    ]


def _key_text(value: js.Value) -> str | None:
    is_key = value is None or js.type_of(value) in ("string", "number")
    return js.to_string(value) if is_key else None


def _filled(data: JsonObject, partner: JsonObject, key_field: str, overwrite: str) -> JsonObject:
    added = {
        name: value
        for name, value in partner.items()
        if name != key_field
        and (
            overwrite == "always"
            or name not in data
            or (overwrite == "blank" and data[name] in (None, ""))
        )
    }
    return _SECOND_WINS.overlay(data, added)
