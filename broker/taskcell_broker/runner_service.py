"""RunnerService, as runner.proto describes it."""

import logging
from collections.abc import AsyncIterator

import anyio
import grpc

from taskcell.payload import Payload
from taskcell.transport import SILENCE_SECONDS, Outbox
from taskcell.v1.runner_pb2 import ConnectRequest, ConnectResponse, Order, RunnerEvent
from taskcell_broker import calls
from taskcell_broker.broker import Broker
from taskcell_broker.calls import Context
from taskcell_broker.gate import Gate

log = logging.getLogger("taskcell.broker")

NAME = "taskcell.v1.RunnerService"


class RunnerService:
    def __init__(self, broker: Broker, gate: Gate) -> None:
        self._broker, self._gate = broker, gate
        self._outboxes: set[Outbox] = set()

    def handlers(self) -> grpc.GenericRpcHandler:
        connect: grpc.RpcMethodHandler[ConnectRequest, bytes]
        connect = grpc.stream_stream_rpc_method_handler(self._connect, ConnectRequest.FromString)
        return grpc.method_handlers_generic_handler(NAME, {"Connect": connect})

    def end_links(self) -> None:
        for outbox in self._outboxes:
            outbox.close()

    async def _connect(self, requests: AsyncIterator[ConnectRequest], context: Context) -> None:
        outbox = Outbox()

        async def write() -> None:
            async for batch in outbox.batches(with_heartbeats=True):
                await calls.write(context, batch)
            both.cancel_scope.cancel()

        self._outboxes.add(outbox)
        try:
            async with self._gate.entered(context), anyio.create_task_group() as both:
                both.start_soon(write)
                await self._serve(_events(requests), outbox)
                both.cancel_scope.cancel()
        finally:
            self._outboxes.remove(outbox)

    async def _serve(self, events: AsyncIterator[RunnerEvent], outbox: Outbox) -> None:
        first = await anext(events, None)
        if not (first and first.hello.slots):
            log.warning("runner did not say hello")
            return

        def send(order: Order, items: Payload = ()) -> None:
            response = ConnectResponse()
            response.orders.add().CopyFrom(order)
            if items:
                response.orders[0].assign.task.items = b"".join(items)
            outbox.put(response)

        worker = self._broker.attach(first.hello, send)
        try:
            outbox.put(ConnectResponse())  # tells the runner at once that it was accepted
            self._broker.dispatch()
            async for event in events:
                if output := event.finished.result.output:
                    event.finished.result.ClearField("output")
                self._broker.hear(worker, event, [output])
        finally:
            self._broker.detach(worker)


async def _events(requests: AsyncIterator[ConnectRequest]) -> AsyncIterator[RunnerEvent]:
    """Ends when the runner hangs up or falls silent."""
    while True:
        request = None
        with anyio.move_on_after(SILENCE_SECONDS):
            request = await anext(requests, None)
        if request is None:
            return
        for event in request.events:
            yield event
