"""The fields that Set maps by hand, each converted to its type."""

from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

import msgspec

from taskcell_engine.expressions import is_template, js
from taskcell_engine.expressions.parameters import Reader
from taskcell_engine.expressions.templates import Path
from taskcell_engine.node import Binary, Choice, Group, JsonObject, Node, NodeError, NodeRun, Rows
from taskcell_engine.nodes import _convert, _paths
from taskcell_engine.nodes._convert import WrongType
from taskcell_engine.nodes._parameters import unused
from taskcell_engine.nodes._questions import Questions
from taskcell_engine.nodes.set import json_text

TYPED_VALUES = {
    "stringValue": "",
    "numberValue": "",
    "booleanValue": "true",
    "arrayValue": "",
    "objectValue": "={}",
}
TYPED_FIELDS = {"fields": Group(values=Rows(TYPED_VALUES, name="", type=Choice(*TYPED_VALUES)))}
ASSIGNMENTS = {"assignments": Group(assignments=Rows(unused("id"), name="", value=None, type=""))}

# n8n checks these, although its editor does not offer them. Any other type changes nothing.
_REFUSED_TYPES = ("time", "url", "jwt", "options", "form-fields", "string-alphanumeric")
_NATIVE_TYPES: Mapping[str, type] = {
    "string": str,
    "number": int,
    "boolean": bool,
    "array": list,
    "object": dict,
}
_ADVICE = "Change the field's type, or turn on the option 'Ignore Type Conversion Errors'."


class Field(NamedTuple):
    # None if an expression gives it.
    fixed_name: str | None
    name: Reader
    value: Reader
    is_file: bool


def refusals(node: Node) -> list[str]:
    rows = _paths.get(node.parameters, "assignments.assignments")
    return [
        f"the type '{row['type']}' of the field '{row['name']}' is not implemented"
        for row in (rows if isinstance(rows, list) and node.parameters["mode"] != "raw" else ())
        if row["type"] in _REFUSED_TYPES
    ]


def build(
    templates: json_text.Templates, settings: JsonObject, questions: Questions
) -> list[Field]:
    run = questions.run
    group, key = ("assignments", "assignments") if run.version >= 3.3 else ("fields", "values")
    forgiving = js.truthy(settings["options"].get("ignoreConversionErrors"))
    fields = []
    for position, row in enumerate(settings[group].get(key, ())):
        path: Path = (group, key, position)
        kind = js.to_string(row.get("type")).removesuffix("Value").lower()
        name = run.parameters.reader((*path, "name"))
        read = run.parameters.reader((*path, "value" if run.version >= 3.3 else row["type"]))
        if template := templates.get(str(position)):
            read = partial(_read_template, questions, template, read)
        if kind == "binary":
            read = partial(_read_file, run, read)
        else:
            read = _typed(kind, name, read, forgiving, questions)
        is_fixed = isinstance(row.get("name"), str) and not is_template(row["name"])
        fields.append(Field(row["name"] if is_fixed else None, name, read, kind == "binary"))
    return fields


def _read_template(
    questions: Questions, template: json_text.JsonTemplate, read: Reader, index: int
) -> js.Value:
    if js.is_nullish(read(index)):
        return None
    return json_text.parse_object(questions, template.render(index))


def _read_file(run: NodeRun, read: Reader, index: int) -> Binary:
    """A file of this item by its name, or any file that an expression gives."""
    value = read(index)
    if isinstance(value, str):
        return run.file(run.items[index], value)
    try:
        file = msgspec.convert(value, Binary)
    except msgspec.ValidationError:
        raise WrongType(value, "a file or its name") from None
    if file.id is None:
        return run.put_binary(run.get_binary(file), file.file_name, file.mime_type)
    return file


def _typed(kind: str, name: Reader, read: Reader, forgiving: bool, questions: Questions) -> Reader:
    native = _NATIVE_TYPES.get(kind)

    def read_typed(index: int) -> js.Value:
        value = read(index)
        if type(value) is native:
            return value
        value = js.luxon_as_text(value)
        try:
            return js.to_json(_converted(kind, value, questions))
        except WrongType as error:
            if forgiving:
                return js.to_json(value)
            where = f"for the field '{js.to_string(name(index))}'"
            raise NodeError(f"{error.message} {where}", description=_ADVICE) from None

    return read_typed


def _converted(kind: str, value: js.Value, questions: Questions) -> js.Value:
    if js.is_nullish(value):
        return _missing_text(value, questions.run.version) if kind == "string" else None
    if convert := _convert.BY_TYPE.get(kind):
        return convert(value)
    if kind == "object":
        return _convert.to_object(questions, value)
    return _convert.to_iso(questions, value) if kind == "datetime" else value


def _missing_text(value: js.Value, version: float) -> str | None:
    if version == 3.1:
        raise WrongType(value, "a string")
    return js.to_string(value) if version == 3 else None
