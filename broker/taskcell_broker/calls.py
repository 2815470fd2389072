"""Reads, writes and ends one gRPC call, for a peer that may send anything or leave at any time."""

import math
from collections.abc import Awaitable
from typing import Any, TypeVar

import anyio
import grpc
from google.protobuf.message import DecodeError, Message

from taskcell_broker.admission import Refusal, invalid

Context = grpc.aio.ServicerContext[Any, Any]

M = TypeVar("M", bound=Message)


async def read(kind: type[M], context: Context) -> M | None:
    """None once the peer has closed its side."""
    encoded = await context.read()
    try:
        return kind.FromString(encoded) if isinstance(encoded, bytes) else None
    except DecodeError:
        raise invalid(f"the message is not a valid {kind.__name__}") from None


async def write(context: Context, encoded: bytes) -> None:
    await _send(context.write(encoded))


async def send_headers(context: Context) -> None:
    """Else they go with the first write, and if that is cut short, gRPC can send no status."""
    await _send(context.send_initial_metadata(()))


async def _send(sending: Awaitable[None]) -> None:
    try:
        await sending
    except grpc.aio.InternalError:
        await anyio.sleep_forever()  # the peer has left, so gRPC is about to cancel the call


def end_with(refusal: Refusal, context: Context) -> None:
    """`context.abort` would keep the refused request in a cycle, until the next collection."""
    context.set_code(refusal.code)
    context.set_details(str(refusal))
    if pushback := math.ceil(refusal.retry_after * 1000):
        context.set_trailing_metadata((("grpc-retry-pushback-ms", str(pushback)),))
