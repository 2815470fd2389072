"""Options that several commands share."""

import click

broker_option = click.option(
    "--broker",
    metavar="ADDR",
    envvar="TASKCELL_BROKER",
    show_envvar=True,
    help="Use this broker instead of starting a private one. The token is TASKCELL_TOKEN.",
)
