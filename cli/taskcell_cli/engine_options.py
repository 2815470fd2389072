"""The options of every command that runs workflows, and the services that they describe."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import click

from taskcell import InvalidInput
from taskcell_cli.options import broker_option, limit_option, together
from taskcell_engine.errors import WorkflowError
from taskcell_engine.services import RunLimits, Services
from taskcell_engine.workflow import Workflow

if TYPE_CHECKING:
    from taskcell_engine.http import Network


@dataclass(frozen=True)
class EngineOptions:
    """A command's own options go in a subclass."""

    env: tuple[str, ...]
    allow_hosts: tuple[str, ...]
    credentials: Path | None
    public_url: str | None
    timeout: float | None
    max_node_runs: int
    max_items: int
    max_depth: int
    broker: str | None

    def services(
        self,
        find_workflow: Callable[[str], Workflow | None] = lambda _: None,
        network: "Callable[[Iterable[str]], Network] | None" = None,
    ) -> Services:
        """Raises `InvalidInput`. `network` is given the allowed hosts."""
        extras: list[object] = []
        if network or self.allow_hosts or self.credentials:
            from taskcell_engine.http import Credentials, Network

            extras.append((network or Network)(self.allow_hosts))
            if self.credentials:
                try:
                    extras.append(Credentials.read(self.credentials))
                except WorkflowError as error:
                    raise InvalidInput(str(error)) from error
        return Services(
            broker=self.broker,
            env=dict(map(_variable, self.env)),
            find_workflow=find_workflow,
            limits=RunLimits(self.max_node_runs, self.max_items, self.max_depth, self.timeout),
            public_url=self.public_url or Services.public_url,
            extras=extras,
        )


def _variable(option: str) -> tuple[str, str]:
    name, has_value, value = option.partition("=")
    if not has_value and name not in os.environ:
        raise InvalidInput(f"--env {name}: there is no such environment variable")
    return name, value if has_value else os.environ[name]


def _base_url(_context: click.Context, _option: click.Parameter, url: str | None) -> str | None:
    if url and (not url.startswith(("http://", "https://")) or set(url) & set("?# ")):
        raise click.BadParameter("it must start with http:// or https://, and have no query")
    return url and url.rstrip("/")


engine_options = together(
    click.option(
        "--env",
        metavar="NAME[=VALUE]",
        multiple=True,
        help="Let $env show this variable. Repeatable.",
    ),
    click.option(
        "--allow-host",
        "allow_hosts",
        metavar="HOST",
        multiple=True,
        help="Let HTTP requests reach this private or loopback host. Repeatable.",
    ),
    click.option(
        "--credentials",
        metavar="FILE",
        type=click.Path(path_type=Path),
        help="n8n's decrypted credentials.",
    ),
    click.option(
        "--public-url",
        metavar="URL",
        envvar="TASKCELL_PUBLIC_URL",
        show_envvar=True,
        callback=_base_url,
        help="Where callers reach `taskcell serve`, for webhook and resume URLs.",
    ),
    click.option(
        "--timeout",
        metavar="SECONDS",
        type=click.FloatRange(min=0, min_open=True),
        help="Cancel an execution after this long.",
    ),
    limit_option("--max-node-runs", RunLimits.node_runs, "Stop after this many runs of nodes."),
    limit_option("--max-items", RunLimits.items, "Stop once nodes have put out this many items."),
    limit_option("--max-depth", RunLimits.sub_workflow_depth, "How deep sub-workflows may nest."),
    broker_option,
)
