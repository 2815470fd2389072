"""The broker's gRPC server: where it listens, and how it stops."""

from dataclasses import dataclass
from pathlib import Path

import grpc

from taskcell import InvalidInput, TaskcellError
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
    ("grpc.max_concurrent_streams", 1024),
    ("grpc.max_connection_idle_ms", 300_000),
]
_FLUSH_SECONDS = 5


class CannotListen(TaskcellError):
    pass


@dataclass(frozen=True)
class ServerTls:
    cert: Path
    key: Path
    client_ca: Path | None = None

    def credentials(self) -> grpc.ServerCredentials:
        import ssl

        try:
            # gRPC reports a bad pair only as a port that it could not bind.
            checker = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            checker.load_cert_chain(self.cert, self.key, password="")
            if self.client_ca:
                checker.load_verify_locations(self.client_ca)
        except OSError as error:
            raise InvalidInput(f"the TLS certificate, key or CA cannot be used: {error}") from None
        return grpc.ssl_server_credentials(
            [(self.key.read_bytes(), self.cert.read_bytes())],
            self.client_ca.read_bytes() if self.client_ca else None,
            require_client_auth=bool(self.client_ca),
        )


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

    def listen(self, address: str, tls: ServerTls | None = None) -> int:
        """Returns the port."""
        try:
            if tls:
                return self.grpc.add_secure_port(address, tls.credentials())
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
        self.broker.is_draining = True
        self.broker.abandon()
        self._callers.end_sessions()
        self._runners.end_links()
        await self.grpc.stop(_FLUSH_SECONDS)
