"""The `taskcell` command."""

import importlib
import sys
from typing import Any

import click

from taskcell import InvalidInput, TaskcellError, Unauthorized
from taskcell_cli.exits import Exit
from taskcell_cli.terminal import harmless

_COMMANDS = (
    "exec",
    "run",
    "check",
    "serve",
    "broker",
    "runner",
    "n8n-runner",
    "status",
    "token",
    "doctor",
)


class _Commands(click.Group):
    """Imports only the command that was asked for, and gives taskcell's errors their exit code."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        module = importlib.import_module(f"taskcell_cli.commands.{cmd_name.replace('-', '_')}")
        command: click.Command = module.command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except TaskcellError as error:
            click.secho(f"Error: {harmless(str(error))}", fg="red", err=True)
            is_callers_fault = isinstance(error, InvalidInput | Unauthorized)
            sys.exit(Exit.BAD_INPUT if is_callers_fault else Exit.FAULT)
        except KeyboardInterrupt:
            sys.exit(Exit.INTERRUPTED)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="taskcell")
def main() -> None:
    """Run other people's Python and JavaScript safely."""
