"""BrokerService, as broker.proto describes it."""

from functools import partial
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
from taskcell_broker import calls
from taskcell_broker.admission import Refusal
from taskcell_broker.broker import Broker
from taskcell_broker.callers import SessionCaller, UnaryCaller
from taskcell_broker.calls import Context
from taskcell_broker.config import Principal
from taskcell_broker.gate import Gate

NAME = "taskcell.v1.BrokerService"


class BrokerService:
    def __init__(self, broker: Broker, gate: Gate) -> None:
        self._broker, self._gate = broker, gate
        self._sessions: set[SessionCaller] = set()

    def handlers(self) -> grpc.GenericRpcHandler:
        methods: dict[str, grpc.RpcMethodHandler[Any, Any]] = {
            # On the wire it is unary. As a stream, gRPC does not hold on to its request, and we
            # learn when its response has left.
            "Run": grpc.stream_stream_rpc_method_handler(self._run),
            "Session": grpc.stream_stream_rpc_method_handler(self._session),
            "GetStatus": grpc.unary_unary_rpc_method_handler(
                self._get_status, GetStatusRequest.FromString, GetStatusResponse.SerializeToString
            ),
        }
        return grpc.method_handlers_generic_handler(NAME, methods)

    def end_sessions(self) -> None:
        """Each ends once it has sent what it has."""
        for session in self._sessions:
            session.end_requests()

    async def _run(self, _: object, context: Context) -> None:
        async with self._gate.entered(context) as principal:
            try:
                await self._run_one(principal, context)
            except Refusal as refusal:
                calls.end_with(refusal, context)

    async def _run_one(self, principal: Principal, context: Context) -> None:
        request = await calls.read(RunRequest, context) or RunRequest()
        caller = UnaryCaller(self._broker)
        job = self._broker.admit(principal, Submit(task=request.task), caller)
        del request  # quotas count one copy of a queued task
        self._broker.dispatch()
        response = b""
        try:
            response = RunResponse(result=await caller.result).SerializeToString()
            job.share.unread_bytes += len(response)
            await calls.write(context, response)
        finally:
            job.share.unread_bytes -= len(response)
            self._broker.cancel(job)
            self._broker.dispatch()

    async def _session(self, _: object, context: Context) -> None:
        await calls.send_headers(context)
        async with self._gate.entered(context) as principal:
            account = self._broker.accounts[principal.tenant or ""]
            session = SessionCaller(self._broker, principal, account)
            self._sessions.add(session)
            try:
                await _converse(session, context)
            finally:
                self._sessions.remove(session)
                session.close()

    async def _get_status(self, _: GetStatusRequest, context: Context) -> GetStatusResponse:
        async with self._gate.entered(context) as principal:
            return self._broker.status(principal)


async def _converse(session: SessionCaller, context: Context) -> None:
    async def write() -> None:
        await session.write_all(partial(calls.write, context))
        both.cancel_scope.cancel()

    async with anyio.create_task_group() as both:
        both.start_soon(write)
        try:
            while request := await calls.read(SessionRequest, context):
                await session.handle(request)
                del request  # else an idle stream would keep it
        except Refusal as refusal:
            calls.end_with(refusal, context)
            both.cancel_scope.cancel()
        else:
            session.end_requests()
