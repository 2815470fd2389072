"""Respond to Webhook: answers the call that started or resumed the execution."""

from urllib.parse import quote

from taskcell_engine.aside import at_home
from taskcell_engine.expressions import js
from taskcell_engine.js_json import json_parameter
from taskcell_engine.node import (
    Choice,
    Group,
    Item,
    JsonObject,
    Node,
    NodeError,
    NodeRun,
    NodeType,
    Outputs,
    Schema,
    Verbatim,
)
from taskcell_engine.nodes import _paths
from taskcell_engine.nodes._parameters import unused
from taskcell_engine.replies import (
    HEADERS_PARAMETER,
    OWED,
    Replies,
    Reply,
    content_type,
    headers_of,
    status_of,
)

_KINDS: dict[str, Schema] = {
    "firstIncomingItem": {},
    "allIncomingItems": {},
    "json": {"responseBody": '{"myField": "value"}'},
    "text": {"responseBody": ""},
    "binary": {"responseDataSource": Choice("automatically", "set"), "inputFieldName": "data"},
    "redirect": {"redirectURL": ""},
    "noData": {},
}
_OF_ANY_KIND = {name: rule for schema in _KINDS.values() for name, rule in schema.items()}


class RespondToWebhook(NodeType):
    name = "n8n-nodes-base.respondToWebhook"
    versions = (1, 1.1, 1.2, 1.3, 1.4, 1.5)
    per_item = False
    any_json = True

    def parameters(self, node: Node) -> Schema:
        kind = node.parameters.get("respondWith", "firstIncomingItem")
        return {
            **unused(*_OF_ANY_KIND, "payload", "generalNotice", "webhookNotice"),
            "respondWith": Choice(*_KINDS),
            **_KINDS.get(kind, _OF_ANY_KIND),
            "enableResponseOutput": False,
            "options": Group(
                responseCode=None,
                responseHeaders=HEADERS_PARAMETER,
                responseKey="",
                # It applies only to a streaming Webhook, which is refused.
                enableStreaming=Verbatim(),
            ),
        }

    def outputs(self, node: Node) -> int:
        asked_for = node.version >= 1.4 and node.parameters["enableResponseOutput"]
        return 2 if asked_for or node.version == 1.3 else 1

    async def execute(self, run: NodeRun) -> Outputs:
        try:
            response = await _respond(run)
        except NodeError as error:
            return [[run.failed(error, 0)]]
        if self.outputs(run.node) == 1:
            return [run.items]
        return [run.items, [Item({"response": response})]]


async def _respond(run: NodeRun) -> JsonObject:
    """Send the response if the caller waits for this node, and describe it."""
    kind = run.param("respondWith")
    headers = headers_of(run.param("options.responseHeaders.entries"), run.warn)
    status = status_of(run.param("options.responseCode") or (307 if kind == "redirect" else 200))
    shown: js.Value
    if kind == "binary":
        file = run.file(run.items[0], _file_name(run))
        headers = content_type(file.mime_type) | headers
        body, shown = run.get_binary(file), {"binaryData": {"mimeType": file.mime_type}}
    else:
        body = shown = _body(run, kind)
    if kind == "redirect":
        headers["location"] = _location(run.param("redirectURL"))
    notes = run.view.scene.execution.data.execution_data.context_data
    if notes.get(OWED, {}).get("mode") == "responseNode":
        reply = Reply.of(body, status, headers)
        await at_home(run.services.get(Replies).send(notes.pop(OWED)["call"], reply))
    described = {} if shown is js.UNDEFINED else {"body": js.to_json(shown)}
    return {**described, "headers": headers, "statusCode": status}


def _body(run: NodeRun, kind: js.Value) -> js.Value:
    match kind:
        case "firstIncomingItem":
            return _under_key(run, run.items[0].json)
        case "allIncomingItems":
            return _under_key(run, [item.json for item in run.items])
        case "json":
            return _json(run.param("responseBody"))
        case "text":
            return run.param("responseBody")
        case "redirect" | "noData":
            return js.UNDEFINED
    raise NodeError(f"Responding with {js.stringify(kind)} is not implemented")


def _under_key(run: NodeRun, value: js.Value) -> js.Value:
    if not (key := run.param("options.responseKey")):
        return value
    wrapper: JsonObject = {}
    _paths.put(wrapper, js.to_string(key), value)
    return wrapper


def _json(written: js.Value) -> js.Value:
    if not js.truthy(written):
        return js.UNDEFINED
    return json_parameter(written, "The response body") if isinstance(written, str) else written


def _file_name(run: NodeRun) -> str:
    if run.param("responseDataSource") == "set":
        return js.to_string(run.param("inputFieldName"))
    return next(iter(run.items[0].binary or ()), "data")


def _location(written: js.Value) -> str:
    if not isinstance(written, str) or not (url := written.strip()):
        raise NodeError("The URL to redirect to is empty or is not text")
    if "://" not in url and not url.startswith("/"):
        url = f"https://{url}"
    return quote(url, safe="!#$%&'()*+,/:;=?@[]")


NODE = RespondToWebhook()
