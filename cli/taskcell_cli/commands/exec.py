"""`taskcell exec`: runs one script."""

import asyncio
import sys
from pathlib import Path
from typing import BinaryIO

import click

from taskcell import AsyncClient, InvalidInput, Limits, Result, TaskError
from taskcell.items import Item, read_items
from taskcell.options import Language, Options
from taskcell_cli.exits import Exit
from taskcell_cli.options import broker_option
from taskcell_cli.terminal import harmless, print_json

_LANGUAGES: dict[str, Language] = {".py": "python", ".js": "javascript"}
_MAX_FILE_BYTES = 256 << 20
_SHOWN_LINE_LENGTH = 200


@click.command("exec")
@click.argument("script", metavar="SCRIPT.py|.js", type=click.File("rb"))
@click.option(
    "--items",
    type=click.File("rb"),
    metavar="FILE",
    help="A JSON list, one object or JSON Lines. - reads stdin.  [default: one empty item]",
)
@click.option("--each", is_flag=True, help="Run once for each item, instead of once for all.")
@click.option(
    "--timeout",
    type=click.FloatRange(0, min_open=True),
    metavar="S",
    help="The limit on wall time, and so on CPU time.  [default: 60]",
)
@click.option("--memory", type=click.IntRange(16), metavar="MIB", help="[default: 512]")
@broker_option
def command(
    script: BinaryIO,
    items: BinaryIO | None,
    each: bool,
    timeout: float | None,
    memory: int | None,
    broker: str | None,
) -> None:
    """Run a script in a cell and print the items that it returns.

    \b
      taskcell exec double.py --items numbers.json
      echo '{"n": 21}' | taskcell exec double.js --each --items -
    """
    if not (language := _LANGUAGES.get(Path(script.name).suffix.lower())):
        raise InvalidInput(f"{script.name}: a script's name must end in .py or .js")
    code = _read_code(script)
    # The CPU limit follows only upwards, so that an endless loop is reported as the timeout.
    cpu_seconds = timeout if timeout and timeout > 60 and not broker else None
    options = Options(
        language=language,
        mode="each_item" if each else "all_items",
        limits=Limits(wall_seconds=timeout, cpu_seconds=cpu_seconds, memory_mib=memory),
        on_log=lambda line: click.echo(harmless(line), err=True),
    )
    result = asyncio.run(_run(broker, code, _read_items(items) if items else None, options))
    if result.error:
        _report(result.error, script.name, code)
        sys.exit(Exit.FAULT if result.verdict.is_service_fault else Exit.FAILED)
    print_json(result.output)


async def _run(broker: str | None, code: str, items: list[Item] | None, options: Options) -> Result:
    async with AsyncClient(broker) as client:
        return await client.run(code, items, **options)


def _read(file: BinaryIO) -> bytes:
    data = file.read(_MAX_FILE_BYTES + 1)
    if len(data) > _MAX_FILE_BYTES:
        raise InvalidInput(f"{file.name} is larger than {_MAX_FILE_BYTES >> 20} MiB")
    return data


def _read_code(file: BinaryIO) -> str:
    try:
        return _read(file).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InvalidInput(
            f"{file.name}: byte {error.start} is not UTF-8; save it as UTF-8"
        ) from None


def _read_items(file: BinaryIO) -> list[Item]:
    data = _read(file)
    try:
        return read_items(data)
    except InvalidInput as error:
        raise InvalidInput(f"{file.name}: {error}") from None


def _report(error: TaskError, name: str, code: str) -> None:
    click.secho(harmless(f"{name}: {error}"), fg="red", err=True)
    lines = code.split("\n")
    if error.line and error.line <= len(lines):
        source = lines[error.line - 1].strip()[:_SHOWN_LINE_LENGTH]
        click.echo(harmless(f"  {error.line} | {source}"), err=True)
