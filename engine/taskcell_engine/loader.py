"""Reads an n8n export, putting up with all that real ones hold."""

import hashlib
import json
import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, TypeVar
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import msgspec
from msgspec import Meta, Struct

from taskcell import InvalidInput
from taskcell.codec import mend_surrogates
from taskcell.items import as_items
from taskcell_engine.errors import WorkflowError
from taskcell_engine.expressions import js
from taskcell_engine.items import Item, JsonObject
from taskcell_engine.workflow import Connection, Node, OnError, Retry, Workflow

MAX_FILE_BYTES = 128 * 2**20
MAX_NESTING = 200
MAX_NODES = 10_000
MAX_INPUTS = 100

_STICKY_NOTE = "n8n-nodes-base.stickyNote"
_NUMERIC_KEY = re.compile(r'"[0-9]+"\s*:')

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


def read_limited(path: Path) -> bytes:
    """The content of a file that the user named, which may be a pipe."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise WorkflowError(f"cannot be read: {error.strerror}") from error
    if len(data) > MAX_FILE_BYTES:
        raise WorkflowError(f"is larger than {MAX_FILE_BYTES // 2**20} MiB")
    return data


def parse_workflow(data: bytes) -> Workflow:
    """Raises `WorkflowError`, with a message that names the place."""
    document = _parse_json(data)
    # `n8n export:workflow` writes a list, even of one.
    if isinstance(document, list) and len(document) == 1:
        document = document[0]
    if not isinstance(document, dict) or "nodes" not in document:
        raise WorkflowError("this is not one n8n workflow, which is an object with 'nodes'")
    export = _convert(document, _Export, "the workflow")
    settings = _convert(export.settings, _Settings, "settings")
    remarks: list[str] = []
    nodes = _read_nodes(export.nodes, remarks)
    return Workflow(
        nodes=nodes,
        connections=list(_read_connections(export.connections, nodes, remarks)),
        # The id keeps one workflow's cells from another's, so each needs one.
        id=str(export.id) or hashlib.sha256(data).hexdigest()[:16],
        name=export.name,
        active=export.active,
        depth_first=settings.execution_order == "v1",
        timezone=_read_timezone(settings.timezone),
        timeout_seconds=settings.execution_timeout if settings.execution_timeout > 0 else None,
        pins={
            name: to_items(pinned, f"pinData of '{name}'")
            for name, pinned in export.pin_data.items()
            if name in nodes and pinned is not None
        },
        remarks=remarks,
    )


def to_items(entries: object, place: str) -> list[Item]:
    """Items from parsed JSON: one or several, with or without the `json` wrapper."""
    try:
        wrapped = as_items(entries if isinstance(entries, list) else [entries])
        return msgspec.convert(wrapped, list[Item])
    except (InvalidInput, msgspec.ValidationError) as error:
        raise WorkflowError(f"{place}: {_plain(error)}") from error


def check_nesting(value: object) -> None:
    level: list[Any] = [value]
    for _ in range(MAX_NESTING):
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, (dict, list))
        ]
        if not level:
            return
    raise _too_deep()


def _parse_json(data: bytes) -> object:
    try:
        text = mend_surrogates(data).decode("utf-8-sig")
        document = json.loads(
            text,
            parse_float=_finite,
            parse_constant=_finite,
            object_hook=_in_javascript_order if _NUMERIC_KEY.search(text) else None,
        )
    except UnicodeDecodeError as error:
        raise WorkflowError(f"byte {error.start} is not UTF-8; save the file as UTF-8") from error
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise WorkflowError(f"not valid JSON at {place}: {error.msg}") from error
    except RecursionError:
        raise _too_deep() from None
    except ValueError as error:
        raise WorkflowError(f"not valid JSON: {error}") from error
    check_nesting([document])
    return document


def _finite(literal: str) -> float:
    if not math.isfinite(number := float(literal)):
        raise ValueError(f"{literal} is not a number that JSON can hold")
    return number


def _in_javascript_order(fields: JsonObject) -> JsonObject:
    return {key: fields[key] for key in js.ordered_keys(fields)}


def _too_deep() -> WorkflowError:
    return WorkflowError(f"the JSON is nested more than {MAX_NESTING} levels deep")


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


def _read_nodes(written: list[JsonObject], remarks: list[str]) -> dict[str, Node]:
    nodes: dict[str, Node] = {}
    for index, fields in enumerate(written):
        if fields.get("type") == _STICKY_NOTE:
            continue
        place = f"nodes[{index}]" + (f" ('{fields['name']}')" if fields.get("name") else "")
        node = _to_node(_convert(fields, _Node, place))
        if node.name in nodes:
            remarks.append(f"Several nodes are named '{node.name}'; only the last one is used")
        nodes[node.name] = node
    return nodes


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
        always_output_data=node.always_output_data,
        execute_once=node.execute_once,
        retry=retry if node.retry_on_fail else None,
    )


def _read_connections(
    written: JsonObject, nodes: dict[str, Node], remarks: list[str]
) -> Iterator[Connection]:
    for source, fields in written.items():
        ways = _convert(fields or {}, _Ways, f"connections of '{source}'")
        for output, targets in enumerate(ways.main):
            for target in targets or []:
                if source in nodes and target.node in nodes:
                    yield Connection(source, output, target.node, target.index or 0)
                else:
                    missing = target.node if source in nodes else source
                    remarks.append(
                        f"The connection from '{source}' to '{target.node}' is ignored: "
                        f"there is no node named '{missing}'"
                    )


def _read_timezone(name: str) -> str:
    try:
        return "UTC" if name in ("", "DEFAULT") else ZoneInfo(name).key
    except (ZoneInfoNotFoundError, ValueError, OSError) as error:
        raise WorkflowError(f"settings: '{name}' is not a known timezone") from error
