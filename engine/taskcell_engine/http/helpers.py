"""`helpers.httpRequest` and `helpers.request`. A script chose the options, so each is checked."""

import json
from dataclasses import replace
from typing import Any, Literal, TypeVar

import msgspec
from msgspec import Struct

from taskcell_engine.errors import NodeError
from taskcell_engine.expressions import js
from taskcell_engine.http.auth import basic_header
from taskcell_engine.http.encoding import (
    FORM,
    JSON,
    MULTIPART,
    Upload,
    content_type_of,
    encode_query,
    merge_headers,
)
from taskcell_engine.http.network import Network
from taskcell_engine.http.request import DEFAULT_REDIRECTS, DEFAULT_TIMEOUT_MS, Request
from taskcell_engine.http.response import StatusError
from taskcell_engine.http.urls import Url
from taskcell_engine.items import JsonObject
from taskcell_engine.js_json import json_or_text

Converted = TypeVar("Converted")

_BYTES = "$base64"


class _Login(Struct, forbid_unknown_fields=True):
    username: str = ""
    password: str = ""
    user: str = ""
    pass_: str = msgspec.field(default="", name="pass")
    bearer: str | None = None
    send_immediately: Literal[True] = msgspec.field(default=True, name="sendImmediately")

    def header(self) -> str:
        if self.bearer is not None:
            return f"Bearer {self.bearer}"
        return basic_header(f"{self.username or self.user}:{self.password or self.pass_}")


class _Ignored(Struct):
    ignore: bool = True
    except_: list[int] = msgspec.field(default=[], name="except")


class _Options(Struct, rename="camel"):
    """The options of both helpers. Scripts mix them up, so each takes the other's too."""

    url: str | None = None
    uri: str | None = None
    base_url: str | None = msgspec.field(default=None, name="baseURL")
    method: str = "GET"
    qs: JsonObject | None = None
    array_format: str = "indices"
    use_querystring: bool = False
    qs_stringify_options: dict[Literal["arrayFormat"], str] = {}
    headers: JsonObject | None = None
    auth: _Login | None = None
    body: Any = None
    form: JsonObject | str | None = None
    form_data: JsonObject | None = None
    json: bool | None = None
    # Null asks for bytes.
    encoding: Literal["arraybuffer", "json", "text", "utf8", "utf-8", ""] | None = ""
    # Responses are always decompressed.
    gzip: bool = True
    timeout: float | None = None
    max_redirects: int = DEFAULT_REDIRECTS
    disable_follow_redirect: bool = False
    follow_redirect: bool = True
    follow_all_redirects: bool = False
    skip_ssl_certificate_validation: bool = False
    reject_unauthorized: bool = True
    return_full_response: bool = False
    resolve_with_full_response: bool = False
    ignore_http_status_errors: bool | _Ignored = False
    simple: bool = True

    def accepts(self, status: int) -> bool:
        if isinstance(ignored := self.ignore_http_status_errors, _Ignored) and ignored.ignore:
            return status not in ignored.except_
        return 200 <= status < 300 or ignored is True or not self.simple


_KNOWN = frozenset(_Options.__struct_encode_fields__)


async def http_request(network: Network, given: JsonObject | str) -> js.Value:
    """`helpers.httpRequest`: a body that is JSON comes back parsed, and an empty one as text."""
    options = _read(given)
    request = _request(options, "application/json, text/plain, */*")
    if request.body in ({}, [], ""):
        request = replace(request, body=None)
    elif isinstance(request.body, dict) and FORM in _content_type(request.headers):
        request = replace(request, body=encode_query(request.body, "brackets"))
    return await _answer(network, request, options, parse=options.encoding != "text")


async def legacy_request(network: Network, given: JsonObject | str) -> js.Value:
    """`helpers.request`: a body comes back as text unless `json` is set."""
    options = _read(given)
    request = _request(options, "*/*")
    if request.method not in ("GET", "HEAD") and not options.follow_all_redirects:
        request = replace(request, redirects=0)
    is_text = isinstance(request.body, str) and request.body
    if is_text and options.json is not False and not _content_type(request.headers):
        request = replace(request, headers=request.headers | {"Content-Type": JSON})
    return await _answer(network, request, options, parse=bool(options.json))


