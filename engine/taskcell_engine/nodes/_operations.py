"""The schema of a node whose parameters depend on its operation."""

from collections.abc import Mapping

from taskcell_engine.node import Group, Node, Schema, Selector, Verbatim


def operation_schema(node: Node, selector: str, schemas: Mapping[str, Schema]) -> Schema:
    """The schema that `selector` picks, by default the first.

    The editor leaves behind what was set for other operations. That is accepted, and never
    evaluated.
    """
    chosen = schemas.get(str(node.parameters.get(selector))) or next(iter(schemas.values()))
    stale = {name: Verbatim() for schema in schemas.values() for name in schema}
    stale_options = {name: Verbatim() for schema in schemas.values() for name in _options(schema)}
    options = Group(stale_options | dict(_options(chosen)))
    return {selector: Selector(*schemas), **stale, **chosen, "options": options}


def _options(schema: Schema) -> Schema:
    options = schema.get("options")
    return options.schema if isinstance(options, Group) else {}
