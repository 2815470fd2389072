"""Keeps a runner connected to a broker on another host."""

import asyncio
import logging
import random
from collections.abc import Callable

import anyio
import grpc

from taskcell import BrokerUnavailable, Refused
from taskcell.endpoint import Endpoint
from taskcell.payload import Payload
from taskcell.transport import SILENCE_SECONDS, Outbox, authorization, error_of, open_channel
from taskcell.v1.runner_pb2 import ConnectRequest, ConnectResponse, Draining, RunnerEvent
from taskcell_runner.runner import Runner

log = logging.getLogger("taskcell.runner")

_METHOD = "/taskcell.v1.RunnerService/Connect"
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.1, 10


class Link:
    """`locate` is asked before each attempt, as a local broker has a new token at each start."""

    def __init__(self, runner: Runner, locate: Callable[[], Endpoint]) -> None:
        self._runner, self._locate = runner, locate
        self._outbox: Outbox | None = None
        self._draining = asyncio.Event()
        self._has_connected = False
        self._pause = _FIRST_PAUSE_SECONDS

    def drain(self) -> None:
        """Have `serve` return once the broker has all of our results."""
        self._draining.set()
        self._report(RunnerEvent(draining=Draining()))

    async def serve(self) -> None:
        """Raises `Refused` for a token or setting that has never worked; all else is retried."""
        while not self._draining.is_set():
            try:
                await self._serve_once(self._locate())
            except (BrokerUnavailable, Refused) as error:
                if isinstance(error, Refused) and not self._has_connected:
                    raise
                log.warning("not connected", extra={"reason": str(error)})
            # The broker has given our tasks to others, and will not take their results.
            await self._runner.cancel_all()
            with anyio.move_on_after(self._pause * random.uniform(0.5, 1)):
                await self._draining.wait()
            self._pause = min(2 * self._pause, _LONGEST_PAUSE_SECONDS)

    async def _serve_once(self, endpoint: Endpoint) -> None:
        self._outbox = outbox = Outbox()
        self._report(RunnerEvent(hello=self._runner.hello))
        stream: grpc.aio.StreamStreamMultiCallable[bytes, ConnectResponse]
        try:
            async with open_channel(endpoint) as channel:
                stream = channel.stream_stream(_METHOD, None, ConnectResponse.FromString)
                call = stream(
                    outbox.batches(with_heartbeats=True), metadata=authorization(endpoint)
                )
                await self._obey(call)
        except grpc.aio.AioRpcError as failure:
            raise error_of(failure, endpoint) from None
        except TimeoutError:
            raise BrokerUnavailable(f"the broker was silent for {SILENCE_SECONDS} s") from None
        finally:
            outbox.close()
            self._outbox = None

    async def _obey(self, call: "grpc.aio.StreamStreamCall[bytes, ConnectResponse]") -> None:
        is_first = True
        while True:
            async with asyncio.timeout(SILENCE_SECONDS):
                response = await call.read()
            if not isinstance(response, ConnectResponse):
                raise BrokerUnavailable("the broker hung up")
            if is_first:
                log.info("connected")
                is_first, self._has_connected, self._pause = False, True, _FIRST_PAUSE_SECONDS
            for order in response.orders:
                if order.HasField("drained"):
                    return
                self._runner.obey(self._report, order, [order.assign.task.items])

    def _report(self, event: RunnerEvent, output: Payload = ()) -> None:
        if self._outbox:
            request = ConnectRequest()
            request.events.add().CopyFrom(event)
            if output:
                request.events[0].finished.result.output = b"".join(output)
            self._outbox.put(request)
