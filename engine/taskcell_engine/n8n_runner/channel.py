"""One task's share of the connection to n8n."""

import asyncio
import itertools
from collections.abc import Callable, Collection, Sequence
from typing import TypeVar

from taskcell import HostError, codec
from taskcell_engine.n8n_runner.messages import Chunk, DataResponse, RpcResponse, TaskData

Answer = TypeVar("Answer")


class TooLarge(HostError):
    """n8n would hang up on such a message, and so fail every other task too."""


class Channel:
    def __init__(self, task_id: str, write: Callable[[bytes], None], max_bytes: int) -> None:
        self._task_id, self._write, self._max_bytes = task_id, write, max_bytes
        self._ids = map(str, itertools.count(1))
        self._requests: dict[str, asyncio.Future[TaskData]] = {}
        self._calls: dict[str, asyncio.Future[RpcResponse]] = {}

    def send(self, kind: str, **fields: object) -> None:
        message = codec.encode({"type": f"runner:{kind}", "taskId": self._task_id, **fields})
        if len(message) > self._max_bytes:
            raise TooLarge(
                "RangeError",
                f"{len(message):,} bytes are too many to send to n8n, which takes "
                f"{self._max_bytes:,} at once (N8N_RUNNERS_MAX_PAYLOAD)",
            )
        self._write(message)

    async def request_data(
        self,
        *,
        items: bool = False,
        chunk: Chunk | None = None,
        nodes: Collection[str] = (),
        env: bool = False,
    ) -> TaskData:
        request_id = next(self._ids)
        wanted = {"include": items, "chunk": chunk} if chunk else {"include": items}
        params = {"dataOfNodes": list(nodes), "prevNode": False, "env": env, "input": wanted}
        self.send("taskdatarequest", requestId=request_id, requestParams=params)
        return await _answer(self._requests, request_id)

    async def call(self, name: str, arguments: Sequence[object]) -> RpcResponse:
        return await _answer(self._calls, self._send_call(name, arguments))

    def print(self, line: str) -> None:
        self._send_call("logNodeOutput", [line])

    def receive(self, message: DataResponse | RpcResponse) -> None:
        if isinstance(message, DataResponse):
            _settle(self._requests.get(message.request_id), message.data)
        else:
            _settle(self._calls.get(message.call_id), message)

    def _send_call(self, name: str, arguments: Sequence[object]) -> str:
        call_id = next(self._ids)
        self.send("rpc", callId=call_id, name=name, params=arguments)
        return call_id


async def _answer(waiting: dict[str, asyncio.Future[Answer]], key: str) -> Answer:
    waiting[key] = asyncio.get_running_loop().create_future()
    try:
        return await waiting[key]
    finally:
        del waiting[key]


def _settle(future: asyncio.Future[Answer] | None, answer: Answer) -> None:
    if future and not future.done():
        future.set_result(answer)
