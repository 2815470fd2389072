"""Turns a response into items."""

from msgspec.structs import replace

from taskcell import codec
from taskcell_engine import js_json
from taskcell_engine.binary import describe
from taskcell_engine.expressions import js
from taskcell_engine.http.encoding import JSON
from taskcell_engine.http.response import Response
from taskcell_engine.js_json import json_or_text
from taskcell_engine.node import Item, JsonObject, NodeError, NodeRun
from taskcell_engine.nodes.http_request.call import Call

_OFFICE = "vnd.openxmlformats-officedocument"
# The content types that are taken for files. Any other that is not JSON is taken for text.
_FILES = (
    *("image/", "audio/", "video/"),
    *(
        f"application/{subtype}"
        for subtype in (
            *("octet-stream", "pdf", "epub+zip", "vnd.amazon.ebook", "vnd.ms-fontobject", "x-cdf"),
            *("gzip", "zip", "vnd.rar", "x-7z-compressed", "x-bzip", "x-tar"),
            *("msword", "vnd.ms-excel", "vnd.visio", "vnd.oasis.opendocument.", f"{_OFFICE}."),
        )
    ),
)


def format_of(call: Call, response: Response) -> str:
    if call.format != "autodetect":
        return call.format
    content_type = response.header("content-type").lower()
    if JSON in content_type:
        return "json"
    return "file" if content_type.startswith(_FILES) else "text"


def items(run: NodeRun, call: Call, response: Response, index: int) -> list[Item]:
    match format_of(call, response):
        case "file":
            return [_file_item(run, call, response, index)]
        case "text":
            return [Item(_text_fields(run, call, response), paired=index)]
    body = _json_body(call, response)
    if call.full_response:
        return [Item(response.in_full(body), paired=index)]
    values = body if call.split_lists and isinstance(body, list) else [body]
    return [Item({} if js.is_nullish(value) else value, paired=index) for value in values]


def _json_body(call: Call, response: Response) -> js.Value:
    if not response.text.strip():
        return {} if call.format == "autodetect" or response.content else js.UNDEFINED
    try:
        body = js_json.parse(response.text)
    except ValueError as error:
        if call.never_error and call.format == "autodetect":
            return {}
        raise NodeError(
            f"The response from {response.url.origin} is not valid JSON: {error}",
            description="To take it as it is, set the response format to text.",
        ) from None
    # Some servers encode their JSON twice.
    return json_or_text(body) if isinstance(body, str) else body


def _text_fields(run: NodeRun, call: Call, response: Response) -> JsonObject:
    body: js.Value = response.text or js.UNDEFINED
    if body and call.format == "text":
        # Even when asked for text, n8n reads JSON, and from version 3 writes it out again.
        body = json_or_text(body)
        if run.version >= 3 and js.is_object(body):
            body = codec.encode(body).decode()
    if call.full_response:
        return response.in_full(body, call.output_name)
    return {} if body is js.UNDEFINED else {call.output_name: body}


def _file_item(run: NodeRun, call: Call, response: Response, index: int) -> Item:
    mime_type = response.header("content-type").partition(";")[0].strip()
    file = describe(b"", response.file_name, mime_type)
    if not file.file_name and file.file_extension and run.version >= 3:
        file = replace(file, file_name=f"{call.output_name}.{file.file_extension}")
    file = replace(file, directory=response.url.address)
    stored = run.view.scene.binaries.put(response.content, file)
    source = run.items[index]
    json = response.in_full(js.UNDEFINED) if call.full_response else source.json
    return Item(json, {**(source.binary or {}), call.output_name: stored}, index)
