"""Times features that have no peer, as users call them: python -m bench.features [NAME...]

Commands are timed from start to exit, each with its own private broker.
"""

import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from bench.scaling import write_items
from bench.scoring import median_ms
from bench.tasks import LANGUAGES, TRIVIAL, trivial
from taskcell import Client
from tests.engine.flows import Flow, tagged
from tests.services import TASKCELL, TenantBroker

COUNTS = (1, 10_000, 100_000)
DEPTH = 20
CALLS = 1000

Rows = Iterator[tuple[str, list[float]]]


def command_ms(*arguments: str | Path) -> float:
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    return median_ms(partial(subprocess.run, [*TASKCELL, *arguments], check=True, **quiet), 3)


def by_count(folder: Path, *arguments: str | Path) -> list[float]:
    return [command_ms(*arguments, write_items(folder, "foreign", count)) for count in COUNTS]


def setting(expression: str, depth: int = 0) -> Flow:
    flow = Flow()
    for number in range(depth):
        flow.add(f"Step {number}", "set", 3.4, **tagged(step=number))
    return flow.add("Read", "set", 3.4, **tagged(value="={{ " + expression + " }}"))


def workflows(folder: Path) -> Rows:
    for name, flow in {
        "run: no expression": Flow().add("Pass", "noOp"),
        "run: an expression in the engine": setting("$json.n * 2"),
        "run: an expression in a cell": setting("$json.name.toUpperCase().length"),
        f"run: {DEPTH} Set nodes": setting("$json.n", DEPTH),
        "  and $('Start').item in the engine": setting("$('Start').item.json.n", DEPTH),
        "  and $('Start').item in a cell": setting("$('Start').item.json.n.round()", DEPTH),
    }.items():
        yield name, by_count(folder, "run", flow.save(folder / "flow.json"), "--input")


def scripts(folder: Path) -> Rows:
    for language, name in zip(LANGUAGES, ("script.py", "script.js"), strict=True):
        (folder / name).write_text(TRIVIAL[language])
        yield f"exec {name}", by_count(folder, "exec", folder / name, "--items")


def checking(folder: Path) -> Rows:
    files = [setting("$json.n", DEPTH).save(folder / f"{number}.json") for number in range(1000)]
    yield "check: 1 and 1,000 files", [command_ms("check", *files[:count]) for count in (1, 1000)]


def host_calls(_: Path) -> Rows:
    async def echo(value: object) -> object:
        return value

    loops = {
        "python": f"for n in range({CALLS}): host.echo(n)\nreturn []",
        "javascript": f"for (let n = 0; n < {CALLS}; n++) await host.echo(n); return []",
    }
    with Client(functions={"echo": echo}) as client:
        for language in LANGUAGES:
            loop = partial(client.run, loops[language], language=language)
            assert loop().ok
            yield f"a host call from {language}", [median_ms(loop, 5) / CALLS]


def remote_runner(_: Path) -> Rows:
    with TenantBroker({"a": ""}, "--no-runner") as broker, broker.runner():
        for language in LANGUAGES:
            task = partial(trivial, broker.client("a"), language)
            yield f"a {language} task on a remote runner", [median_ms(task, 500)]


CASES: list[Callable[[Path], Rows]] = [workflows, scripts, checking, host_calls, remote_runner]

if __name__ == "__main__":
    print(f"{'milliseconds':40}", *(f"{count:>10,}" for count in COUNTS))
    with tempfile.TemporaryDirectory() as scratch:
        for case in CASES:
            if case.__name__ in sys.argv or len(sys.argv) == 1:
                for label, times in case(Path(scratch)):
                    print(f"{label:40}", *(f"{ms:10,.{2 if ms < 10 else 0}f}" for ms in times))
