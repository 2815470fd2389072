"""What the node is to do for one item, in terms that all its versions share."""

from collections.abc import Iterable
from dataclasses import dataclass

from taskcell_engine.expressions import js
from taskcell_engine.grouping import grouped
from taskcell_engine.http.encoding import FORM, JSON, MULTIPART, Upload
from taskcell_engine.http.request import Request
from taskcell_engine.js_json import json_parameter
from taskcell_engine.node import JsonObject, NodeError, NodeRun

FORM_TYPES = {"form-urlencoded": FORM, "multipart-form-data": MULTIPART}

_PAGES = f"{JSON},text/html,application/xhtml+xml,application/xml,text/*;q=0.9"
_ACCEPT_ANY = f"{_PAGES}, image/*;q=0.8, */*;q=0.7"
_ACCEPT = {
    "autodetect": _ACCEPT_ANY,
    "file": _ACCEPT_ANY,
    "json": f"{JSON},text/*;q=0.99",
    "text": f"{_PAGES}, */*;q=0.1",
}


@dataclass(frozen=True)
class Call:
    request: Request
    # `autodetect`, `json`, `text` or `file`.
    format: str
    # The field or file that takes a body which is not JSON.
    output_name: str
    full_response: bool
    never_error: bool
    split_lists: bool
    batch_size: int
    batch_seconds: float


def default_headers(response_format: str, body: js.Value, raw: bool) -> JsonObject:
    """The headers that a workflow's own replace."""
    if response_format not in _ACCEPT:
        raise NodeError(f"The response format '{response_format}' is not implemented")
    headers = {"Accept": _ACCEPT[response_format]}
    if isinstance(body, str) and not raw and response_format in ("json", "text"):
        headers["Content-Type"] = JSON
    return headers


def named_values(rows: Iterable[JsonObject]) -> list[tuple[str, js.Value]]:
    """The name and JSON value of each row. One whose value is undefined is not sent."""
    return [
        (js.to_string(row["name"]), js.to_json(row["value"]))
        for row in rows
        if row["value"] is not js.UNDEFINED
    ]


def gathered(pairs: Iterable[tuple[str, js.Value]]) -> JsonObject:
    """An object in which a name that comes again makes a list."""
    return {
        name: [*(first if isinstance(first, list) else [first]), *rest] if rest else first
        for name, (first, *rest) in grouped(pairs).items()
    }


def json_value(value: js.Value, name: str) -> js.Value:
    if value is js.UNDEFINED:
        raise NodeError(f"'{name}' is undefined, which is not valid JSON")
    return json_parameter(value, f"'{name}'")


def json_fields(value: js.Value, name: str) -> JsonObject:
    if isinstance(fields := json_value(value, name), dict):
        return fields
    raise NodeError(f"'{name}' must be a JSON object")


def upload(run: NodeRun, index: int, name: js.Value, unnamed: str | None = None) -> Upload:
    file = run.file(run.items[index], js.to_string(name).strip())
    mime_type = file.mime_type or "application/octet-stream"
    return Upload(run.get_binary(file), file.file_name or unnamed, mime_type)
