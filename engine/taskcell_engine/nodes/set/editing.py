"""How Set, from version 3, makes an item out of what it keeps and what it adds."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import TypeAlias

from taskcell_engine.expressions import js
from taskcell_engine.node import Choice, Item, JsonObject, Node, NodeError, NodeRun
from taskcell_engine.nodes import _paths
from taskcell_engine.nodes._questions import Questions
from taskcell_engine.nodes.set import fields, json_text

# Both take an item's index. The first gives an object of its own, which the second writes to.
Keep: TypeAlias = Callable[[int], JsonObject]
Write: TypeAlias = Callable[[JsonObject, int], None]

_names = lru_cache(maxsize=64)(_paths.names)


def schema(node: Node) -> dict[str, object]:
    """The parameters that say what to keep."""
    keeping = {"includeOtherFields": False} if node.version >= 3.3 else {}
    if keeping and not node.parameters.get("includeOtherFields"):
        return {**keeping}
    include = node.parameters.get("include", "all")
    lists = {
        "includeFields": ("all", "none", "except"),
        "excludeFields": ("all", "none", "selected"),
    }
    return {
        **keeping,
        "include": Choice("all", "none", "selected", "except"),
        **{name: "" for name, unused_with in lists.items() if include not in unused_with},
    }


def build(
    templates: json_text.Templates, settings: JsonObject, questions: Questions
) -> Callable[[int], Item]:
    run, options = questions.run, settings["options"]
    items = run.items
    dot_notation = options.get("dotNotation") is not False
    includes = run.version < 3.3 or js.truthy(settings["includeOtherFields"])
    include = settings["include"] if includes else "none"
    keep = _keeper(run, include, dot_notation)
    if run.version >= 3.4:
        keeps_files = include != "none" and not js.truthy(options.get("stripBinary"))
    else:
        keeps_files = js.truthy(options.get("includeBinary"))
    if settings["mode"] == "raw":
        write, files = _json_writer(templates, questions, dot_notation), []
    else:
        mapped = fields.build(templates, settings, questions)
        write = _field_writer([field for field in mapped if not field.is_file], dot_notation)
        files = [field for field in mapped if field.is_file]

    def edit(index: int) -> Item:
        data = keep(index)
        write(data, index)
        if include == "selected":
            data = {key: value for key, value in data.items() if value is not js.UNDEFINED}
        binary = items[index].binary if keeps_files else None
        for file in files:
            binary = {**(binary or {}), js.to_string(file.name(index)): file.value(index)}
        return Item(data, binary, index)

    return edit


def _keeper(run: NodeRun, include: str, dot_notation: bool) -> Keep:
    items = run.items
    if include == "none":
        return lambda index: {}
    if include == "all":
        return lambda index: items[index].fields.copy()
    if include not in ("selected", "except"):
        raise NodeError(f"'include' set to {include!r} is not implemented")
    pick = _selected if include == "selected" else _all_except
    listed = run.reader("includeFields" if include == "selected" else "excludeFields")
    return lambda index: pick(
        items[index].fields, _names(js.to_string(listed(index))), dot_notation
    )


def _selected(source: JsonObject, names: Sequence[str], dot_notation: bool) -> JsonObject:
    """A nested field comes to the top, under the last part of its name.

    A missing one is `UNDEFINED`, which holds its place in case the node goes on to set it.
    """
    data: JsonObject = {}
    for name in names:
        value = _paths.get(source, _key(source, name, dot_notation), dot_notation)
        key = name.rpartition(".")[2] if dot_notation else name
        if _paths.is_plain(key):
            data[key] = value
        else:
            _put_all(data, {key: value}, dot_notation)
    return data


def _all_except(source: JsonObject, names: Sequence[str], dot_notation: bool) -> JsonObject:
    data = source.copy()
    for name in names:
        _paths.remove(data, _key(data, name, dot_notation), dot_notation)
    return data


def _json_writer(templates: json_text.Templates, questions: Questions, dot_notation: bool) -> Write:
    template = templates.get("jsonOutput")
    written = questions.run.node.parameters["jsonOutput"]

    def write(data: JsonObject, index: int) -> None:
        text = template.render(index) if template else written
        _put_all(data, json_text.parse_object(questions, text), dot_notation)

    return write


def _field_writer(mapped: Sequence[fields.Field], dot_notation: bool) -> Write:
    if not all(field.fixed_name and _paths.is_plain(field.fixed_name) for field in mapped):
        return partial(_write_fields, mapped, dot_notation)
    columns = [(field.fixed_name or "", field.value) for field in mapped]

    def write(data: JsonObject, index: int) -> None:
        for name, read in columns:
            data[name] = read(index)

    return write


def _write_fields(
    mapped: Sequence[fields.Field], dot_notation: bool, data: JsonObject, index: int
) -> None:
    added = {js.to_string(field.name(index)): field.value(index) for field in mapped}
    _put_all(data, _paths.in_key_order(added), dot_notation)


def _put_all(data: JsonObject, added: JsonObject, dot_notation: bool) -> None:
    if not dot_notation:
        added = {_key(data, name, dot_notation): value for name, value in added.items()}
    _paths.put_all(data, added, dot_notation)


def _key(data: JsonObject, name: str, dot_notation: bool) -> str:
    """Even without dot notation, the editor writes an awkward name as `["a name"]`."""
    is_quoted = (name[:2], name[-2:]) in (('["', '"]'), ("['", "']"))
    return name[2:-2] if is_quoted and not dot_notation and name not in data else name
