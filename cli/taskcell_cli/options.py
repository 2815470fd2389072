"""Options that several commands share."""

from collections.abc import Callable
from typing import Any, TypeAlias

import click

Command: TypeAlias = Callable[..., Any]
Option: TypeAlias = Callable[[Command], Command]

DEFAULT_BROKER = "127.0.0.1:7411"

broker_option = click.option(
    "--broker",
    metavar="ADDR",
    envvar="TASKCELL_BROKER",
    show_envvar=True,
    help="Use this broker instead of starting a private one. The token is TASKCELL_TOKEN.",
)
db_option = click.option(
    "--db",
    metavar="URL",
    envvar="TASKCELL_DB",
    show_envvar=True,
    help="postgresql://USER@HOST/NAME or sqlite:///PATH.  [default: SQLite under TASKCELL_HOME]",
)


def limit_option(flag: str, default: int, text: str) -> Option:
    kind = click.IntRange(min=1)
    return click.option(flag, metavar="N", type=kind, default=default, show_default=True, help=text)


def together(*options: Option) -> Option:
    """One decorator for these options, which help lists in this order."""

    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate
