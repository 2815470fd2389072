"""Rename Keys: renames fields by name, and then by regular expression."""

from collections import defaultdict
from typing import NamedTuple, TypeAlias

from taskcell_engine.expressions import js
from taskcell_engine.node import (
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
    Verbatim,
)
from taskcell_engine.nodes import _paths, _regex


class _Pattern(NamedTuple):
    source: str
    flags: str
    replacement: str
    # How many levels of objects and lists it reaches below the item's own fields; -1 for all.
    depth: float


_Settings: TypeAlias = tuple[list[tuple[str, str]], list[_Pattern]]
# What a pattern makes of each key.
_Names: TypeAlias = dict[str, str | NodeError]


class RenameKeys(NodeType):
    name = "n8n-nodes-base.renameKeys"

    def parameters(self, node: Node) -> Schema:
        replacements = Rows(
            regExNotice=Verbatim(),
            searchRegex="",
            replaceRegex="",
            options=Group(caseInsensitive=False, depth=-1),
        )
        return {
            "keys": Group(key=Rows(currentKey="", newKey="")),
            "additionalOptions": Group(regexReplacement=Group(replacements=replacements)),
        }

    async def execute(self, run: NodeRun) -> Outputs:
        fixed = None if run.parameters.varies(()) else _read_settings(run, 0)
        waiting: dict[int, list[_Pattern]] = {}

        def rename(item: Item, index: int) -> Item:
            pairs, patterns = fixed or _read_settings(run, index)
            renamed = item.with_json(_by_name(item.json, pairs))
            if patterns:
                waiting[index] = patterns
            return renamed

        items = run.each(rename)
        # A pattern sees the keys that the one before it made, so each takes its own trip to a cell.
        while waiting:
            failed = await _apply(run, items, {index: rest[0] for index, rest in waiting.items()})
            waiting = {
                index: rest[1:]
                for index, rest in waiting.items()
                if len(rest) > 1 and index not in failed
            }
        return [items]


def _read_settings(run: NodeRun, index: int) -> _Settings:
    pairs = [
        (js.to_string(row["currentKey"]), js.to_string(row["newKey"]))
        for row in run.param("keys.key", index)
    ]
    patterns = [
        _Pattern(
            js.to_string(row["searchRegex"]),
            "i" if js.truthy(row["options"]["caseInsensitive"]) else "",
            js.to_string(row["replaceRegex"]),
            js.to_double(row["options"]["depth"]),
        )
        for row in run.param("additionalOptions.regexReplacement.replacements", index)
    ]
    return [(old, new) for old, new in pairs if old and new and old != new], patterns


def _by_name(json: JsonObject, pairs: list[tuple[str, str]]) -> JsonObject:
    renamed = dict(json)
    for old, new in pairs:
        if (value := _paths.get(json, old)) is not js.UNDEFINED:
            _paths.put(renamed, new, value)
            _paths.remove(renamed, old)
    return renamed


async def _apply(run: NodeRun, items: list[Item], patterns: dict[int, _Pattern]) -> set[int]:
    """Replace the items at these indexes with what their patterns make, and tell which failed."""
    keys: defaultdict[_Pattern, set[str]] = defaultdict(set)
    for index, pattern in patterns.items():
        _collect_keys(items[index].json, pattern.depth, keys[pattern])
    names = await _new_names(run, keys)
    failed = set()
    for index, pattern in patterns.items():
        item = items[index]
        try:
            items[index] = item.with_json(_renamed(item.json, pattern.depth, names[pattern]))
        except NodeError as error:
            items[index] = run.failed(error, index)
            failed.add(index)
    return failed


async def _new_names(run: NodeRun, keys: dict[_Pattern, set[str]]) -> dict[_Pattern, _Names]:
    jobs = [(p.source, p.flags, key, p.replacement) for p in keys for key in keys[p]]
    results = iter(await _regex.replace(run, jobs))
    return {pattern: {key: next(results) for key in keys[pattern]} for pattern in keys}


def _collect_keys(container: js.Value, depth: float, keys: set[str]) -> None:
    if type(container) is dict:
        keys.update(container)
        container = container.values()
    if depth:
        for value in container:
            if type(value) in (dict, list):
                _collect_keys(value, depth - 1, keys)


def _renamed(container: js.Value, depth: float, names: _Names) -> js.Value:
    result = container.copy()
    if depth:
        for key, value in container.items() if type(container) is dict else enumerate(container):
            if type(value) in (dict, list):
                result[key] = _renamed(value, depth - 1, names)
    if type(container) is list:
        return result
    for key in container:
        if (name := names[key]) != key:
            if isinstance(name, NodeError):
                raise NodeError(name.message)
            result[name] = result.pop(key)
    return _paths.in_key_order(result)


NODE = RenameKeys()
