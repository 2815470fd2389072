"""`taskcell status`: shows a broker's queues and runners."""

import asyncio

import click
import grpc
from google.protobuf.json_format import MessageToJson
from rich.console import Console, Group
from rich.live import Live
from rich.table import Table
from rich.text import Text

from taskcell.endpoint import Endpoint
from taskcell.messages import LANGUAGE_NAMES
from taskcell.transport import authorization, error_of, open_channel
from taskcell.v1.broker_pb2 import GetStatusRequest, GetStatusResponse
from taskcell.v1.broker_pb2_grpc import BrokerServiceStub
from taskcell_cli.options import DEFAULT_BROKER
from taskcell_cli.terminal import harmless

_REFRESH_SECONDS = 1
_ANSWER_SECONDS = 10


@click.command("status")
@click.option(
    "--broker", metavar="ADDR", envvar="TASKCELL_BROKER", default=DEFAULT_BROKER, show_default=True
)
@click.option("--once", is_flag=True, help="Print it once, as it does when not on a terminal.")
@click.option("--json", "as_json", is_flag=True, help="Print it once, as JSON.")
def command(broker: str, once: bool, as_json: bool) -> None:
    """Watch a broker's tenants and runners. A tenant's token shows that tenant alone.

    \b
      TASKCELL_TOKEN=tc_... taskcell status --broker broker.example.com:7411
    """
    asyncio.run(_show(Endpoint.resolve(broker, None, None), once, as_json))


async def _show(endpoint: Endpoint, once: bool, as_json: bool) -> None:
    async with open_channel(endpoint) as channel:
        status, console = await _fetch(channel, endpoint), Console()
        if as_json:
            click.echo(MessageToJson(status, always_print_fields_with_no_presence=True))
        elif once or not console.is_terminal:
            console.print(_render(status))
        else:
            with Live(_render(status), console=console, auto_refresh=False) as live:
                while True:
                    await asyncio.sleep(_REFRESH_SECONDS)
                    live.update(_render(await _fetch(channel, endpoint)), refresh=True)


async def _fetch(channel: grpc.aio.Channel, endpoint: Endpoint) -> GetStatusResponse:
    try:
        return await BrokerServiceStub(channel).GetStatus(
            GetStatusRequest(), metadata=authorization(endpoint), timeout=_ANSWER_SECONDS
        )
    except grpc.aio.AioRpcError as failure:
        raise error_of(failure, endpoint) from None


def _render(status: GetStatusResponse) -> Group:
    tenants = _table("Tenant", "Queued", "Running", "Waiting", "Finished", "Failed", "CPU s")
    for t in sorted(status.tenants, key=lambda t: (-t.queued - t.running, -t.finished)):
        counts = (t.queued, t.running, t.waiting, t.finished, t.failed)
        tenants.add_row(_name(t.name), *(f"{n:,}" for n in counts), f"{t.cpu_seconds:,.1f}")
    runners = _table("Runner", "Languages", "Slots", "Memory MiB")
    for r in status.runners:
        runners.add_row(
            _name(f"{r.name} (draining)" if r.draining else r.name),
            ", ".join(LANGUAGE_NAMES.get(language, "?") for language in r.languages),
            f"{r.slots_used}/{r.slots}",
            f"{r.memory_mib_used:,}/{r.memory_mib:,}",
        )
    tenants.caption = "The broker is draining." if status.draining else None
    return Group(runners, "", tenants) if status.runners else Group(tenants)


def _table(first: str, *others: str) -> Table:
    table = Table(first, box=None, pad_edge=False)
    for header in others:
        table.add_column(header, justify="right")
    return table


def _name(name: str) -> Text:
    return Text(harmless(name))
