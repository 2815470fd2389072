"""`taskcell broker`: serves tenants, with a runner of its own unless told otherwise."""

import asyncio
import contextlib
import gc
import signal
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click
import uvloop

from taskcell import InvalidInput, Tls
from taskcell.endpoint import is_loopback, split_address
from taskcell.home import local_token_file
from taskcell_broker.broker import Broker
from taskcell_broker.config import Ceilings, Config, mint_token
from taskcell_broker.discovery import Discovery
from taskcell_broker.server import Server
from taskcell_broker.task_log import log_task
from taskcell_cli.embedded import embed
from taskcell_cli.json_log import log, log_json_lines
from taskcell_cli.options import DEFAULT_BROKER
from taskcell_cli.service import StopSignals, lifetime_options, runner_options
from taskcell_cli.tuning import keep_freed_buffers
from taskcell_runner.capacity import allow_many_descriptors
from taskcell_runner.runner import Runner, RunnerSettings

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@dataclass(frozen=True)
class _Options:
    listen: str
    config: Path | None
    tls_cert: Path | None
    tls_key: Path | None
    tls_client_ca: Path | None
    behind_tls_proxy: bool
    metrics: str | None
    runner: bool
    slots: int | None
    memory_budget: int | None
    node_modules: Path | None
    drain_seconds: float
    log_level: str


@click.command("broker")
@click.option("--listen", metavar="ADDR", default=DEFAULT_BROKER, show_default=True)
@click.option("--config", type=_FILE, help="The tenants file. SIGHUP reloads it.")
@click.option("--tls-cert", type=_FILE, help="The broker's certificate chain, in PEM.")
@click.option("--tls-key", type=_FILE, help="Its private key.")
@click.option("--tls-client-ca", type=_FILE, help="Require client certificates signed by this.")
@click.option("--behind-tls-proxy", is_flag=True, help="Allow clear text beyond loopback.")
@click.option("--metrics", metavar="ADDR", help="Serve Prometheus metrics here, with no token.")
@click.option("--runner/--no-runner", default=True, help="Run tasks here too.  [default: yes]")
@runner_options
@lifetime_options
def command(**given: Any) -> None:
    """Serve gRPC clients and runners.

    Without --config, it serves your own user only, and leaves a token where your clients find it.

    \b
      taskcell broker
      taskcell broker --config tenants.toml --listen 0.0.0.0:7411 --tls-cert c.pem --tls-key k.pem
    """
    options = _Options(**given)
    log_json_lines(options.log_level)
    allow_many_descriptors()
    keep_freed_buffers()
    uvloop.run(_serve(options, _tls(options)))


def _tls(options: _Options) -> Tls | None:
    """Also refuses to listen where that would be unsafe."""
    is_local = is_loopback(split_address(options.listen)[0])
    if not (is_local or options.config):
        raise InvalidInput(f"listening on {options.listen} needs a tenants file (--config) and TLS")
    if options.tls_cert and options.tls_key:
        return Tls(cert=options.tls_cert, key=options.tls_key, ca=options.tls_client_ca)
    if options.tls_cert or options.tls_key or options.tls_client_ca:
        raise InvalidInput("TLS needs both --tls-cert and --tls-key")
    if not (is_local or options.behind_tls_proxy):
        raise InvalidInput(
            f"tokens and items would cross the network to {options.listen} in clear text: give "
            "--tls-cert and --tls-key, or --behind-tls-proxy if a proxy in front ends TLS"
        )
    return None


async def _serve(options: _Options, tls: Tls | None) -> None:
    signals, tokens = StopSignals(), (mint_token(), mint_token())
    config = Config.load(options.config) if options.config else Config.for_own_user(*tokens)
    server = Server(Broker(config))
    server.broker.observers.append(log_task)
    discovery = Discovery(server)
    asyncio.get_running_loop().add_signal_handler(signal.SIGHUP, _reload, server, options.config)

    async def drain() -> None:
        await discovery.draining()
        await server.broker.drain()

    async with contextlib.AsyncExitStack() as stack:
        if options.runner:
            stack.push_async_callback(_start_runner(server.broker, options).close)
        port = server.listen(options.listen, tls)
        facts: dict[str, object] = {
            "address": f"{options.listen.rpartition(':')[0]}:{port}",
            "tls": bool(tls),
        }
        if options.metrics:
            facts["metrics_port"] = _serve_metrics(server.broker, options.metrics)
        if not options.config:
            facts["token_file"] = stack.enter_context(_left_for_own_user(port, *tokens))
        await discovery.serving()
        await server.grpc.start()
        stack.push_async_callback(server.stop)
        gc.freeze()
        log.info("listening", extra=facts)
        await signals.then_drain(drain, options.drain_seconds)
    log.info("stopped")


def _start_runner(broker: Broker, options: _Options) -> Runner:
    runner = Runner(
        RunnerSettings(
            slots=options.slots, memory_mib=options.memory_budget, node_modules=options.node_modules
        )
    )
    runner.warm_up(Ceilings().memory_mib)
    embed(runner, broker)
    return runner


def _serve_metrics(broker: Broker, address: str) -> int:
    from taskcell_broker.metrics import Metrics

    return Metrics(broker).serve(*split_address(address))


@contextlib.contextmanager
def _left_for_own_user(port: int, token: str, runner_token: str) -> Iterator[Path]:
    files = {local_token_file(port): token, local_token_file(port, for_runner=True): runner_token}
    try:
        for path, secret in files.items():
            path.parent.mkdir(0o700, parents=True, exist_ok=True)
            path.unlink(missing_ok=True)
            path.touch(0o600, exist_ok=False)
            path.write_text(secret)
    except OSError as error:
        problem = f"cannot write {error.filename}: {error.strerror}"
        raise InvalidInput(f"{problem}; set TASKCELL_HOME, or give --config") from None
    try:
        yield local_token_file(port)
    finally:
        for path in files:
            path.unlink(missing_ok=True)


def _reload(server: Server, path: Path | None) -> None:
    if not path:
        log.warning("nothing to reload, as there is no tenants file")
        return
    try:
        config = Config.load(path)
    except InvalidInput as error:
        log.error("configuration refused; the old one stays", extra={"reason": str(error)})
    else:
        server.configure(config)
        log.info("configuration reloaded", extra={"tenants": len(config.tenants)})
