"""Who may call an endpoint: by address, by credential, and from which web pages."""

import binascii
import hashlib
import hmac
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

from aiohttp import web

from taskcell_engine.errors import NodeError
from taskcell_engine.http import Credentials
from taskcell_engine.server.refusal import Refusal
from taskcell_engine.workflow import Node

Networks = Sequence[IPv4Network | IPv6Network]

_CHALLENGE = {"www-authenticate": 'Basic realm="Webhook"'}
# Browsers all say `Mozilla/`. So do many crawlers and link previews, which also name themselves.
_BOT = re.compile(
    r"^(?!mozilla/)|(?<!cu)bot|crawl|spider|slurp|preview|headless|facebookexternalhit|https?:",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Secret:
    """What a caller must show. Digests are compared, so that not even its length shows in time."""

    header: str
    digest: bytes = field(repr=False)
    is_basic: bool = False

    @staticmethod
    def of(node: Node, kind: str, credentials: Credentials) -> "Secret | None":
        if kind == "basicAuth":
            credential = credentials.find(node, "httpBasicAuth")
            login = f"{credential.required('user')}:{credential.required('password')}"
            return Secret("authorization", _digest(login.encode()), is_basic=True)
        if kind == "headerAuth":
            credential = credentials.find(node, "httpHeaderAuth")
            name, value = credential.required("name"), credential.required("value")
            return Secret(name.strip().lower(), _digest(value.strip().encode()))
        return None

    def check(self, request: web.BaseRequest) -> None:
        shown = request.headers.get(self.header, "").encode(errors="surrogateescape")
        if hmac.compare_digest(_digest(_login(shown) if self.is_basic else shown), self.digest):
            return
        if self.is_basic:
            raise Refusal(401, "The user name or password is missing or wrong", _CHALLENGE)
        raise Refusal(403, "The authentication header is missing or wrong")


@dataclass(frozen=True)
class Access:
    secret: Secret | None
    # Either is empty if all are allowed.
    networks: Networks
    origins: Sequence[str]
    refuses_bots: bool

    def check(self, request: web.BaseRequest, proxies: Networks) -> None:
        if self.networks and not _is_within(_caller(request, proxies), self.networks):
            raise Refusal(403, "Your address may not call this webhook")
        agent = request.headers.get("user-agent")
        if self.refuses_bots and agent and _BOT.search(agent):
            raise Refusal(403, "This webhook ignores bots")
        if self.secret:
            self.secret.check(request)

    def cors_headers(self, request: web.BaseRequest, methods: Sequence[str]) -> dict[str, str]:
        if not (origin := request.headers.get("origin")) or not origin.isascii():
            return {}
        allowed = origin if not self.origins or origin in self.origins else self.origins[0]
        headers = {
            "access-control-allow-methods": ", ".join(["OPTIONS", *methods]),
            "access-control-allow-origin": allowed,
            "vary": "Origin",
        }
        if request.method == "OPTIONS":
            headers["access-control-max-age"] = "300"
            if (wanted := request.headers.get("access-control-request-headers", "")).isascii():
                headers["access-control-allow-headers"] = wanted
        return headers


def networks_in(entries: Sequence[str]) -> Networks:
    try:
        return [ip_network(entry, strict=False) for entry in entries]
    except ValueError as error:
        raise NodeError(str(error)) from None


def _digest(secret: bytes) -> bytes:
    return hashlib.sha256(secret).digest()


def _login(authorization: bytes) -> bytes:
    scheme, _, encoded = authorization.partition(b" ")
    with suppress(binascii.Error):
        return binascii.a2b_base64(encoded) if scheme.lower() == b"basic" else b""
    return b""


def _caller(request: web.BaseRequest, proxies: Networks) -> IPv4Address | IPv6Address | None:
    """The nearest address that is not a trusted proxy's. Any before it could be made up."""
    forwarded = ",".join(request.headers.getall("x-forwarded-for", ())).split(",")
    address = _address(request.remote or "")
    while forwarded and forwarded[-1] and _is_within(address, proxies):
        address = _address(forwarded.pop().strip())
    return address


def _address(text: str) -> IPv4Address | IPv6Address | None:
    try:
        address = ip_address(text)
    except ValueError:
        return None
    return (address.ipv4_mapped if isinstance(address, IPv6Address) else None) or address


def _is_within(address: IPv4Address | IPv6Address | None, networks: Networks) -> bool:
    return address is not None and any(address in network for network in networks)
