"""Sends requests under the operator's rules, following redirects one checked step at a time."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

from taskcell_engine.http.addresses import AddressRules
from taskcell_engine.http.request import MAX_REDIRECTS, Request
from taskcell_engine.http.response import RequestError, Response

if TYPE_CHECKING:
    from taskcell_engine.http.transport import Transport

MAX_RESPONSE_BYTES = 128 * 2**20


class Network:
    """The engine's way out. Give one to `Services(extras=...)` to allow non-public hosts."""

    def __init__(
        self, allow_hosts: Iterable[str] = (), max_response_bytes: int = MAX_RESPONSE_BYTES
    ) -> None:
        self.rules = AddressRules(allow_hosts)
        self.max_response_bytes = max_response_bytes
        self._transport: Transport | None = None

    async def send(self, request: Request) -> Response:
        """The final response, whatever its status."""
        transport = self._open()
        limit = min(request.redirects, MAX_REDIRECTS)
        for _ in range(limit + 1):
            response = await transport.exchange(request)
            location = response.header("location")
            if not (limit and location and 300 <= response.status < 400):
                return replace(response, url=request.auth.removed_from(response.url))
            request = request.after_redirect(response.status, location)
        code = "ERR_FR_TOO_MANY_REDIRECTS"
        problem = f"The request was redirected more than {limit} time(s)"
        raise RequestError(problem, code, name=f"Error [{code}]")

    async def aclose(self) -> None:
        if self._transport is not None:
            await self._transport.close()
            self._transport = None

    def _open(self) -> "Transport":
        if self._transport is None:
            # Importing aiohttp takes longer than running most workflows that make no request.
            from taskcell_engine.http.transport import Transport

            self._transport = Transport(self.rules, self.max_response_bytes)
        return self._transport
