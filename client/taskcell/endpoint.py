"""Where a broker is, and how to prove ourselves to it."""

import ipaddress
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

from taskcell.errors import InvalidInput, Unauthorized

_UNIX_SCHEMES = ("unix:", "unix-abstract:")
_TOKEN = re.compile(r"[!-~]+")


@dataclass(frozen=True, kw_only=True)
class Tls:
    """PEM files: the authority that signed the broker's certificate, and our own if it asks."""

    ca: str | Path | None = None
    cert: str | Path | None = None
    key: str | Path | None = None

    @classmethod
    def from_environment(cls) -> Self | None:
        ca, cert, key = (os.environ.get(f"TASKCELL_TLS_{name}") for name in ("CA", "CERT", "KEY"))
        return cls(ca=ca, cert=cert, key=key) if ca or cert or key else None

    def read(self) -> tuple[bytes | None, bytes | None, bytes | None]:
        """The authority, key and certificate. gRPC would not say which is at fault, or why."""
        import ssl

        if bool(self.cert) != bool(self.key):
            raise InvalidInput("a TLS certificate and its key must be given together")
        try:
            ca, key, cert = (
                Path(path).read_bytes() if path else None for path in (self.ca, self.key, self.cert)
            )
        except OSError as error:
            raise InvalidInput(f"cannot read {error.filename}: {error.strerror}") from None
        checker = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        try:
            for path in filter(None, (self.ca, self.cert)):
                problem = f"{path} holds no certificate in PEM form"
                checker.load_verify_locations(path)
            if self.cert:
                problem = f"{self.key} is not the key of {self.cert}, in PEM and with no password"
                checker.load_cert_chain(self.cert, self.key, password="")
        except OSError:
            raise InvalidInput(problem) from None
        return ca, key, cert


@dataclass(frozen=True)
class Endpoint:
    target: str
    token: str = field(repr=False)
    tls: Tls | None = None
    is_local: bool = True

    @classmethod
    def resolve(
        cls, address: str, token: str | None, tls: Tls | None, *, for_runner: bool = False
    ) -> Self:
        """Fill in what the caller left out. A token leaves this machine in clear only if told."""
        address, token = address.strip(), token or os.environ.get("TASKCELL_TOKEN")
        if address.startswith(_UNIX_SCHEMES):
            return cls(address, _checked(token, address))
        scheme, _, target = address.rstrip("/").rpartition("://")
        if scheme not in ("", "http", "https"):
            raise InvalidInput(f"{address}: an address starts with http://, https:// or neither")
        host, port = split_address(target)
        is_local = is_loopback(host)
        tls = None if scheme == "http" else tls or Tls.from_environment()
        if scheme == "https" or not (scheme or is_local):
            tls = tls or Tls()
        if not token and is_local:
            token = _local_token(port, for_runner)
        # With its scheme spelled out, a host named "unix" or "dns" is still a host.
        return cls(f"dns:///{target}", _checked(token, address), tls, is_local)


def split_address(address: str) -> tuple[str, int]:
    try:
        parts = urlsplit(f"//{address}")
        is_bare = parts.netloc == address and parts.username is None
        if is_bare and parts.hostname and parts.port is not None:
            return parts.hostname, parts.port
    except ValueError:
        pass
    raise InvalidInput(f"{address!r} is not an address; write HOST:PORT, as in 127.0.0.1:7411")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _local_token(port: int, for_runner: bool) -> str | None:
    from taskcell.home import local_token_file

    try:
        return local_token_file(port, for_runner=for_runner).read_text()
    except OSError:
        return None


def _checked(token: str | None, address: str) -> str:
    if not token:
        raise Unauthorized(
            f"no token for the broker at {address}: set TASKCELL_TOKEN, or check that it is running"
        )
    if not _TOKEN.fullmatch(token := token.strip()):
        raise Unauthorized("the token holds a space or a character that no token has")
    if token.startswith("sha256:"):
        raise Unauthorized("that is a token's hash, which is for the tenants file; give the token")
    return token
