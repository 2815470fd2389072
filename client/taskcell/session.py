"""One Session stream, which carries any number of tasks at once."""

import asyncio
import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import grpc

from taskcell import messages
from taskcell.endpoint import Endpoint
from taskcell.errors import (
    BrokerUnavailable,
    InvalidInput,
    QuotaExceeded,
    TaskcellError,
    TryLater,
    Unauthorized,
)
from taskcell.functions import answer, answering_host_call
from taskcell.heap import give_back
from taskcell.options import HostFunctions, Options
from taskcell.payload import PART_BYTES, parts
from taskcell.result import Result
from taskcell.transport import (
    MAX_PAYLOAD_BYTES,
    Outbox,
    authorization,
    error_of,
    open_channel,
)
from taskcell.v1 import task_pb2 as pb
from taskcell.v1.broker_pb2 import Refused, SessionRequest, SessionResponse, TaskEvent

_METHOD = "/taskcell.v1.BrokerService/Session"
_HANG_UP_SECONDS = 1
_CLOSED = "the connection to the broker was closed"
_PROBE_SECONDS = 5
_STATUS_CODES = {code.value[0]: code for code in grpc.StatusCode}


@dataclass
class _Pending:
    outcome: asyncio.Future[Result]
    functions: HostFunctions
    on_log: Callable[[str], object] | None
    logs: list[str] = field(default_factory=list)
    answers: set[asyncio.Task[None]] = field(default_factory=set)


