"""The option that names the database of saved executions."""

import click

db_option = click.option(
    "--db",
    metavar="URL",
    envvar="TASKCELL_DB",
    show_envvar=True,
    help="postgresql://USER@HOST/NAME or sqlite:///PATH.  [default: SQLite under TASKCELL_HOME]",
)
