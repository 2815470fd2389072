"""The options that say which saved executions are pruned."""

import click

from taskcell_cli.engine_options import Command
from taskcell_engine.store import Retention

COUNT = click.IntRange(0, 2**31 - 1)

_days_option = click.option(
    "--keep-days",
    metavar="DAYS",
    type=click.FloatRange(0, 36_500),
    default=Retention.days,
    show_default=True,
    help="Delete executions that ended longer ago.",
)
_count_option = click.option(
    "--keep-count",
    metavar="N",
    type=COUNT,
    default=Retention.count,
    show_default=True,
    help="Of the executions that have ended, delete all but the newest N.",
)


def retention_options(command: Command) -> Command:
    return _days_option(_count_option(command))
