"""Peak memory of `taskcell run`, for ten nodes over 100 MB of items: python -m bench.memory

It is the greatest sum of the resident sizes of the command, its broker and its cells.
"""

import base64
import random
import subprocess
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

import psutil

from bench.scoring import Score
from taskcell import codec
from tests.engine.flows import Flow, tagged
from tests.services import TASKCELL

NODES = 10
# How many times the data each may take, and the node that adds a field of a given name.
CHAINS = {
    "Set": (6, lambda name: ("set", 3.4, tagged(**{name: "={{ $json.n + 1 }}"}))),
    "JavaScript": (
        10,
        lambda name: (
            "code",
            2,
            {"jsCode": f"items.forEach(i => i.json.{name} = 1); return items"},
        ),
    ),
    "Python": (
        10,
        lambda name: (
            "code",
            2,
            {
                "language": "pythonNative",
                "pythonCode": f"for i in _items: i['json']['{name}'] = 1\nreturn _items",
            },
        ),
    ),
}


def write_items(path: Path) -> int:
    chance = random.Random(0)
    rows = [
        {"n": n, "tags": ["a", "b"], "text": base64.b64encode(chance.randbytes(720)).decode()}
        for n in range(100_000)
    ]
    return path.write_bytes(codec.encode(rows))


class Peak:
    """Watches the sum of the resident sizes of a process and its descendants."""

    def __init__(self, pid: int) -> None:
        self.bytes = 0
        self._process = psutil.Process(pid)
        self._ended = threading.Event()
        self._thread = threading.Thread(target=self._watch)

    def __enter__(self) -> "Peak":
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()
        self._thread.join()

    def _watch(self) -> None:
        while not self._ended.wait(0.01):
            with suppress(psutil.NoSuchProcess):
                family = [self._process, *self._process.children(recursive=True)]
                self.bytes = max(self.bytes, sum(each.memory_info().rss for each in family))


def peak_bytes(*arguments: str | Path) -> int:
    command = subprocess.Popen(
        [*TASKCELL, *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    )
    with Peak(command.pid) as peak:
        _, errors = command.communicate()
    assert command.returncode == 0, errors.decode()
    return peak.bytes


def main() -> None:
    with Score() as score, tempfile.TemporaryDirectory() as folder:
        size = write_items(items := Path(folder, "items.json"))
        for chain, (most, make) in CHAINS.items():
            flow = Flow()
            for name in (f"field{number}" for number in range(NODES)):
                kind, version, parameters = make(name)
                flow.add(name, kind, version, **parameters)
            file = flow.add("Last", "limit").save(Path(folder, "chain.json"))
            peak = peak_bytes("run", file, "--input", items)
            figures = f"{peak / 1e6:,.0f} MB for {size / 1e6:.0f}: {peak / size:.1f}x"
            score.check(f"{NODES} {chain} nodes, within {most}x", figures, peak <= most * size)


if __name__ == "__main__":
    main()
