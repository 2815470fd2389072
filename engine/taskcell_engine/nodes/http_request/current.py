"""Reads the parameters of versions 3 and later."""

from collections.abc import Iterable
from urllib.parse import parse_qsl

from taskcell_engine.expressions import js
from taskcell_engine.http.auth import Auth
from taskcell_engine.http.encoding import as_part, merge_headers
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


def read_call(run: NodeRun, index: int, auth: Auth) -> Call:
    reader = _Reader(run, index)
    response = reader.get("options.response.response")
    batch = reader.get("options.batching.batch")
    response_format = response["responseFormat"]
    is_named = response_format in ("text", "file")
    return Call(
        reader.request(response_format, auth),
        format=response_format,
        output_name=js.to_string(response["outputPropertyName"]) if is_named else "data",
        full_response=js.truthy(response["fullResponse"]),
        never_error=js.truthy(response["neverError"]),
        split_lists=True,
        batch_size=int(amount(batch["batchSize"], "batchSize")) or 1,
        batch_seconds=amount(batch["batchInterval"], "batchInterval") / 1000,
    )


class _Reader:
    def __init__(self, run: NodeRun, index: int) -> None:
        self._run = run
        self._index = index

    def get(self, path: str) -> js.Value:
        return self._run.param(path, self._index)

    def request(self, response_format: str, auth: Auth) -> Request:
        url = Url.parse(self.get("url"))
        kind = self.get("contentType") if self._on("sendBody") else None
        body, content_type = self._body(kind) if kind else (None, None)
        own = self._headers()
        typed = {} if content_type is None else {"Content-Type": content_type}
        # A file's own type is only a default, and so is a blank one.
        layers = (typed, own) if kind == "binaryData" or not content_type else (own, typed)
        defaults = default_headers(response_format, body, raw=kind == "raw")
        return Request(
            js.to_string(self.get("method")).upper(),
            url,
            query=self._fields("sendQuery", "specifyQuery", "queryParameters", "jsonQuery"),
            arrays=self.get("options.queryParameterArrays"),
            headers=merge_headers(defaults, *layers),
            body=body,
            timeout_ms=amount(self.get("options.timeout"), "timeout") or DEFAULT_TIMEOUT_MS,
            redirects=self._redirects(),
            verify_certificate=not self._on("options.allowUnauthorizedCerts"),
            auth=auth,
        )

    def _on(self, path: str) -> bool:
        return js.truthy(self.get(path))

    def _redirects(self) -> int:
        if not self._on("options.redirect.redirect.followRedirects"):
            return 0
        limit = amount(self.get("options.redirect.redirect.maxRedirects"), "maxRedirects")
        return int(limit) or DEFAULT_REDIRECTS

    def _headers(self) -> JsonObject:
        fields = self._fields("sendHeaders", "specifyHeaders", "headerParameters", "jsonHeaders")
        lower = self._on("options.lowercaseHeaders")
        return {name.lower() if lower else name: value for name, value in fields.items() if name}

    def _fields(self, switch: str, way: str, rows: str, json: str) -> JsonObject:
        if not self._on(switch):
            return {}
        if self.get(way) == "json":
            return json_fields(self.get(json), json)
        return self._as_object(named_values(self.get(f"{rows}.parameters")))

    def _as_object(self, pairs: Iterable[tuple[str, js.Value]]) -> JsonObject:
        fields = gathered(pairs) if self._run.version >= 4.3 else dict(pairs)
        return _paths.in_key_order(fields)

    def _body(self, kind: str) -> tuple[js.Value, str | None]:
        """The body, and the content type that goes with its kind."""
        match kind:
            case "raw":
                return js.to_json(self.get("body")), js.to_string(self.get("rawContentType"))
            case "binaryData":
                file = upload(self._run, self._index, self.get("inputDataFieldName"))
                return file.content, file.mime_type
            case "multipart-form-data" if self._run.version < 4.2:
                return self._as_object(self._parts()), FORM_TYPES[kind]
            case "multipart-form-data":
                parts = tuple((name, as_part(name, value)) for name, value in self._parts())
                return parts, FORM_TYPES[kind]
            case "json" | "form-urlencoded":
                return self._structured(kind), FORM_TYPES.get(kind)
        raise NodeError(f"The body's content type '{kind}' is not implemented")

    def _structured(self, kind: str) -> js.Value:
        match self.get("specifyBody"):
            case "json":
                return json_value(self.get("jsonBody"), "jsonBody")
            case "string" if isinstance(body := self.get("body"), dict):
                return body
            case "string":
                text = js.to_string(self.get("body")).removeprefix("?")
                return dict(parse_qsl(text, keep_blank_values=True))
        pairs = named_values(self.get("bodyParameters.parameters"))
        if kind != "json" or self._run.version < 4:
            return self._as_object(pairs)
        nested: JsonObject = {}
        for path, value in pairs:
            _paths.put(nested, path, value)
        return nested

    def _parts(self) -> list[tuple[str, js.Value]]:
        parts: list[tuple[str, js.Value]] = []
        for row in self.get("bodyParameters.parameters"):
            if row["parameterType"] != "formBinaryData":
                parts += named_values([row])
            else:
                file = upload(self._run, self._index, row["inputDataFieldName"], "file")
                parts.append((js.to_string(row["name"]), file))
        return parts
