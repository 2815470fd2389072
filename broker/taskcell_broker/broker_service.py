"""BrokerService, as broker.proto describes it."""

import math
from collections.abc import AsyncIterator
from typing import Any

import anyio
import grpc

from taskcell.v1.broker_pb2 import (
    GetStatusRequest,
    GetStatusResponse,
    RunRequest,
    RunResponse,
    SessionRequest,
    Submit,
)
from taskcell_broker.admission import Refusal
from taskcell_broker.broker import Broker
from taskcell_broker.callers import SessionCaller, UnaryCaller
from taskcell_broker.config import Principal
from taskcell_broker.gate import Context, Gate

NAME = "taskcell.v1.BrokerService"


class BrokerService:
    def __init__(self, broker: Broker, gate: Gate) -> None:
        self._broker, self._gate = broker, gate
        self._sessions: set[SessionCaller] = set()

    def handlers(self) -> grpc.GenericRpcHandler:
        methods: dict[str, grpc.RpcMethodHandler[Any, Any]] = {
            # On the wire it is unary. Writing the response ourselves tells us when it has left.
            "Run": grpc.unary_stream_rpc_method_handler(self._run, RunRequest.FromString),
            "Session": grpc.stream_stream_rpc_method_handler(
                self._session, SessionRequest.FromString
            ),
            "GetStatus": grpc.unary_unary_rpc_method_handler(
                self._get_status, GetStatusRequest.FromString, GetStatusResponse.SerializeToString
            ),
        }
        return grpc.method_handlers_generic_handler(NAME, methods)

    def end_sessions(self) -> None:
        """Each ends once it has sent what it has."""
        for session in self._sessions:
            session.end_requests()

    async def _run(self, request: RunRequest, context: Context) -> None:
        async with self._gate.entered(context) as principal:
            try:
                await self._run_one(principal, Submit(task=request.task), context)
            except Refusal as refusal:
                await _abort(context, refusal)

    async def _run_one(self, principal: Principal, submit: Submit, context: Context) -> None:
        caller = UnaryCaller(self._broker)
        job = self._broker.admit(principal, submit, caller)
        self._broker.dispatch()
        response = b""
        try:
            response = RunResponse(result=await caller.result).SerializeToString()
            job.share.unread_bytes += len(response)
            await context.write(response)
        finally:
            job.share.unread_bytes -= len(response)
            self._broker.cancel(job)
            self._broker.dispatch()

    async def _session(self, requests: AsyncIterator[SessionRequest], context: Context) -> None:
        async with self._gate.entered(context) as principal:
            account = self._broker.accounts[principal.tenant or ""]
            session = SessionCaller(self._broker, principal, account)
            self._sessions.add(session)
            try:
                refusal = await _converse(session, requests, context)
            finally:
                self._sessions.remove(session)
                session.close()
            if refusal:
                await _abort(context, refusal)

    async def _get_status(self, _: GetStatusRequest, context: Context) -> GetStatusResponse:
        async with self._gate.entered(context) as principal:
            return self._broker.status(principal)


async def _converse(
    session: SessionCaller, requests: AsyncIterator[SessionRequest], context: Context
) -> Refusal | None:
    async def write() -> None:
        await session.write_all(context.write)
        both.cancel_scope.cancel()

    async with anyio.create_task_group() as both:
        both.start_soon(write)
        try:
            async for request in requests:
                await session.handle(request)
        except Refusal as refusal:
            both.cancel_scope.cancel()
            return refusal
        session.end_requests()
    return None


async def _abort(context: Context, refusal: Refusal) -> None:
    pushback = str(math.ceil(refusal.retry_after * 1000))
    trailers = [("grpc-retry-pushback-ms", pushback)] if refusal.retry_after else []
    await context.abort(refusal.code, str(refusal), tuple(trailers))
