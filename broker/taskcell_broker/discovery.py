"""gRPC's standard health and reflection services."""

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from taskcell_broker import broker_service, runner_service
from taskcell_broker.calls import Context
from taskcell_broker.server import Server

_Status = health_pb2.HealthCheckResponse


class Discovery:
    def __init__(self, server: Server) -> None:
        self._broker = server.broker
        self._health = health.aio.HealthServicer()
        health_pb2_grpc.add_HealthServicer_to_server(self._health, server.grpc)
        names = (broker_service.NAME, runner_service.NAME, health.SERVICE_NAME)
        reflection.enable_server_reflection((*names, reflection.SERVICE_NAME), server.grpc)
        server.gate.open_to_all[f"/{health.SERVICE_NAME}/Check"] = (
            grpc.stream_unary_rpc_method_handler(self._probe, None, _Status.SerializeToString)
        )

    async def serving(self) -> None:
        for name in (broker_service.NAME, runner_service.NAME):
            await self._health.set(name, _Status.SERVING)

    async def draining(self) -> None:
        await self._health.enter_graceful_shutdown()

    async def _probe(self, _: object, context: Context) -> _Status:
        """A probe has no token, so its request, which could be of any size, goes unread."""
        return _Status(status=_Status.NOT_SERVING if self._broker.is_draining else _Status.SERVING)
