"""The item for a request that failed, with the fields that n8n workflows look for."""

from taskcell_engine.expressions import js
from taskcell_engine.http.response import RequestError, StatusError
from taskcell_engine.js_json import json_or_text
from taskcell_engine.node import Item, JsonObject, NodeError, NodeRun
from taskcell_engine.nodes.http_request.call import Call
from taskcell_engine.nodes.http_request.pagination import PageError

# Where services put their explanation, likeliest first.
_EXPLANATIONS = (
    *("message", "Message", "msg", "description", "reason", "detail", "details", "errors"),
    *("errorMessage", "error_message", "error_description", "error", "title"),
)
_MAX_DEPTH = 5


def item(run: NodeRun, call: Call, error: NodeError, index: int) -> Item:
    json = {"error": _error_fields(call, error)}
    if run.version >= 4.5:
        json["details"] = _details(error, index)
    return Item(json, paired=index)


def _error_fields(call: Call, error: NodeError) -> JsonObject:
    if not isinstance(error, RequestError):
        described = {"description": error.description} if error.description else {}
        return {"message": error.message, "name": "NodeOperationError", **described}
    stack = f"{error.name}: {error.message}"
    fields = {"message": error.message, "name": error.name, "stack": stack, "code": error.code}
    if not isinstance(error, StatusError):
        return fields
    response = error.response
    if isinstance(error, PageError):
        head = {"headers": response.headers, "status": response.status}
        return {
            "statusCode": response.status,
            "error": response.text,
            "isAxiosError": True,
            "response": {**head, "statusText": response.reason},
        }
    body = json_or_text(response.text) if call.format in ("json", "text") else response.text
    return {**fields, "message": error.summary(body), "status": response.status}


def _details(error: NodeError, index: int) -> JsonObject:
    code, body = error.code if isinstance(error, RequestError) else None, None
    if isinstance(error, StatusError):
        code, body = str(error.response.status), json_or_text(error.response.text)
    explanation = _explanation(body, _MAX_DEPTH)
    return {
        "message": error.message,
        **({"description": explanation} if explanation else {}),
        "httpCode": code,
        "body": body,
        "context": {"itemIndex": index},
    }


def _explanation(body: js.Value, depth: int) -> str:
    if isinstance(body, dict) and depth:
        found = (_explanation(body.get(key), depth - 1) for key in _EXPLANATIONS)
        return next(filter(None, found), "")
    if isinstance(body, list) and depth:
        return " | ".join(filter(None, (_explanation(each, depth - 1) for each in body)))
    return body if isinstance(body, str) else ""
