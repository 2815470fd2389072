"""URLs, read by the WHATWG rules as in browsers and Node."""

from dataclasses import dataclass
from urllib.parse import unquote

from taskcell_engine.errors import NodeError

_DEFAULT_PORTS = {"http:": 80, "https:": 443}


@dataclass(frozen=True, slots=True)
class Url:
    """Every part is in its canonical, encoded form: the host `0x7f.1` has become `127.0.0.1`."""

    # The only part that errors show, because the rest may hold a key.
    origin: str
    # Without the brackets of an IPv6 address.
    host: str
    port: int
    path: str
    query: str
    # `user:password`, decoded.
    login: str | None

    @staticmethod
    def parse(text: object, base: "Url | None" = None) -> "Url":
        import ada_url

        if not isinstance(text, str) or not text.strip():
            raise NodeError("The URL is empty or is not text")
        try:
            parsed = ada_url.URL(text.strip(), base.address if base else None)
            default_port = _DEFAULT_PORTS[parsed.protocol]
        except (ValueError, KeyError):
            raise NodeError(
                "Invalid URL: it must start with http:// or https://, followed by a valid host"
            ) from None
        if ".." in parsed.hostname:
            # aiohttp would trim `127.0.0.1..`, which is a name here, and take it for an address.
            raise NodeError("Invalid URL: its host has two dots in a row")
        user, password = parsed.username, parsed.password
        return Url(
            origin=parsed.origin,
            host=parsed.hostname.strip("[]"),
            port=int(parsed.port or default_port),
            path=parsed.pathname,
            query=parsed.search[1:],
            login=unquote(f"{user}:{password}") if user or password else None,
        )

    @property
    def address(self) -> str:
        """The URL without its login."""
        return f"{self.origin}{self.path}{'?' if self.query else ''}{self.query}"


def host_matches(host: str, pattern: str) -> bool:
    """Whether a host is the one named, or lies below the domain in `*.example.com`."""
    host, pattern = host.removesuffix("."), pattern.removesuffix(".")
    return host.endswith(pattern[1:]) if pattern.startswith("*.") else host == pattern
