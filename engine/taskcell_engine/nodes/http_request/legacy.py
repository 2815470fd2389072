"""Reads the parameters of versions 1 and 2."""

from taskcell_engine.expressions import js
from taskcell_engine.http.auth import Auth
from taskcell_engine.http.encoding import Upload, merge_headers
from taskcell_engine.http.request import DEFAULT_REDIRECTS, DEFAULT_TIMEOUT_MS, Request
from taskcell_engine.http.urls import Url
from taskcell_engine.node import JsonObject, NodeError, NodeRun
from taskcell_engine.nodes import _paths
from taskcell_engine.nodes._parameters import amount
from taskcell_engine.nodes.http_request.call import (
    FORM_TYPES,
    Call,
    default_headers,
    gathered,
    json_fields,
    json_value,
    named_values,
    upload,
)

# The editor offers a choice of body only with these, and a JSON body with DELETE too.
_WRITING = ("POST", "PUT", "PATCH")


def read_call(run: NodeRun, index: int, auth: Auth) -> Call:
    options = run.param("options", index)
    response_format = run.param("responseFormat").replace("string", "text")
    batches = js.to_number(options["batchSize"]) >= 0
    return Call(
        _request(run, index, response_format, auth),
        format=response_format,
        output_name=js.to_string(run.param("dataPropertyName")),
        full_response=js.truthy(options["fullResponse"]),
        never_error=options["ignoreResponseCode"] is True,
        split_lists=options["splitIntoItems"] is True,
        batch_size=int(amount(options["batchSize"], "batchSize")) or 1,
        batch_seconds=amount(options["batchInterval"], "batchInterval") / 1000 if batches else 0,
    )


def _request(run: NodeRun, index: int, response_format: str, auth: Auth) -> Request:
    url = Url.parse(run.param("url", index))
    options = run.param("options", index)
    method = js.to_string(run.param("requestMethod", index)).upper()
    kind = options["bodyContentType"] if method in _WRITING else "json"
    body = _body(run, index, kind) if method in (*_WRITING, "DELETE") else None
    content_type = method in _WRITING and (
        FORM_TYPES.get(kind) or options["bodyContentCustomMimeType"]
    )
    follow = js.truthy(options["followAllRedirects"]) or (
        js.truthy(options["followRedirect"]) and method in ("GET", "HEAD")
    )
    return Request(
        method,
        url,
        query=_fields(run, index, "query"),
        arrays="repeat" if options["useQueryString"] is True else "indices",
        headers=merge_headers(
            default_headers(response_format, body, raw=kind == "raw"),
            _fields(run, index, "header"),
            {"Content-Type": content_type} if content_type else {},
        ),
        body=body,
        timeout_ms=amount(options["timeout"], "timeout") or DEFAULT_TIMEOUT_MS,
        redirects=DEFAULT_REDIRECTS if follow else 0,
        verify_certificate=not js.truthy(run.param("allowUnauthorizedCerts", index)),
        auth=auth,
    )


def _fields(run: NodeRun, index: int, part: str) -> JsonObject:
    if js.truthy(run.param("jsonParameters", index)):
        value = run.param(name := f"{part}ParametersJson", index)
        return {} if value == "" else json_fields(value, name)
    pairs = named_values(run.param(f"{part}ParametersUi.parameter", index))
    if part == "header":
        return {name.lower(): value for name, value in pairs if name}
    return _paths.in_key_order(gathered(pairs) if part == "query" else dict(pairs))


def _body(run: NodeRun, index: int, kind: str) -> js.Value:
    if not js.truthy(run.param("jsonParameters", index)):
        return _fields(run, index, "body") or None
    if js.truthy(run.param("sendBinaryData", index)):
        return _files(run, index, kind)
    if (value := run.param("bodyParametersJson", index)) == "":
        return None
    return js.to_json(value) if kind == "raw" else json_value(value, "bodyParametersJson")


def _files(run: NodeRun, index: int, kind: str) -> bytes | dict[str, Upload]:
    names = run.param("binaryPropertyName", index)
    if kind == "raw":
        return upload(run, index, names).content
    if kind != "multipart-form-data":
        raise NodeError("To send a file, set the body's content type to raw or multipart")
    entries = [entry.rpartition(":") for entry in _paths.names(names)]
    if len(entries) > 1 and not all(field for field, _, _ in entries):
        raise NodeError("To send several files, list them as FIELD:FILE, FIELD:FILE")
    return {field or "file": upload(run, index, name) for field, _, name in entries}
