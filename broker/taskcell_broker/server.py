"""The broker's gRPC server: where it listens, and how it stops."""

import grpc

from taskcell import TaskcellError, Tls
from taskcell.transport import MESSAGE_OPTIONS
from taskcell_broker.broker import Broker
from taskcell_broker.broker_service import BrokerService
from taskcell_broker.config import Config
from taskcell_broker.gate import Gate
from taskcell_broker.runner_service import RunnerService

_OPTIONS = [
    *MESSAGE_OPTIONS,
    ("grpc.so_reuseport", 0),  # else a second broker would silently share the port
    ("grpc.http2.min_ping_interval_without_data_ms", 10_000),
    # None: a few kilobytes on the wire must not become hundreds of megabytes here.
    ("grpc.compression_enabled_algorithms_bitset", 1 << grpc.Compression.NoCompression),
    ("grpc.max_concurrent_streams", 1024),
    ("grpc.max_connection_idle_ms", 300_000),
]
_FLUSH_SECONDS = 5


class CannotListen(TaskcellError):
    pass


class Server:
    def __init__(self, broker: Broker) -> None:
        self.broker = broker
        self.gate = Gate(broker.config.principals)
        self._callers = BrokerService(broker, self.gate)
        self._runners = RunnerService(broker, self.gate)
        self.grpc = grpc.aio.server(
            handlers=[self._callers.handlers(), self._runners.handlers()],
            interceptors=[self.gate],
            options=_OPTIONS,
        )

    def listen(self, address: str, tls: Tls | None = None) -> int:
        """Returns the port. With `tls.ca`, clients need a certificate that it signed."""
        try:
            if tls:
                return self.grpc.add_secure_port(address, _credentials(tls))
            return self.grpc.add_insecure_port(address)
        except RuntimeError:
            raise CannotListen(
                f"cannot listen on {address}: the port is in use, or the address is not ours"
            ) from None

    def configure(self, config: Config) -> None:
        self.gate.configure(config.principals)
        self.broker.configure(config)

    async def stop(self) -> None:
        """Answer every task that is left, and give callers a moment to read the answers."""
        self.broker.abandon()
        self._callers.end_sessions()
        self._runners.end_links()
        await self.grpc.stop(_FLUSH_SECONDS)


def _credentials(tls: Tls) -> grpc.ServerCredentials:
    ca, key, cert = tls.read()
    assert key and cert
    return grpc.ssl_server_credentials([(key, cert)], ca, require_client_auth=bool(ca))
