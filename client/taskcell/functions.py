"""Runs the caller's functions for the scripts that call them."""

import asyncio
import contextlib
import inspect
import math
from contextvars import ContextVar

import anyio
import anyio.to_thread
import msgspec

from taskcell import codec
from taskcell.errors import HostError, InvalidInput
from taskcell.options import HostFunctions
from taskcell.transport import MAX_PAYLOAD_BYTES
from taskcell.v1 import task_pb2 as pb

answering_host_call = ContextVar("answering_host_call", default=False)
"""True within a registered function, so that a task it starts is marked as nested."""


async def answer(call: pb.HostCall, functions: HostFunctions, reply: pb.HostReply) -> None:
    """Fill in `reply`. Whatever the function raises is thrown in the script, not here."""
    answering_host_call.set(True)
    reply.task_id, reply.call_id = call.task_id, call.call_id
    try:
        value = codec.encode(await _invoke(call, functions))
        if len(value) > MAX_PAYLOAD_BYTES:
            raise HostError("RangeError", f"{call.function} returned too much to send")
        reply.value = value
    except (Exception, SystemExit) as error:  # argparse, for one, exits on a bad argument
        _describe(error, reply)
    except asyncio.CancelledError as error:
        if (answering := asyncio.current_task()) and answering.cancelling():
            raise
        _describe(error, reply)  # it was something that the function waited for


def _describe(error: BaseException, reply: pb.HostReply) -> None:
    """The script must be answered, whatever the error holds."""
    reply.error.type = _text(error.type if isinstance(error, HostError) else type(error).__name__)
    reply.error.message = _text(error)
    if isinstance(error, HostError) and error.details:
        with contextlib.suppress(InvalidInput):
            reply.error_details = codec.encode_input("details", error.details)


def _text(value: object) -> str:
    return str(value).encode(errors="replace").decode()


async def _invoke(call: pb.HostCall, functions: HostFunctions) -> object:
    if not (function := functions.get(call.function)):
        raise HostError("UnknownFunction", f"the caller has no function named {call.function!r}")
    arguments = msgspec.json.decode(call.arguments, type=list[object])
    if inspect.iscoroutinefunction(function):
        return await function(*arguments)
    # A function may run a task whose script calls another, so a full pool would deadlock.
    # The broker's caps on cells and on open calls bound the threads instead.
    value = await anyio.to_thread.run_sync(
        function, *arguments, abandon_on_cancel=True, limiter=anyio.CapacityLimiter(math.inf)
    )
    return await value if inspect.isawaitable(value) else value