class Session:
    def __init__(self, endpoint: Endpoint) -> None:
        self.takes_tasks = True
        self._endpoint = endpoint
        self._channel = open_channel(endpoint)
        self._outbox = Outbox()
        self._pending: dict[int, _Pending] = {}
        self._output_parts: list[bytes] = []
        self._ids = itertools.count(1)
        self.receiver = asyncio.create_task(self._receive())
        """Lasts as long as the stream."""

    async def run(self, code: str, items: bytes, options: Options) -> Result:
        task_id, on_log = next(self._ids), options.get("on_log")
        self._submit(task_id, code, items, options)
        del items  # they are freed once they have been sent
        outcome = asyncio.get_running_loop().create_future()
        pending = self._pending[task_id] = _Pending(outcome, options.get("functions", {}), on_log)
        try:
            return await pending.outcome
        finally:
            for answering in pending.answers:
                answering.cancel()
            if self._pending.pop(task_id, None):
                request = SessionRequest()
                request.events.add().cancel.task_id = task_id
                self._outbox.put(request)
            if not (self.takes_tasks or self._pending):
                self._outbox.close()

    async def hang_up(self) -> None:
        """Let the broker end the stream: gRPC ends a cancelled one later, on a loop long closed."""
        self.takes_tasks = False
        for task_id in self._pending:
            self._fail(task_id, BrokerUnavailable(_CLOSED))
        if not self._pending:
            self._outbox.close()
        try:
            await asyncio.wait([self.receiver], timeout=_HANG_UP_SECONDS)
        finally:
            self.receiver.cancel()
        await asyncio.wait([self.receiver])

    def _submit(self, task_id: int, code: str, items: bytes, options: Options) -> None:
        leading = max(0, len(items) - PART_BYTES)
        submission = _submission(task_id, code, items[leading:], options)
        # gRPC would end the whole stream, and so every other task, over one message too large.
        if (size := leading + len(submission)) > MAX_PAYLOAD_BYTES:
            raise InvalidInput(f"the task is {size:,} bytes, over the {MAX_PAYLOAD_BYTES:,} limit")
        if leading:
            self._outbox.put_lazily(_item_parts(items, leading))
        self._outbox.put_encoded(submission)

    async def _receive(self) -> None:
        reason: TaskcellError = BrokerUnavailable(_CLOSED)
        stream: grpc.aio.StreamStreamMultiCallable[bytes, SessionResponse]
        stream = self._channel.stream_stream(_METHOD, None, SessionResponse.FromString)
        sender = None
        try:
            call = stream(metadata=authorization(self._endpoint))
            sender = asyncio.create_task(self._send(call))
            while self._handle_all(await call.read()):
                pass
        except grpc.aio.AioRpcError as failure:
            reason = error_of(await self._behind(failure), self._endpoint)
        finally:
            self.takes_tasks = False
            self._outbox.discard()
            for task_id in list(self._pending):
                self._fail(task_id, reason)
            await self._channel.close(None)
            if sender:  # else another loop could hand over its last write after ours has closed
                await asyncio.wait([sender], timeout=_HANG_UP_SECONDS)
                sender.cancel()

    async def _send(self, call: "grpc.aio.StreamStreamCall[bytes, SessionResponse]") -> None:
        try:
            async for batch in self._outbox.batches():
                await call.write(batch)
                del batch  # else an idle stream would keep it
            await call.done_writing()
        except (grpc.aio.AioRpcError, grpc.aio.InternalError, asyncio.InvalidStateError):
            pass  # the stream has ended, and reading it tells why
        except BaseException:
            call.cancel()
            raise

    async def _behind(self, failure: grpc.aio.AioRpcError) -> grpc.aio.AioRpcError:
        """grpc.aio hides a status that arrives during a write, so ask again without one."""
        if failure.code() is grpc.StatusCode.INTERNAL:
            probe: grpc.aio.UnaryStreamMultiCallable[bytes, bytes]
            probe, metadata = self._channel.unary_stream(_METHOD), authorization(self._endpoint)
            try:
                await probe(b"", timeout=_PROBE_SECONDS, metadata=metadata).read()
            except grpc.aio.AioRpcError as cause:
                return cause
        return failure

    def _handle_all(self, response: object) -> bool:
        """False at the end of the stream. Unlike `async for`, this keeps no response."""
        if not isinstance(response, SessionResponse):
            return False
        for event in response.events:
            self._handle(event)
        return True

    def _handle(self, event: TaskEvent) -> None:
        match event.WhichOneof("kind"):
            case "output_part":
                self._output_parts.append(event.output_part)
            case "finished":
                output = self._take_output(event.finished.result.output)
                pending = self._pending.pop(event.finished.task_id, None)
                if pending and not pending.outcome.done():
                    result = messages.result_of(event.finished.result, output, pending.logs)
                    pending.outcome.set_result(result)
            case "refused":
                self._fail(event.refused.task_id, self._refusal(event.refused))
            case "logs":
                self._show(event.logs)
            case "host_call":
                if pending := self._pending.get(event.host_call.task_id):
                    answering = asyncio.create_task(self._answer(event.host_call, pending))
                    pending.answers.add(answering)
                    answering.add_done_callback(pending.answers.discard)

    def _take_output(self, tail: bytes) -> bytes:
        if not self._output_parts:
            return tail
        output = b"".join([*self._output_parts, tail])
        self._output_parts.clear()
        give_back(len(output))
        return output

    def _refusal(self, refused: Refused) -> TaskcellError:
        match _STATUS_CODES.get(refused.code):
            case grpc.StatusCode.RESOURCE_EXHAUSTED:
                return QuotaExceeded(refused.message, refused.retry_after_seconds)
            case grpc.StatusCode.UNAVAILABLE:
                self.takes_tasks = False  # a new stream may reach another broker
                return TryLater(refused.message, refused.retry_after_seconds)
            case grpc.StatusCode.UNAUTHENTICATED | grpc.StatusCode.PERMISSION_DENIED:
                return Unauthorized(refused.message)
            case _:
                return InvalidInput(refused.message)

    def _show(self, logs: pb.Logs) -> None:
        pending = self._pending.get(logs.task_id)
        if not pending or not pending.on_log:
            return
        pending.logs += logs.lines
        try:
            for line in logs.lines:
                pending.on_log(line)
        except (Exception, SystemExit) as error:
            self._fail(logs.task_id, error)

    async def _answer(self, call: pb.HostCall, pending: _Pending) -> None:
        request = SessionRequest()
        await answer(call, pending.functions, request.events.add().host_reply)
        self._outbox.put(request)

    def _fail(self, task_id: int, error: BaseException) -> None:
        if (pending := self._pending.get(task_id)) and not pending.outcome.done():
            pending.outcome.set_exception(error)


def _submission(task_id: int, code: str, items: bytes, options: Options) -> bytes:
    request = SessionRequest()
    submit = request.events.add().submit
    submit.task_id, submit.live_logs = task_id, bool(options.get("on_log"))
    submit.output_in_parts = True
    messages.fill_task(submit.task, code, items, options)
    submit.task.nested = answering_host_call.get()
    return request.SerializeToString()


def _item_parts(items: bytes, end: int) -> Iterator[bytes]:
    for part in parts(items, end):
        request = SessionRequest()
        request.events.add().items_part = part
        yield request.SerializeToString()
    del items
    give_back(end)
