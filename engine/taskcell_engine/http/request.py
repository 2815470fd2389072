"""A request, and what is left of it after a redirect. Nothing here touches the network."""

import re
from dataclasses import dataclass, field, replace

from taskcell_engine.errors import NodeError
from taskcell_engine.expressions import js
from taskcell_engine.http.auth import Auth, basic_header
from taskcell_engine.http.encoding import (
    checked_token,
    content_type_of,
    encode_body,
    encode_headers,
    encode_query,
    merge_headers,
)
from taskcell_engine.http.urls import Url
from taskcell_engine.items import JsonObject

DEFAULT_TIMEOUT_MS = 300_000
DEFAULT_REDIRECTS = 21
MAX_REDIRECTS = 100

# Keys that were typed into a workflow deserve the same care as those in a credential.
_SECRET_NAME = re.compile("auth|cookie|token|secret|password|api.?key|[-_]key$", re.IGNORECASE)


@dataclass(frozen=True, repr=False)
class Encoded:
    """A request as it goes out, credential included."""

    method: str
    url: Url
    headers: dict[str, str]
    body: bytes | None


@dataclass(frozen=True)
class Request:
    method: str
    url: Url
    # Added to the URL's own.
    query: JsonObject = field(default_factory=dict)
    arrays: str = "indices"
    headers: JsonObject = field(default_factory=dict)
    # Bytes, text, or JSON that is written as the Content-Type header asks. A tuple holds the
    # names and values of a multipart body, in which names may repeat. None is no body.
    body: js.Value = None
    timeout_ms: float = DEFAULT_TIMEOUT_MS
    # With 0, a redirect is the response.
    redirects: int = DEFAULT_REDIRECTS
    verify_certificate: bool = True
    auth: Auth = field(default_factory=Auth)
    # False once the request has left the origin for which `auth` was meant.
    at_home: bool = True
    # A redirect's own URL says what the query is.
    redirected: bool = False

    def moved_to(self, url: Url) -> "Request":
        """This request for a URL that a server chose. Secrets stay with their own origin."""
        if url.origin == self.url.origin:
            return replace(self, url=replace(url, login=url.login or self.url.login))
        headers = {name: value for name, value in self.headers.items() if name.lower() != "host"}
        return replace(
            self,
            url=self.auth.removed_from(url),
            query=_without_secrets(self.query),
            headers=_without_secrets(headers),
            at_home=False,
        )

    def after_redirect(self, status: int, location: str) -> "Request":
        moved = replace(self.moved_to(Url.parse(location, self.url)), redirected=True)
        if (status in (301, 302) and self.method == "POST") or (
            status == 303 and self.method != "HEAD"
        ):
            headers = {k: v for k, v in moved.headers.items() if k.lower()[:8] != "content-"}
            return replace(moved, method="GET", headers=headers, body=None)
        return moved

    def encode(self) -> Encoded:
        self.auth.check_domain(self.url)
        auth = self.auth if self.at_home else Auth()
        login = {"Authorization": basic_header(self.url.login)} if self.url.login else {}
        headers = merge_headers({"User-Agent": "taskcell"}, self.headers, login, auth.headers)
        content = None
        body_was_dropped = self.redirected and self.method == "GET" and self.body is None
        if not body_was_dropped and (body := with_fields(self.body, auth.body)) is not None:
            content, content_type = encode_body(body, content_type_of(headers))
            headers = merge_headers(headers, {"Content-Type": content_type})
        added = encode_query({} if self.redirected else self.query | auth.query, self.arrays)
        url = replace(self.url, query="&".join(filter(None, (self.url.query, added))))
        return Encoded(checked_token("method", self.method), url, encode_headers(headers), content)


def with_fields(body: js.Value, fields: JsonObject) -> js.Value:
    """A body with more fields, which take the place of any by the same name."""
    if not fields:
        return body
    if isinstance(body, tuple):
        return (*(pair for pair in body if pair[0] not in fields), *fields.items())
    if body is None or isinstance(body, dict):
        return (body or {}) | fields
    raise NodeError("Fields can be added only to a body that is a JSON object or a form")


def _without_secrets(fields: JsonObject) -> JsonObject:
    return {name: value for name, value in fields.items() if not _SECRET_NAME.search(name)}
