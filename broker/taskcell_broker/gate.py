"""Decides from a call's token, before any of its messages is read, whether it may go on."""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

import anyio
import grpc

from taskcell_broker.calls import Context
from taskcell_broker.config import Principal, digest

_ENTITLED: dict[str, tuple[str, Callable[[Principal], bool]]] = {
    "/taskcell.v1.BrokerService/Run": ("a tenant's", lambda p: p.tenant is not None),
    "/taskcell.v1.BrokerService/Session": ("a tenant's", lambda p: p.tenant is not None),
    "/taskcell.v1.BrokerService/GetStatus": ("a tenant's or operator's", lambda p: not p.is_runner),
    "/taskcell.v1.RunnerService/Connect": ("a runner", lambda p: p.is_runner),
}


class Gate(grpc.aio.ServerInterceptor):
    def __init__(self, principals: Mapping[str, Principal]) -> None:
        self.open_to_all: dict[str, grpc.RpcMethodHandler[Any, Any]] = {}
        """What a caller without a token gets for some methods. These must read no message."""
        self._principals = principals
        self._calls: dict[anyio.CancelScope, tuple[str, Principal]] = {}

    def configure(self, principals: Mapping[str, Principal]) -> None:
        """Calls whose token no longer stands for the same holder are ended."""
        self._principals = principals
        for scope, (token, principal) in self._calls.items():
            if principals.get(token) != principal:
                scope.cancel()

    async def intercept_service(
        self,
        continuation: Callable[
            [grpc.HandlerCallDetails], Awaitable["grpc.RpcMethodHandler[Any, Any] | None"]
        ],
        handler_call_details: grpc.HandlerCallDetails,
    ) -> "grpc.RpcMethodHandler[Any, Any] | None":
        method = handler_call_details.method
        principal = self._principals.get(_digest_in(handler_call_details.invocation_metadata))
        if not principal:
            message = "the token is missing or unknown"
            return self.open_to_all.get(method) or _refuse(grpc.StatusCode.UNAUTHENTICATED, message)
        whose, is_entitled = _ENTITLED.get(method, ("any", lambda _: True))
        if not is_entitled(principal):
            return _refuse(grpc.StatusCode.PERMISSION_DENIED, f"this call takes {whose} token")
        return await continuation(handler_call_details)

    @asynccontextmanager
    async def entered(self, context: Context) -> AsyncIterator[Principal]:
        """The caller, for as long as its token holds."""
        token = _digest_in(context.invocation_metadata() or ())
        if principal := self._principals.get(token):
            with anyio.CancelScope() as scope:
                self._calls[scope] = token, principal
                try:
                    yield principal
                    return
                finally:
                    del self._calls[scope]
        await context.abort(grpc.StatusCode.UNAUTHENTICATED, "the token has been revoked")


def _digest_in(metadata: Iterable[tuple[str, str | bytes]]) -> str:
    for key, value in metadata:
        if key == "authorization" and isinstance(value, str):
            scheme, _, token = value.partition(" ")
            return digest(token.strip()) if scheme.lower() == "bearer" else ""
    return ""


def _refuse(code: grpc.StatusCode, message: str) -> "grpc.RpcMethodHandler[Any, Any]":
    # gRPC reads a unary request before it calls the handler, but a stream's only when asked.
    return grpc.stream_stream_rpc_method_handler(partial(_abort, code, message))


async def _abort(code: grpc.StatusCode, message: str, _: object, context: Context) -> None:
    await context.abort(code, message)