def _read(given: JsonObject | str) -> _Options:
    fields = {"url": given} if isinstance(given, str) else given
    if unknown := [key for key, value in fields.items() if key not in _KNOWN and js.truthy(value)]:
        raise NodeError(f"The option '{unknown[0]}' is not implemented", type="TypeError")
    return _converted(fields, _Options)


def _request(options: _Options, accept: str) -> Request:
    target = options.url or options.uri or ""
    if options.base_url and "://" not in target.partition("?")[0]:
        target = "/".join(filter(None, (options.base_url.rstrip("/"), target.lstrip("/"))))
    body, typed = _body(options)
    login = {"Authorization": options.auth.header()} if options.auth else {}
    defaults = {"Accept": JSON if options.json else accept}
    arrays = "repeat" if options.use_querystring else options.array_format
    follow = options.follow_all_redirects or options.follow_redirect
    return Request(
        options.method.upper(),
        Url.parse(target),
        query=options.qs or {},
        arrays=options.qs_stringify_options.get("arrayFormat", arrays),
        headers=merge_headers(defaults, options.headers or {}, login, typed),
        body=body,
        timeout_ms=js.number(options.timeout or DEFAULT_TIMEOUT_MS),
        redirects=options.max_redirects if follow and not options.disable_follow_redirect else 0,
        verify_certificate=options.reject_unauthorized
        and not options.skip_ssl_certificate_validation,
    )


def _body(options: _Options) -> tuple[js.Value, JsonObject]:
    """The body, and the header that its kind calls for."""
    if options.form_data is not None:
        return _uploads(options.form_data), {"Content-Type": MULTIPART}
    if options.form is not None:
        return options.form, {"Content-Type": FORM}
    body = _unpacked(options.body)
    has_parts = isinstance(body, dict) and MULTIPART in _content_type(options.headers or {})
    return _uploads(body) if has_parts else body, {}


async def _answer(network: Network, request: Request, options: _Options, parse: bool) -> js.Value:
    response = await network.send(request)
    if not options.accepts(response.status):
        error = StatusError(response, request.auth)
        raise NodeError(error.summary(_text(error.response.text, parse)), type=error.name)
    if options.encoding in ("arraybuffer", None):
        body: js.Value = {_BYTES: response.content}
    else:
        body = _text(response.text, parse)
    if not (options.return_full_response or options.resolve_with_full_response):
        return body
    # As ASCII: one other character in a header would double a file's size as JavaScript text.
    rest = response.in_full(js.UNDEFINED)
    return {"body": body} | {key: msgspec.Raw(json.dumps(value)) for key, value in rest.items()}


def _text(text: str, parse: bool) -> js.Value:
    return json_or_text(text) if parse else text


def _content_type(headers: JsonObject) -> str:
    return (content_type_of(headers) or "").lower()


def _uploads(fields: JsonObject) -> JsonObject:
    return {name: _upload(value) for name, value in fields.items()}


def _upload(value: js.Value) -> js.Value:
    match value:
        case list():
            return [*map(_upload, value)]
        case {"value": content, "options": dict(options)}:
            content = _unpacked(content)
            return Upload(
                content if isinstance(content, bytes) else js.to_string(content).encode(),
                _converted(options.get("filename", ""), str),
                _converted(options.get("contentType", "application/octet-stream"), str),
            )
    return _unpacked(value)


def _unpacked(value: js.Value) -> js.Value:
    is_bytes = isinstance(value, dict) and value.keys() == {_BYTES}
    return _converted(value[_BYTES], bytes) if is_bytes else value


def _converted(value: object, kind: type[Converted]) -> Converted:
    try:
        return msgspec.convert(value, kind, strict=False)
    except msgspec.ValidationError as error:
        raise NodeError(f"The request's options are not valid: {error}", type="TypeError") from None
