"""One request and its response, over a connection to an address that the rules permit.

aiohttp connects either to an address that is spelled out in the URL, which `exchange` judges, or
to those that the resolver returns, which it has judged. There is no second look-up, and no proxy.
"""

import asyncio
import errno
import os
import socket
import ssl
from ipaddress import ip_address

import aiohttp
from aiohttp.abc import ResolveResult
from yarl import URL

from taskcell_engine.http.addresses import AddressRules, literal_address
from taskcell_engine.http.request import Encoded, Request
from taskcell_engine.http.response import Headers, RequestError, Response

# A request's timeout covers the wait for its headers and each pause in its body. This ends a body
# that trickles for ever.
MAX_BODY_SECONDS = 3600
MAX_HEADER_BYTES = 64 * 1024
# Shorter than servers keep an idle connection, so that a POST is not sent down a closing one.
KEEP_ALIVE_SECONDS = 1

_REFUSED = "ERR_ADDRESS_NOT_ALLOWED"
# Of these, a repeat is dropped. Any other is joined to the first with a comma.
_SINGLE_HEADERS = frozenset(
    {"age", "content-length", "content-type", "etag", "expires", "last-modified"}
    | {"location", "retry-after", "server"}
)


class GuardedResolver(aiohttp.ThreadedResolver):
    """Gives only those addresses of a name that the rules permit."""

    def __init__(self, rules: AddressRules) -> None:
        super().__init__()
        self._rules = rules

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        found = await super().resolve(host, port, family)
        refusals = [self._rules.refusal(host, port, ip_address(each["host"])) for each in found]
        if permitted := [each for each, why in zip(found, refusals, strict=True) if why is None]:
            return permitted
        raise RequestError(next(filter(None, refusals), f"{host} has no address"), _REFUSED)


class Transport:
    def __init__(self, rules: AddressRules, max_bytes: int) -> None:
        self._rules = rules
        self._max_bytes = max_bytes
        self._session = aiohttp.ClientSession(
            # Callers bound their own requests: time in a queue here would count as a timeout.
            connector=aiohttp.TCPConnector(
                resolver=GuardedResolver(rules), limit=0, keepalive_timeout=KEEP_ALIVE_SECONDS
            ),
            # Workflows share this session, and must not share cookies.
            cookie_jar=aiohttp.DummyCookieJar(),
            # Neither proxies nor .netrc.
            trust_env=False,
            skip_auto_headers=["Content-Type"],
            max_field_size=MAX_HEADER_BYTES,
        )

    async def close(self) -> None:
        await self._session.close()

    async def exchange(self, request: Request) -> Response:
        encoded, url = request.encode(), request.url
        address = literal_address(url.host)
        if address is not None and (refusal := self._rules.refusal(url.host, url.port, address)):
            raise RequestError(refusal, _REFUSED)
        try:
            return await self._exchange(encoded, request)
        except (aiohttp.ClientError, OSError, UnicodeError) as error:
            failure = _failure(error, request)
        # Raised out here to leave aiohttp's error behind: it holds the URL and the headers.
        raise failure

    async def _exchange(self, encoded: Encoded, request: Request) -> Response:
        seconds = request.timeout_ms / 1000
        async with asyncio.timeout(seconds):
            answer = await self._session.request(
                encoded.method,
                URL(encoded.url.address, encoded=True),
                headers=encoded.headers,
                data=encoded.body,
                ssl=request.verify_certificate,
                allow_redirects=False,
                timeout=aiohttp.ClientTimeout(total=seconds + MAX_BODY_SECONDS, sock_read=seconds),
            )
        async with answer:
            content = await self._read(answer, request)
        return Response(
            encoded.url,
            answer.status,
            # aiohttp reads it as UTF-8. Like the headers, it is Latin-1 to Node.
            (answer.reason or "").encode(errors="surrogateescape").decode("latin-1"),
            _headers(answer),
            content,
            answer.charset,
        )

    async def _read(self, answer: aiohttp.ClientResponse, request: Request) -> bytes:
        chunks, size = [], 0
        # aiohttp decompresses a bounded amount at a time, as it is read.
        async for chunk in answer.content.iter_any():
            if (size := size + len(chunk)) > self._max_bytes:
                raise RequestError(
                    f"The response from {request.url.origin} is larger than the limit "
                    f"of {self._max_bytes:,} bytes",
                    "ERR_RESPONSE_TOO_LARGE",
                )
            chunks.append(chunk)
        return b"".join(chunks)


def _headers(answer: aiohttp.ClientResponse) -> Headers:
    values: dict[str, list[str]] = {}
    for name, value in answer.raw_headers:
        values.setdefault(name.decode("latin-1").lower(), []).append(value.decode("latin-1"))
    # This describes the body as it travelled, not as it is now.
    if values.get("content-encoding", [""])[0].lower() in ("gzip", "deflate", "br", "zstd"):
        del values["content-encoding"]
    return {name: _joined(name, repeats) for name, repeats in values.items()}


def _joined(name: str, values: list[str]) -> str | list[str]:
    if name == "set-cookie":
        return values
    return values[0] if name in _SINGLE_HEADERS else ", ".join(values)


def _failure(error: Exception, request: Request) -> RequestError:
    origin = request.url.origin
    match error:
        case TimeoutError():
            problem = f"{origin} did not answer within the timeout of {request.timeout_ms:,} ms"
            return RequestError(problem, "ECONNABORTED", name="AxiosError")
        case aiohttp.ClientConnectorDNSError() | UnicodeError():
            problem, code = "its name cannot be resolved", "ENOTFOUND"
        case aiohttp.ClientConnectorCertificateError(
            certificate_error=ssl.SSLCertVerificationError(verify_message=why)
        ):
            problem, code = f"its certificate is not trusted: {why}", "ERR_TLS_CERT"
        case aiohttp.ClientSSLError():
            problem, code = "the TLS handshake failed", "EPROTO"
        case OSError(errno=int(number)) if number in errno.errorcode:
            problem, code = os.strerror(number).lower(), errno.errorcode[number]
        case aiohttp.ClientResponseError() | aiohttp.ClientPayloadError():
            problem, code = "its response is malformed or cut short", "ERR_BAD_RESPONSE"
        case _:
            problem, code = "the connection failed or was closed", "ECONNRESET"
    return RequestError(f"The request to {origin} failed: {problem} ({code})", code)
