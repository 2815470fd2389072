"""Finds the items of one list that repeat an earlier item."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from taskcell_engine.expressions import js
from taskcell_engine.node import Item, JsonObject, NodeError, NodeRun
from taskcell_engine.nodes import _paths
from taskcell_engine.nodes._columns import absence, column, required_field_names
from taskcell_engine.nodes._convert import show
from taskcell_engine.nodes._equality import fingerprint
from taskcell_engine.nodes._parameters import chosen, option

COMPARISONS = ("allFields", "allFieldsExcept", "selectedFields")

_PLAIN_TYPES = frozenset({str, int, float, type(None)})


@dataclass(frozen=True)
class Rules:
    """Whether a compared field may hold nulls among other values, or values of any types."""

    allows_nulls: bool = False
    allows_mixed_types: bool = False


def first_of_each(run: NodeRun, rules: Rules) -> list[Item]:
    compare = chosen(run, "compare", COMPARISONS)
    # n8n hides these options, and then ignores them, when all fields are compared.
    has_options = compare != "allFields"
    dot_notation = not (has_options and option(run, "disableDotNotation"))
    fields = _compared_fields(run, compare, dot_notation)
    columns = [_keys(run.items, field, dot_notation, rules) for field in fields]

    firsts: dict[object, Item] = {}
    for key, item in zip(zip(*columns, strict=True), run.items, strict=False):
        firsts.setdefault(key, item)
    kept = list(firsts.values()) if fields else run.items[:1]
    if has_options and option(run, "removeOtherFields"):
        # n8n links these by their new position, not by the one that they had.
        return [Item(_only(item.json, fields), paired=index) for index, item in enumerate(kept)]
    return kept


def _compared_fields(run: NodeRun, compare: str, dot_notation: bool) -> list[str]:
    if compare == "selectedFields":
        return [js.trim(field) for field in required_field_names(run, "fieldsToCompare")]
    if compare == "allFields":
        return _leaf_paths(run.items)
    excluded = set(required_field_names(run, "fieldsToExclude"))
    if dot_notation:
        fields = _leaf_paths(run.items[:1])
    else:
        fields = list({key: None for item in run.items for key in item.json})
    return [field for field in fields if field not in excluded]


def _leaf_paths(items: Sequence[Item]) -> list[str]:
    """The path to every value, in any of the items, that is not an object or a list."""
    paths: dict[str, None] = {}
    # Level by level, with the values that the items have at one path handled together.
    pending: list[tuple[str, list[js.Value]]] = [("", [item.json for item in items])]
    for prefix, containers in pending:
        for key, values in _values_by_key(containers).items():
            inner = [value for value in values if type(value) in (dict, list)]
            if len(inner) < len(values):
                paths[f"{prefix}{key}"] = None
            if inner:
                pending.append((f"{prefix}{key}.", inner))
    return list(paths)


def _values_by_key(containers: list[js.Value]) -> dict[str | int, list[js.Value]]:
    found: defaultdict[str | int, list[js.Value]] = defaultdict(list)
    for container in containers:
        for key, value in container.items() if type(container) is dict else enumerate(container):
            found[key].append(value)
    return found


def _keys(items: Sequence[Item], field: str, dot_notation: bool, rules: Rules) -> list[object]:
    """For each item, a key that is equal when the field is."""
    if not field:
        raise NodeError("A field to compare has no name")
    values = column(items, field, dot_notation)
    samples = dict(zip(map(type, values), values, strict=True))
    if js.Undefined in samples:
        index = values.index(js.UNDEFINED)
        raise NodeError(absence(field, dot_notation, f"item {index}"), index)
    types = {
        js.type_of(each) for each in samples.values() if not (each is None and rules.allows_nulls)
    }
    if len(types) > 1 and not rules.allows_mixed_types:
        held = " and ".join(map(show, samples.values()))
        raise NodeError(f"'{field}' cannot be compared, as its type varies: it holds {held}")
    return values if _PLAIN_TYPES.issuperset(samples) else list(map(fingerprint, values))


def _only(json: JsonObject, fields: list[str]) -> JsonObject:
    kept: JsonObject = {}
    for field in fields:
        _paths.put(kept, field, _paths.get(json, field), dot_notation=field not in json)
    return kept
