"""What `run` and `check` share: the options that shape a plan, and reading the files they name."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import click

from taskcell import InvalidInput
from taskcell.items import read_items
from taskcell_engine.errors import WorkflowError
from taskcell_engine.items import Item
from taskcell_engine.json_files import read_limited
from taskcell_engine.loader import to_items
from taskcell_engine.workflow import Workflow

start_option = click.option(
    "--start", metavar="NODE", help="Start here, not at the Manual Trigger or the first trigger."
)
workflows_option = click.option(
    "--workflows",
    metavar="DIR",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="The folder that holds sub-workflows, which are found by id.",
)


@contextmanager
def about(path: Path) -> Iterator[None]:
    """Name the file in any error about its content."""
    try:
        yield
    except (WorkflowError, InvalidInput) as error:
        raise WorkflowError(f"{path}: {error}") from error


def load_items(path: Path) -> list[Item]:
    with about(path):
        entries = read_items(read_limited(Path("/dev/stdin") if str(path) == "-" else path))
        return to_items(entries, "its items")


def load_pins(workflow: Workflow, pins: Sequence[str]) -> dict[str, list[Item]]:
    """The workflow's pins, and those given as `NODE=FILE`. Either part may hold an `=`."""
    loaded = dict(workflow.pins)
    for pin in pins:
        known = [name for name in workflow.nodes if pin.startswith(f"{name}=")]
        name = max(known, key=len, default=pin.partition("=")[0])
        if not (file := pin[len(name) + 1 :]):
            raise WorkflowError(f"--pin takes NODE=FILE, not '{pin}'")
        loaded[name] = load_items(Path(file).expanduser())
    return loaded
