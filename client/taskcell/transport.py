"""The gRPC settings and the outbox that clients, brokers and runners share."""

import asyncio
import os
from collections import deque
from collections.abc import AsyncIterator, Iterator

import grpc
from google.protobuf.message import Message

from taskcell.endpoint import Endpoint
from taskcell.errors import BrokerUnavailable, TaskcellError, Unauthorized

# Else gRPC restarts its threads in a forked child, such as a worker of `multiprocessing`, where
# they often abort it.
os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")

MAX_PAYLOAD_BYTES = 256 << 20
"""The most that a task, a result or a host reply can be, whatever a tenant's limits."""

MESSAGE_OPTIONS = [
    ("grpc.max_receive_message_length", MAX_PAYLOAD_BYTES + (16 << 20)),
    # A peer that vanished without closing its socket is noticed within a minute.
    ("grpc.keepalive_time_ms", 30_000),
    ("grpc.keepalive_timeout_ms", 30_000),
    ("grpc.http2.max_pings_without_data", 0),
]

SILENCE_SECONDS = 15
"""A runner and a broker give each other up after this long without a message."""

_HEARTBEAT_SECONDS = 2
_BATCH_BYTES = 256 << 10


def open_channel(endpoint: Endpoint) -> grpc.aio.Channel:
    options = [
        *MESSAGE_OPTIONS,
        # A new channel dials at once, instead of inheriting the back-off of a failed one.
        ("grpc.use_local_subchannel_pool", 1),
        ("grpc.enable_retries", 0),
        ("grpc.enable_http_proxy", int(not endpoint.is_local)),
    ]
    if not endpoint.tls:
        return grpc.aio.insecure_channel(endpoint.target, options)
    credentials = grpc.ssl_channel_credentials(*endpoint.tls.read())
    return grpc.aio.secure_channel(endpoint.target, credentials, options)


def authorization(endpoint: Endpoint) -> grpc.aio.Metadata:
    return grpc.aio.Metadata(("authorization", f"Bearer {endpoint.token}"))


def error_of(failure: grpc.aio.AioRpcError, endpoint: Endpoint) -> TaskcellError:
    if failure.code() in (grpc.StatusCode.UNAUTHENTICATED, grpc.StatusCode.PERMISSION_DENIED):
        return Unauthorized(failure.details())
    address = endpoint.target.removeprefix("dns:///")
    return BrokerUnavailable(f"no connection to the broker at {address}: {failure.details()}")


class Outbox:
    """Messages that wait for one stream. It never refuses one: its owner sets the bound.

    Each stream's message is a list of events, and protobuf joins lists when their encodings are
    concatenated. So whatever piles up during one write leaves as a single message in the next.
    """

    def __init__(self) -> None:
        self._encoded: deque[bytes | Iterator[bytes]] = deque()
        self._changed = asyncio.Event()
        self._closed = False

    def put(self, message: Message) -> int:
        """Returns its size."""
        return self.put_encoded(message.SerializeToString())

    def put_encoded(self, encoded: bytes) -> int:
        self._encoded.append(encoded)
        self._changed.set()
        return len(encoded)

    def put_lazily(self, encoded: Iterator[bytes]) -> None:
        """Each of these is made only when the one before it has left."""
        self._encoded.append(encoded)
        self._changed.set()

    def close(self) -> None:
        """End `batches` once it has yielded everything."""
        self._closed = True
        self._changed.set()

    def discard(self) -> None:
        """Close it, and free what has not been sent."""
        self._encoded.clear()
        self.close()

    async def batches(self, *, with_heartbeats: bool = False) -> AsyncIterator[bytes]:
        """With heartbeats, a pause is broken by an empty message."""
        while self._encoded or not self._closed:
            if self._encoded:
                if self._make_first():
                    yield self._take_batch()
                continue
            self._changed.clear()
            if not with_heartbeats:
                await self._changed.wait()
                continue
            try:
                async with asyncio.timeout(_HEARTBEAT_SECONDS):
                    await self._changed.wait()
            except TimeoutError:
                yield b""

    def _make_first(self) -> bool:
        """False if lazy messages came first, and have run out."""
        if isinstance(first := self._encoded[0], bytes):
            return True
        if (encoded := next(first, None)) is None:
            self._encoded.popleft()
            return False
        self._encoded.appendleft(encoded)
        return True

    def _take_batch(self) -> bytes:
        batch: list[bytes] = []
        room = _BATCH_BYTES
        while self._encoded and isinstance(encoded := self._encoded[0], bytes):
            if (room := room - len(encoded)) < 0 and batch:
                break
            batch.append(encoded)
            self._encoded.popleft()
        return b"".join(batch)
