"""Dials n8n, and dials again for as long as it takes whenever the connection is lost."""

import asyncio
import contextlib
import logging
import random
import socket
from http import HTTPStatus
from typing import Literal, TypeAlias

import aiohttp
import msgspec

from taskcell import TaskcellError, Unauthorized
from taskcell_engine.n8n_runner.session import Perform, Session
from taskcell_engine.n8n_runner.settings import Settings

log = logging.getLogger("taskcell.n8n")

_Socket: TypeAlias = "aiohttp.ClientWebSocketResponse[Literal[False]]"

# n8n allows five attempts a second.
_FIRST_PAUSE_SECONDS = 0.25
_LONGEST_PAUSE_SECONDS = 2
_DIAL_TIMEOUT = aiohttp.ClientTimeout(total=60, sock_connect=10)
_FAREWELL_SECONDS = 2
_KEEPALIVE = {"TCP_KEEPIDLE": 30, "TCP_KEEPINTVL": 10, "TCP_KEEPCNT": 3}


class _Grant(msgspec.Struct):
    token: str


class _GrantReply(msgspec.Struct):
    data: _Grant


class Connection:
    def __init__(self, settings: Settings, perform: Perform) -> None:
        self._settings, self._perform = settings, perform
        self._session: Session | None = None
        self._is_draining = False

    async def serve(self) -> None:
        """Runs until it is cancelled, or until n8n can no longer be expected to let us in."""
        pause, reported = _FIRST_PAUSE_SECONDS, ""
        async with aiohttp.ClientSession(timeout=_DIAL_TIMEOUT) as http:
            while not self._is_draining:
                try:
                    websocket = await self._dial(http)
                except (aiohttp.ClientError, TimeoutError, msgspec.DecodeError) as error:
                    if (reason := _describe(error)) != reported:
                        log.warning("waiting for n8n", extra={"reason": reason})
                    pause, reported = min(pause * 2, _LONGEST_PAUSE_SECONDS), reason
                else:
                    await self._converse(websocket)
                    log.warning("disconnected", extra={"code": websocket.close_code})
                    if not (self._settings.auth_token or self._is_draining):
                        raise TaskcellError(
                            "n8n hung up, and a grant works only once: set N8N_RUNNERS_AUTH_TOKEN"
                        )
                    pause, reported = _FIRST_PAUSE_SECONDS, ""
                await asyncio.sleep(pause * random.uniform(1, 1.25))

    async def drain(self) -> None:
        """Take no more tasks, and wait for those that are running."""
        self._is_draining = True
        if self._session:
            await self._session.drain()

    async def _dial(self, http: aiohttp.ClientSession) -> _Socket:
        settings = self._settings
        grant = await self._new_grant(http) if settings.auth_token else settings.grant
        try:
            websocket = await http.ws_connect(
                (settings.url / "_ws").with_query(id=settings.runner_id),
                headers={"Authorization": f"Bearer {grant}"},
                # A message over a limit would end the connection. The broker refuses just its task.
                max_msg_size=0,
                decode_text=False,
            )
        except aiohttp.WSServerHandshakeError as error:
            if error.status == HTTPStatus.FORBIDDEN and not settings.auth_token:
                raise Unauthorized("n8n refused N8N_RUNNERS_GRANT_TOKEN") from None
            raise
        _notice_a_dead_host(websocket)
        return websocket

    async def _new_grant(self, http: aiohttp.ClientSession) -> str:
        url, secret = self._settings.url / "auth", {"token": self._settings.auth_token}
        async with http.post(url, json=secret, allow_redirects=False) as response:
            if response.status == HTTPStatus.FORBIDDEN:
                raise Unauthorized("n8n refused N8N_RUNNERS_AUTH_TOKEN: give both the same value")
            response.raise_for_status()
            return msgspec.json.decode(await response.read(), type=_GrantReply).data.token

    async def _converse(self, websocket: _Socket) -> None:
        # Slots, and the limits on each task's logs and calls, bound what can wait here.
        outbox: asyncio.Queue[bytes | None] = asyncio.Queue()
        session = self._session = Session(self._settings, self._perform, outbox.put_nowait)
        writer = asyncio.create_task(_write(websocket, outbox))
        try:
            async for message in websocket:
                if message.type is aiohttp.WSMsgType.TEXT:
                    session.receive(message.data)
        finally:
            self._session = None
            await session.close()
            outbox.put_nowait(None)
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(writer, _FAREWELL_SECONDS)


async def _write(websocket: _Socket, outbox: asyncio.Queue[bytes | None]) -> None:
    with contextlib.suppress(ConnectionError):
        while (message := await outbox.get()) is not None:
            await websocket.send_frame(message, aiohttp.WSMsgType.TEXT)
    await websocket.close()


def _notice_a_dead_host(websocket: _Socket) -> None:
    """A busy n8n leaves pings unanswered for a long while, but its kernel answers these."""
    if connection := websocket.get_extra_info("socket"):
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        for name, value in _KEEPALIVE.items():
            if hasattr(socket, name):
                connection.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)


def _describe(error: Exception) -> str:
    """Never its repr, which holds the request's headers."""
    if isinstance(error, aiohttp.ClientResponseError):
        return f"{error.request_info.url.path} answered with status {error.status}"
    if isinstance(error, msgspec.DecodeError):
        return "the answer holds no grant; is this the port of n8n's task broker?"
    return str(error) or "no answer in time"
