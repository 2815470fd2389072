"""Calls from a script to whoever sent its task."""

import binascii
import functools
from collections.abc import Callable
from typing import Any

from ..wire import ToCell
from . import codec
from .channel import Channel

Call = Callable[..., Any]

_HELPERS = (
    "assertBinaryData",
    "binaryToString",
    "getBinaryDataBuffer",
    "httpRequest",
    "prepareBinaryData",
    "request",
    "setBinaryDataBuffer",
)

# A refusal that is named after one of these can be caught as one.
_CATCHABLE: dict[str, type[Exception]] = {
    kind.__name__: kind
    for kind in (
        *(ArithmeticError, AttributeError, IndexError, KeyError, LookupError, RuntimeError),
        *(NotImplementedError, TypeError, ValueError, ZeroDivisionError),
        *(ConnectionError, FileNotFoundError, OSError, PermissionError, TimeoutError),
    )
}


def call(channel: Channel, function: str, *arguments: object) -> Any:
    kind, answer = channel.call(f"{function}\n".encode() + codec.encode(arguments, "arguments"))
    if kind == ToCell.REFUSAL:
        raise refusal(codec.decode(answer))
    return codec.decode(answer)


def refusal(error: dict[str, Any]) -> Exception:
    exception = _error_class(error["type"])(error["message"])
    vars(exception).update(error.get("details") or {})
    return exception


@functools.lru_cache
def _error_class(name: str) -> type[Exception]:
    # KeyError's own __str__ would put quotes around the message.
    return type(name, (_CATCHABLE.get(name, Exception),), {"__str__": Exception.__str__})


class Host:
    """`host`: the functions that the caller registered."""

    def __init__(self, call: Call) -> None:
        self.__call = call

    def __getattr__(self, name: str) -> Call:
        if name.startswith("__"):
            raise AttributeError(name)
        return functools.partial(self.__call, name)


class Helpers:
    """`helpers`: n8n's functions for HTTP and binary data, which take and return bytes."""

    def __init__(self, call: Call) -> None:
        self._call = call

    def __getattr__(self, name: str) -> Call:
        if name not in _HELPERS:
            raise AttributeError(f"there is no helpers.{name}; there are {', '.join(_HELPERS)}")
        return lambda *arguments: _unpack(self._call(f"helpers.{name}", *map(_pack, arguments)))


def _pack(value: object) -> object:
    if isinstance(value, bytes | bytearray | memoryview):
        return {"$base64": value}
    if isinstance(value, dict):
        return {key: _pack(member) for key, member in value.items()}
    if isinstance(value, list | tuple):
        return [_pack(member) for member in value]
    return value


def _unpack(value: object) -> object:
    if isinstance(value, list):
        return [_unpack(member) for member in value]
    if not isinstance(value, dict):
        return value
    if len(value) == 1 and isinstance(value.get("$base64"), str):
        return binascii.a2b_base64(value["$base64"])
    return {key: _unpack(member) for key, member in value.items()}
