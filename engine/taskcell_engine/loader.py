"""Reads an n8n export, putting up with all that real ones hold."""

import hashlib
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, TypeVar
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import msgspec
from msgspec import Meta, Struct, field
from msgspec.structs import asdict

from taskcell import InvalidInput
from taskcell.items import as_items
from taskcell_engine.errors import WorkflowError
from taskcell_engine.expressions import js
from taskcell_engine.items import Item, JsonObject
from taskcell_engine.json_files import parse_json, read_limited
from taskcell_engine.workflow import (
    Attachment,
    Connection,
    Node,
    NodeNames,
    OnError,
    Retry,
    Workflow,
)

MAX_NODES = 10_000
MAX_INPUTS = 100

_STICKY_NOTE = "n8n-nodes-base.stickyNote"

Shape = TypeVar("Shape")


class _Export(Struct, rename="camel"):
    nodes: Annotated[list[JsonObject], Meta(max_length=MAX_NODES)]
    connections: JsonObject = {}
    id: str | int = ""
    name: str = ""
    active: bool = False
    settings: JsonObject = {}
    pin_data: JsonObject = {}


class _Settings(Struct, rename="camel"):
    execution_order: str = "v0"
    timezone: str = ""
    execution_timeout: float = 0
    error_workflow: str | int = ""
    binary_mode: str = "separate"


class _Node(Struct, rename="camel"):
    name: str
    type: str
    type_version: float = 1
    parameters: JsonObject = {}
    id: str | int | None = None
    webhook_id: str | None = None
    position: tuple[float, float] = (0, 0)
    credentials: JsonObject | str = {}
    disabled: bool = False
    on_error: OnError | None = None
    continue_on_fail: bool = False
    always_output_data: bool = False
    execute_once: bool = False
    retry_on_fail: bool = False
    max_tries: int = 0
    wait_between_tries: float = 0


class _Target(Struct):
    node: str
    index: Annotated[int, Meta(ge=0, lt=MAX_INPUTS)] | None = 0


class _Ways(Struct):
    main: list[list[_Target] | None] = []
    ai_tool: list[list[_Target] | None] = []
    ai_language_model: list[list[_Target] | None] = field(default=[], name="ai_languageModel")
    ai_memory: list[list[_Target] | None] = []
    ai_output_parser: list[list[_Target] | None] = field(default=[], name="ai_outputParser")


def load_workflow(path: Path) -> Workflow:
    return parse_workflow(read_limited(path))


def parse_workflow(data: bytes) -> Workflow:
    """Raises `WorkflowError`, with a message that names the place."""
    document = parse_json(data)
    # `n8n export:workflow` writes a list, even of one.
    if isinstance(document, list) and len(document) == 1:
        document = document[0]
    if not isinstance(document, dict) or "nodes" not in document:
        raise WorkflowError("this is not one n8n workflow, which is an object with 'nodes'")
    export = _convert(document, _Export, "the workflow")
    settings = _convert(export.settings, _Settings, "settings")
    if settings.binary_mode != "separate":
        raise WorkflowError(f"settings: the binaryMode '{settings.binary_mode}' is not implemented")
    written = list(_read_nodes(export.nodes))
    nodes = {node.name: node for node in written}
    names = NodeNames(nodes)
    wires = list(_read_connections(export.connections, names))
    ways = [way for kind, way in wires if kind == "main"]
    return Workflow(
        nodes=nodes,
        connections=[way for way in ways if way.source in nodes and way.target in nodes],
        attachments=[
            Attachment(way.source, kind, way.target, way.input)
            for kind, way in wires
            if kind != "main" and way.source in nodes and way.target in nodes
        ],
        loose_ends=[way for way in ways if not (way.source in nodes and way.target in nodes)],
        # The id keeps one workflow's cells from another's, so each needs one.
        id=str(export.id) or hashlib.sha256(data).hexdigest()[:16],
        name=export.name,
        active=export.active,
        depth_first=settings.execution_order == "v1",
        timezone=_read_timezone(settings.timezone),
        timeout_seconds=settings.execution_timeout if settings.execution_timeout > 0 else None,
        pins={
            names.spelling(name): to_items(pinned, f"pinData of '{name}'")
            for name, pinned in export.pin_data.items()
            if names.spelling(name) in nodes and pinned is not None
        },
        shadowed=[node.name for node in written if nodes[node.name] is not node],
        error_workflow=str(settings.error_workflow),
        source=data,
    )


def to_items(entries: object, place: str) -> list[Item]:
    """Items from parsed JSON: one or several, with or without the `json` wrapper."""
    try:
        wrapped = as_items(entries if isinstance(entries, list) else [entries])
        return msgspec.convert(wrapped, list[Item])
    except (InvalidInput, msgspec.ValidationError) as error:
        raise WorkflowError(f"{place}: {_plain(error)}") from error


def _convert(fields: object, shape: type[Shape], place: str) -> Shape:
    if isinstance(fields, dict):
        # Null and the empty list, which PHP writes for an empty object, both mean the default.
        fields = {k: v for k, v in fields.items() if k == "nodes" or v not in (None, [])}
    try:
        return msgspec.convert(fields, shape, strict=False)
    except msgspec.ValidationError as error:
        raise WorkflowError(f"{place}: {_plain(error)}") from error


def _plain(error: Exception) -> str:
    return str(error).replace(" - at `$.", " at `").replace(" - at `$", " at `")


def _read_nodes(written: list[JsonObject]) -> Iterator[Node]:
    for index, fields in enumerate(written):
        if fields.get("type") != _STICKY_NOTE:
            place = f"nodes[{index}]" + (f" ('{fields['name']}')" if fields.get("name") else "")
            yield _to_node(_convert(fields, _Node, place))


def _to_node(node: _Node) -> Node:
    older_setting: OnError = "continueRegularOutput" if node.continue_on_fail else "stopWorkflow"
    # As in n8n, zero means the default.
    retry = Retry(node.max_tries or 3, node.wait_between_tries or 1000)
    return Node(
        name=node.name,
        type=node.type,
        version=js.number(node.type_version),
        parameters=node.parameters,
        id=None if node.id is None else str(node.id),
        webhook_id=node.webhook_id,
        position=node.position,
        credentials=node.credentials if isinstance(node.credentials, dict) else {},
        disabled=node.disabled,
        on_error=node.on_error or older_setting,
        on_error_is_set=node.on_error is not None,
        always_output_data=node.always_output_data,
        execute_once=node.execute_once,
        retry=retry if node.retry_on_fail else None,
    )


def _read_connections(written: JsonObject, names: NodeNames) -> Iterator[tuple[str, Connection]]:
    for name, fields in written.items():
        source, place = names.spelling(name), f"connections of '{name}'"
        for kind, outputs in asdict(_convert(fields or {}, _Ways, place)).items():
            for output, targets in enumerate(outputs):
                for to in targets or []:
                    yield kind, Connection(source, output, names.spelling(to.node), to.index or 0)


def _read_timezone(name: str) -> str:
    try:
        return "UTC" if name in ("", "DEFAULT") else ZoneInfo(name).key
    except (ZoneInfoNotFoundError, ValueError, OSError) as error:
        raise WorkflowError(f"settings: '{name}' is not a known timezone") from error
