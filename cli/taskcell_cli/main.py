"""The `taskcell` command."""

import importlib
import sys
from typing import Any

import click
from click.shell_completion import CompletionItem

from taskcell import InvalidInput, TaskcellError, Unauthorized
from taskcell_cli.exits import Exit
from taskcell_cli.terminal import harmless
from taskcell_cli.tuning import loading

_COMMANDS = {
    "exec": "Run a script in a cell.",
    "run": "Run an n8n workflow.",
    "check": "Report what would stop workflows, without running them.",
    "serve": "Host a folder of workflows.",
    "worker": "Execute what `serve --queue` accepts.",
    "executions": "List, show, trace, retry, resume, cancel or prune them.",
    "n8n-runner": "Run a real n8n's scripts in cells.",
    "broker": "Serve gRPC clients and runners.",
    "runner": "Run a broker's tasks on this host.",
    "status": "Watch a broker's tenants and runners.",
    "token": "Mint a token for the tenants file.",
    "doctor": "Check that this machine can confine scripts.",
}
_LINUX_ONLY = ("serve", "worker", "n8n-runner", "broker", "runner", "doctor")


class _Commands(click.Group):
    """Imports only the command that was asked for, and gives taskcell's errors their exit code."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(_COMMANDS.items())

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        names = (name for name in _COMMANDS if name.startswith(incomplete))
        commands = [CompletionItem(name, help=_COMMANDS[name]) for name in names]
        return commands + click.Command.shell_complete(self, ctx, incomplete)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        if cmd_name in _LINUX_ONLY and sys.platform != "linux":
            raise TaskcellError(f"`taskcell {cmd_name}` needs Linux; run it from the Docker image")
        with loading():
            module = importlib.import_module(f"taskcell_cli.commands.{cmd_name.replace('-', '_')}")
        command: click.Command = module.command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly, as `| head` expects
        except (TaskcellError, OSError) as error:  # such as a full disk, or no temporary folder
            click.secho(f"Error: {harmless(str(error))}", fg="red", err=True)
            is_callers_fault = isinstance(error, InvalidInput | Unauthorized)
            sys.exit(Exit.BAD_INPUT if is_callers_fault else Exit.FAULT)
        except KeyboardInterrupt:
            sys.exit(Exit.INTERRUPTED)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="taskcell")
def main() -> None:
    """Run other people's Python and JavaScript safely.

    \b
      taskcell exec script.py --items rows.json
      taskcell run workflow.json
      eval "$(_TASKCELL_COMPLETE=bash_source taskcell)"    # or zsh_source
    """
