"""JSON Schemas as workflows give them, and as models are shown them."""

import re
from collections.abc import Callable

from taskcell_engine.expressions import js
from taskcell_engine.js_json import json_parameter
from taskcell_engine.node import Choice, JsonObject, NodeError, NodeRun, Schema

MAX_SCHEMA_SIZE = 10_000

_TYPES = {dict: "object", list: "array", str: "string", bool: "boolean", type(None): "null"}
# Where a schema holds further schemas: by name, or else one or a list of them.
_BY_NAME = ("properties", "definitions", "$defs", "dependencies")
_NESTED = (
    *("items", "additionalItems", "additionalProperties", "contains", "propertyNames"),
    *("allOf", "anyOf", "oneOf", "not", "if", "then", "else"),
)
_DROPPED = ("$schema", "$id")
_LOCAL_REFERENCE = re.compile(r"#(/(definitions|\$defs)/[^/]+)?")


def parameters(example: JsonObject) -> Schema:
    """Those that `read_schema` reads. An export leaves out an example that was never changed."""
    return {
        "schemaType": Choice("fromJson", "manual"),
        "jsonSchemaExample": js.stringify(example),
        "inputSchema": js.stringify(_like(example, all_required=False)),
    }


def read_schema(run: NodeRun, *, all_required: bool) -> JsonObject:
    """The schema in a node's `parameters`. `all_required` is about the fields of an example."""
    if run.param("schemaType") == "fromJson":
        subject = f"The example in '{run.node.name}'"
        return _like(_bounded(run.param("jsonSchemaExample"), subject), all_required)
    return written_schema(run, "inputSchema")


def written_schema(run: NodeRun, parameter: str) -> JsonObject:
    subject = f"The schema in '{run.node.name}'"
    schema = _bounded(run.param(parameter), subject)
    if not isinstance(schema, dict):
        raise NodeError(f"{subject} must be a JSON object")
    try:
        return dict(_tidied(schema))
    except ValueError as error:
        raise NodeError(f"{subject} has {error}, which is not implemented") from None


def size_of(value: js.Value) -> int:
    """How many values it is made of, itself included."""
    if not isinstance(value, dict | list):
        return 1
    return 1 + sum(map(size_of, value.values() if isinstance(value, dict) else value))


def object_of(properties: JsonObject, required: list[str]) -> JsonObject:
    return {"type": "object", "properties": properties} | (
        {"required": required} if required else {}
    )


def wrapped(schema: JsonObject, field: str, *, required: bool) -> JsonObject:
    """The schema of an object whose one field has this schema."""
    inner = dict(_rebased(schema, f"#/properties/{field}"))
    return object_of({field: inner}, [field] if required else [])


def closed(schema: js.Value) -> js.Value:
    """The schema to show to a model: it says that fields which would be dropped are not wanted."""
    if not isinstance(schema, dict):
        return schema
    strict = {"additionalProperties": False} if "properties" in schema else {}
    return strict | _with_children(schema, closed)


def _bounded(parameter: js.Value, subject: str) -> js.Value:
    value = json_parameter(parameter, subject)
    if size_of(value) > MAX_SCHEMA_SIZE:
        raise NodeError(f"{subject} holds more than {MAX_SCHEMA_SIZE:,} values")
    return value


def _like(example: js.Value, all_required: bool) -> JsonObject:
    if isinstance(example, dict):
        properties = {name: _like(value, all_required) for name, value in example.items()}
        return object_of(properties, list(properties) if all_required else []) | (
            {} if properties else {"additionalProperties": True}
        )
    if isinstance(example, list):
        return {"type": "array", "items": _like_members(example, all_required)}
    return {} if example is None else {"type": _TYPES.get(type(example), "number")}


def _like_members(members: list[js.Value], all_required: bool) -> JsonObject:
    if len({_TYPES.get(type(member)) for member in members}) != 1:
        return {}
    if not isinstance(members[0], dict):
        return _like(members[0], all_required)
    schema = _like({k: v for member in members for k, v in member.items()}, all_required)
    if "required" in schema:
        schema["required"] = [k for k in schema["required"] if all(k in each for each in members)]
    return schema


def _tidied(schema: js.Value) -> js.Value:
    """Raises `ValueError` with the name of what cannot be checked safely."""
    if not isinstance(schema, dict):
        return schema
    if "patternProperties" in schema:
        raise ValueError("'patternProperties'")
    if "$ref" in schema and not _LOCAL_REFERENCE.fullmatch(str(schema["$ref"])):
        raise ValueError("a '$ref' to something other than itself or one of its definitions")
    tidy = {k: v for k, v in _with_children(schema, _tidied).items() if k not in _DROPPED}
    # People write `"required": true` beside a field's type, as the third draft did.
    if isinstance(tidy.get("required"), bool):
        del tidy["required"]
    fields = schema.get("properties")
    for name, field in fields.items() if isinstance(fields, dict) else ():
        if isinstance(field, dict) and field.get("required") is True:
            tidy["required"] = [*dict.fromkeys([*tidy.get("required", ()), name])]
    return tidy


def _rebased(schema: js.Value, root: str) -> js.Value:
    if not isinstance(schema, dict):
        return schema
    moved = {"$ref": root + schema["$ref"][1:]} if "$ref" in schema else {}
    return _with_children(schema, lambda child: _rebased(child, root)) | moved


def _with_children(schema: JsonObject, change: Callable[[js.Value], js.Value]) -> JsonObject:
    changed = dict(schema)
    for key, value in schema.items():
        if key in _BY_NAME and isinstance(value, dict):
            changed[key] = {name: change(child) for name, child in value.items()}
        elif key in _NESTED:
            changed[key] = [*map(change, value)] if isinstance(value, list) else change(value)
    return changed
