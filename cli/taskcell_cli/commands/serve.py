"""`taskcell serve`: hosts a folder of workflows."""

import gc
import os
import socket
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass
from ipaddress import IPv4Network, IPv6Network, ip_network
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import click
import uvloop

from taskcell import TaskcellError
from taskcell_cli.engine_options import EngineOptions, engine_options
from taskcell_cli.json_log import log, log_json_lines
from taskcell_cli.options import db_option, limit_option
from taskcell_cli.retention_options import retention_options
from taskcell_cli.service import StopSignals, lifetime_options
from taskcell_cli.tuning import tune_process
from taskcell_engine.queue import require_postgresql
from taskcell_engine.server.hosting import Settings, hosting
from taskcell_engine.server.own_requests import WatchedNetwork
from taskcell_engine.server.workers import Workers
from taskcell_engine.services import Services
from taskcell_engine.store import Retention, Store

_MIB = 2**20
_PORT = urlsplit(Services.public_url).port
_ANY_ADDRESS = ("0.0.0.0", "::")


@dataclass(frozen=True)
class _Options(EngineOptions):
    folder: Path
    host: str
    port: int
    db: str | None
    queue: bool
    concurrency: int
    max_body_mib: int
    keep_days: float
    keep_count: int
    trust_proxy: tuple[IPv4Network | IPv6Network, ...]
    drain_seconds: float
    log_level: str


@click.command("serve")
@click.argument(
    "folder", metavar="DIR", type=click.Path(exists=True, file_okay=False, path_type=Path)
)
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", type=click.IntRange(0, 65535), default=_PORT, show_default=True)
@db_option
@click.option("--queue", is_flag=True, help="Leave executing to `taskcell worker`.")
@limit_option("--concurrency", Settings.concurrency, "Refuse calls while this many executions run.")
@limit_option("--max-body-mib", Settings.max_body_bytes // _MIB, "Refuse a larger request body.")
@click.option(
    "--trust-proxy",
    metavar="NETWORK",
    type=ip_network,
    multiple=True,
    help="Believe X-Forwarded-For from this address or range. Repeatable.",
)
@retention_options
@engine_options
@lifetime_options
def command(**given: Any) -> None:
    """Host the n8n workflows in DIR: their webhooks, schedules and waits.

    \b
      taskcell serve examples/serve
      taskcell serve flows --host 0.0.0.0 --public-url https://flows.example.com
    """
    options = _Options(**given)
    if options.queue:
        require_postgresql(options.db)
    log_json_lines(options.log_level)
    services = options.services(network=WatchedNetwork)
    tune_process()
    with _bind(options.host, options.port) as listener:
        uvloop.run(_serve(options, services, listener))


def _bind(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, dualstack_ipv6=host == "::")
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such address"
        raise TaskcellError(f"cannot listen on {host}, port {port}: {reason}") from None


def _url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = "127.0.0.1" if host in _ANY_ADDRESS else host
    return f"http://{f'[{host}]' if ':' in host else host}:{port}"


def _workers(store: Store, services: Services) -> AbstractAsyncContextManager[Workers]:
    from taskcell_engine.queue.serving import reaching_workers

    return reaching_workers(store, services)


async def _serve(options: _Options, services: Services, listener: socket.socket) -> None:
    signals, url = StopSignals(), _url_of(listener)
    services.public_url = options.public_url or url
    settings = Settings(
        options.concurrency,
        options.max_body_mib * _MIB,
        options.trust_proxy,
        Retention(options.keep_days, options.keep_count),
    )
    async with (
        services,
        await Store.open(options.db) as store,
        _workers(store, services) if options.queue else nullcontext() as workers,
        hosting(options.folder, store, services, listener, settings, workers) as server,
    ):
        gc.freeze()
        log.info("listening", extra={"url": url, "workflows": len(server.front.site.live)})
        await signals.then_drain(server.drain, options.drain_seconds)
    log.info("stopped")
