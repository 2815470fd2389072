"""Receives bodies, within limits on each and on all that are held at once."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiohttp import web
from aiohttp.http import HttpProcessingError

from taskcell_engine.server.refusal import Refusal, try_later

BODY_SECONDS = 120
# As many bodies of the greatest size may be in memory.
LARGEST_BODIES = 16


class Intake:
    def __init__(self, max_bytes: int) -> None:
        self._max_bytes = max_bytes
        self._room = max_bytes * LARGEST_BODIES

    @asynccontextmanager
    async def body(self, request: web.BaseRequest) -> AsyncIterator[bytes]:
        """The decompressed body, which takes up room until the block ends."""
        self._check_size(request.content_length or 0)
        chunks: list[bytes] = []
        try:
            if request.body_exists:
                await self._receive(request, chunks)
            chunks = [b"".join(chunks)]
            yield chunks[0]
        finally:
            self._room += sum(map(len, chunks))

    async def _receive(self, request: web.BaseRequest, chunks: list[bytes]) -> None:
        if request.headers.get("expect", "").lower() == "100-continue" and request.transport:
            request.transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        size = 0
        try:
            async with asyncio.timeout(BODY_SECONDS):
                # aiohttp decompresses a bounded amount at a time, as it is read.
                while chunk := await request.content.readany():
                    self._check_size(size := size + len(chunk))
                    if len(chunk) > self._room:
                        raise try_later("The server holds too many large requests")
                    self._room -= len(chunk)
                    chunks.append(chunk)
        except TimeoutError:
            raise Refusal(408, f"The body did not arrive within {BODY_SECONDS} s") from None
        except (web.RequestPayloadError, HttpProcessingError, ConnectionError):
            raise Refusal(400, "The body is cut short, or not encoded as it says") from None

    def _check_size(self, size: int) -> None:
        if size > self._max_bytes:
            raise Refusal(413, f"The body is larger than the limit of {self._max_bytes:,} bytes")
