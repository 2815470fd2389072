"""The two kinds of caller: a unary Run, and a Session with any number of tasks."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Iterator, Sequence

from taskcell.heap import give_back
from taskcell.payload import PART_BYTES, Payload, parts, size_of
from taskcell.transport import Outbox
from taskcell.v1 import task_pb2 as pb
from taskcell.v1.broker_pb2 import CallerEvent, SessionRequest, SessionResponse, Submit
from taskcell_broker.accounts import Account
from taskcell_broker.admission import Refusal, invalid
from taskcell_broker.broker import Broker
from taskcell_broker.config import MIB, Principal
from taskcell_broker.job import Job
from taskcell_broker.upload import Upload

_CONGESTED_BYTES = 4 * MIB
_EVENTS_PER_TURN = 16


def _refuse_call(broker: Broker, job: Job, call_id: int, message: str) -> None:
    error = pb.Error(type="UnknownFunction", message=message)
    broker.reply(job, pb.HostReply(call_id=call_id, error=error))


class UnaryCaller:
    def __init__(self, broker: Broker) -> None:
        self.result: asyncio.Future[pb.Result] = asyncio.get_running_loop().create_future()
        self._broker = broker

    def try_to_hold(self, job: Job) -> bool:
        return False

    def on_logs(self, job: Job, lines: Sequence[str]) -> None:
        """It never asks for live logs."""

    def on_host_call(self, job: Job, call: pb.HostCall) -> None:
        message = f"{call.function} cannot be called: host calls need a Session, not a unary Run"
        _refuse_call(self._broker, job, call.call_id, message)

    def on_finished(self, job: Job, result: pb.Result, output: Payload) -> None:
        if not self.result.done():
            result.output = b"".join(output)
            self.result.set_result(result)


class SessionCaller:
    """What waits for a slow reader is bounded: its stream is then neither read nor served."""

    def __init__(self, broker: Broker, principal: Principal, account: Account) -> None:
        self._broker, self._principal, self._account = broker, principal, account
        self._outbox = Outbox()
        self._jobs: dict[int, Job] = {}
        self._held: dict[Job, None] = {}
        self._upload: Upload | None = None
        self._unread = 0
        self._caught_up = asyncio.Event()
        self._takes_requests = True
        self._is_open = True

    async def handle(self, request: SessionRequest) -> None:
        """Raises `Refusal` if the stream cannot go on."""
        for count, event in enumerate(request.events, 1):
            # A reply waits too, or a caller that guessed them could draw out calls without end.
            while self._unread > _CONGESTED_BYTES and not event.HasField("cancel"):
                self._broker.dispatch()
                self._caught_up.clear()
                await self._caught_up.wait()
            self._handle(event)
            if count % _EVENTS_PER_TURN == 0:
                self._broker.dispatch()
                await asyncio.sleep(0)
        self._broker.dispatch()

    def end_requests(self) -> None:
        self._takes_requests = False
        for job in list(self._jobs.values()):
            for call_id in list(job.open_calls):
                self._refuse_call(job, call_id)
        self._end_if_done()

    async def write_all(self, write: Callable[[bytes], Awaitable[None]]) -> None:
        async for batch in self._outbox.batches():
            await write(batch)
            self._count_unread(-len(batch))
            del batch  # else an idle stream would keep it
            if self._unread <= _CONGESTED_BYTES:
                self._caught_up.set()
                self._broker.release(reversed(self._held))
                self._held.clear()
            self._broker.dispatch()

    def close(self) -> None:
        self._is_open, self._upload = False, None
        self._outbox.discard()
        self._count_unread(-self._unread)
        for job in list(self._jobs.values()):
            self._broker.cancel(job)
        self._broker.dispatch()

    def try_to_hold(self, job: Job) -> bool:
        if is_congested := self._unread > _CONGESTED_BYTES:
            self._held[job] = None
        return is_congested

    def on_logs(self, job: Job, lines: Sequence[str]) -> None:
        response = SessionResponse()
        logs = response.events.add().logs
        logs.task_id = job.callers_id
        logs.lines.extend(lines)
        self._send(response)

    def on_host_call(self, job: Job, call: pb.HostCall) -> None:
        if not self._takes_requests:
            self._refuse_call(job, call.call_id)
            return
        response = SessionResponse()
        forwarded = response.events.add().host_call
        forwarded.CopyFrom(call)
        forwarded.task_id = job.callers_id
        self._send(response)

    def on_finished(self, job: Job, result: pb.Result, output: Payload) -> None:
        del self._jobs[job.callers_id]
        self._held.pop(job, None)
        if job.output_in_parts and size_of(output) > PART_BYTES:
            self._send_parts(output)
            output = ()
        response = SessionResponse()
        finished = response.events.add().finished
        finished.task_id = job.callers_id
        finished.result.CopyFrom(result)
        finished.result.output = b"".join(output)
        self._send(response)
        self._end_if_done()

    def _handle(self, event: CallerEvent) -> None:
        match event.WhichOneof("kind"):
            case "items_part":
                self._upload = self._upload or self._broker.begin_upload(self._account)
                self._upload.add(event.items_part)
            case "submit":
                self._submit(event.submit)
            case "host_reply" if job := self._jobs.get(event.host_reply.task_id):
                self._broker.reply(job, event.host_reply)
            case "cancel" if job := self._jobs.get(event.cancel.task_id):
                self._broker.cancel(job)

    def _submit(self, submit: Submit) -> None:
        if submit.task_id in self._jobs:
            raise invalid(f"task {submit.task_id} has not finished, so its number is taken")
        upload, self._upload = self._upload, None
        try:
            self._jobs[submit.task_id] = self._broker.admit(self._principal, submit, self, upload)
        except Refusal as refusal:
            response = SessionResponse()
            refused = response.events.add().refused
            refused.task_id, refused.code = submit.task_id, refusal.code.value[0]
            refused.message, refused.retry_after_seconds = str(refusal), refusal.retry_after
            self._send(response)

    def _refuse_call(self, job: Job, call_id: int) -> None:
        _refuse_call(self._broker, job, call_id, "the caller has closed its side of the stream")

    def _send(self, response: SessionResponse) -> None:
        if self._is_open:
            self._count_unread(self._outbox.put(response))

    def _send_parts(self, output: Payload) -> None:
        if self._is_open:
            self._count_unread(size_of(output))
            self._outbox.put_lazily(self._encode_parts(deque(output)))

    def _encode_parts(self, pieces: deque[bytes]) -> Iterator[bytes]:
        """Frees each piece once it has left."""
        size = size_of(pieces)
        while pieces:
            piece = pieces.popleft()
            for part in parts(piece, len(piece)):
                response = SessionResponse()
                response.events.add().output_part = part
                encoded = response.SerializeToString()
                self._count_unread(len(encoded) - len(part))
                yield encoded
        give_back(size)

    def _count_unread(self, change: int) -> None:
        self._unread += change
        self._account.unread_bytes += change

    def _end_if_done(self) -> None:
        if not (self._takes_requests or self._jobs):
            self._outbox.close()
