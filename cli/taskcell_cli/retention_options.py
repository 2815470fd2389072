"""The options that say which saved executions are pruned."""

import click

from taskcell_cli.options import together
from taskcell_engine.store import Retention

COUNT = click.IntRange(0, 2**31 - 1)

retention_options = together(
    click.option(
        "--keep-days",
        metavar="DAYS",
        type=click.FloatRange(0, 36_500),
        default=Retention.days,
        show_default=True,
        help="Delete executions that ended longer ago.",
    ),
    click.option(
        "--keep-count",
        metavar="N",
        type=COUNT,
        default=Retention.count,
        show_default=True,
        help="Of the executions that have ended, delete all but the newest N.",
    ),
)
