"""What a credential adds to a request, where it may go, and how it is kept out of sight."""

import base64
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from urllib.parse import unquote_plus

from taskcell_engine import js_json
from taskcell_engine.expressions import js
from taskcell_engine.header_syntax import TOKEN
from taskcell_engine.http.credentials import Credential
from taskcell_engine.http.encoding import encode_query
from taskcell_engine.http.spellings import spellings
from taskcell_engine.http.urls import Url, host_matches
from taskcell_engine.items import JsonObject

HIDDEN = "[hidden]"


@dataclass(frozen=True, repr=False)
class Auth:
    """Kept beside a request, and joined with it only on the way to the credential's origin."""

    headers: JsonObject = field(default_factory=dict)
    query: JsonObject = field(default_factory=dict)
    body: JsonObject = field(default_factory=dict)
    # Secrets that the fields above hold only in an encoded form.
    passwords: tuple[str, ...] = ()
    credential: Credential | None = None

    @staticmethod
    def of(credential: Credential) -> "Auth":
        auth = replace(KINDS[credential.type](credential), credential=credential)
        check_header_names(auth.headers, credential)
        return auth

    def check_domain(self, url: Url) -> None:
        """Raise unless the credential's own restriction lets a request of its go there."""
        if self.credential is None:
            return
        mode = self.credential.text("allowedHttpRequestDomains")
        if mode in ("", "all"):
            return
        if mode != "domains":
            raise self.credential.error("is set not to be used in HTTP requests")
        domains = self.credential.required("allowedDomains")
        patterns = domains.lower().split(",")
        if not any(host_matches(url.host, pattern.strip().strip("[]")) for pattern in patterns):
            raise self.credential.error(f"may be used only with {domains}, not with {url.host}")

    def removed_from(self, url: Url) -> Url:
        """The URL without this credential's query, which servers copy into their links."""
        if not self.query:
            return url
        own = [unquote_plus(pair) for pair in encode_query(self.query).split("&")]
        pairs = url.query.split("&")
        kept = [pair for pair in pairs if not any(each in unquote_plus(pair) for each in own)]
        return replace(url, query="&".join(kept))

    def hide(self, text: str) -> str:
        """Blank out the secrets in a server's text, for use in an error."""
        return self._secrets.sub(HIDDEN, text) if self._secrets else text

    @cached_property
    def _secrets(self) -> re.Pattern[str] | None:
        values = [*self.passwords, *_leaves([self.headers, self.query, self.body])]
        # A server may quote the token of `Bearer TOKEN` alone.
        secrets = {part for value in values for part in (value, *value.split()[-1:]) if part}
        longest_first = sorted(secrets, key=len, reverse=True)
        patterns = [pattern for secret in longest_first for pattern in spellings(secret)]
        return re.compile("|".join(patterns)) if patterns else None


def check_header_names(headers: JsonObject, credential: Credential) -> None:
    if not all(TOKEN.fullmatch(name.strip()) for name in headers):
        # Not quoted: it is often the secret, typed into the wrong field.
        raise credential.error("has a header whose name is not valid")


def basic_header(login: str) -> str:
    return "Basic " + base64.b64encode(login.encode()).decode()


def _leaves(value: js.Value) -> Iterator[str]:
    if isinstance(value, dict | list):
        for child in value.values() if isinstance(value, dict) else value:
            yield from _leaves(child)
    elif value is not None and not isinstance(value, bool):
        yield js.to_string(value)


def _basic(credential: Credential) -> Auth:
    user, password = credential.text("user"), credential.text("password")
    # Some services take a key as the user's name, with no password.
    return Auth(
        {"Authorization": basic_header(f"{user}:{password}")}, passwords=(password or user,)
    )


def _bearer(credential: Credential) -> Auth:
    return Auth({"Authorization": f"Bearer {credential.required('token')}"})


def _header(credential: Credential) -> Auth:
    return Auth({credential.required("name"): credential.text("value")})


def _query(credential: Credential) -> Auth:
    return Auth(query={credential.required("name"): credential.text("value")})


def _custom(credential: Credential) -> Auth:
    try:
        parts = js_json.parse(credential.text("json") or "{}")
    except ValueError:
        raise credential.error("does not hold valid JSON") from None
    if isinstance(parts, dict) and all(
        key in ("headers", "qs", "body") and isinstance(part, dict) for key, part in parts.items()
    ):
        return Auth(parts.get("headers", {}), parts.get("qs", {}), parts.get("body", {}))
    raise credential.error("may hold only the objects 'headers', 'qs' and 'body'")


KINDS: dict[str, Callable[[Credential], Auth]] = {
    "httpBasicAuth": _basic,
    "httpBearerAuth": _bearer,
    "httpHeaderAuth": _header,
    "httpQueryAuth": _query,
    "httpCustomAuth": _custom,
}
