"""Times tasks through the gRPC client, each beside its peer: python -m bench.tasks [CASE...]

It needs bubblewrap, and `pip install sandlock`.
"""

import asyncio
import itertools
import marshal
import statistics
import subprocess
import sys
import textwrap
import time
from functools import partial
from pathlib import Path

from bench import baselines
from bench.scoring import Score, median_ms, timed_ms
from taskcell import AsyncClient, Client, codec
from taskcell.options import Language
from taskcell_runner.fork_server import blueprint_of
from taskcell_runner.runtimes.node import NodeRuntime
from taskcell_runner.runtimes.python import PythonRuntime
from taskcell_runner.runtimes.recipe import Flavour
from tests.services import TenantBroker

LANGUAGES: tuple[Language, ...] = ("python", "javascript")
TRIVIAL = {
    "python": "return [{'n': i['json']['n'] * 2} for i in _items]",
    "javascript": "return items.map(i => ({n: i.json.n * 2}))",
}
MAPPING = {
    "python": "return [{'json': {**i['json'], 'total': i['json']['n'] * 2}} for i in _items]",
    "javascript": "return items.map(i => ({json: {...i.json, total: i.json.n * 2}}))",
}
HEAVY = {
    "python": "t = 0\nfor i in range(5_000_000):\n t = (t * 31 + i) % 1000003\nreturn [{'t': t}]",
    "javascript": (
        "let t = 0; for (let i = 0; i < 6e7; i++) t = (t * 31 + i) % 1000003; return [{t}]"
    ),
}
# Each prints the median milliseconds of parsing stdin, running the script and serialising.
PLAIN = {
    "python": """
import json, statistics, sys, time
def script(_items):
{code}
def once(text):
    began = time.perf_counter()
    json.dumps(script(json.loads(text)))
    return (time.perf_counter() - began) * 1000
text = sys.stdin.buffer.read()
print(statistics.median(once(text) for _ in range(9)))
""",
    "javascript": """
const bytes = require("fs").readFileSync(0), times = [];
for (let i = 0; i < 9; i++) {{
  const began = performance.now();
  Buffer.from(JSON.stringify((items => {{ {code} }})(JSON.parse(bytes.toString()))));
  times.push(performance.now() - began);
}}
console.log(times.sort((a, b) => a - b)[4]);
""",
}


def trivial(client: Client, language: Language) -> None:
    assert client.run(TRIVIAL[language], [{"n": 1}], language=language).items[0]["json"] == {"n": 2}


def latency(score: Score) -> None:
    with Client() as client:
        ours = {name: median_ms(partial(trivial, client, name), 1000) for name in LANGUAGES}
    python = Path(sys.executable).resolve()
    peers = (
        (
            "python",
            "bubblewrap",
            12,
            baselines.bubblewrap_ms(python, "-I", "-S", "-c", "import json"),
        ),
        ("python", "a sandlock fork", 2, baselines.measure("sandlock_fork_ms")),
        (
            "javascript",
            "bubblewrap",
            8,
            baselines.bubblewrap_ms(NodeRuntime.find().binary, "-e", "0"),
        ),
    )
    for language, peer, target, theirs in peers:
        ratio = theirs / ours[language]
        figures = f"{ours[language]:.2f} ms against {theirs:.2f}: {ratio:.1f}x"
        score.check(f"trivial {language} task, {target}x {peer}", figures, ratio >= target)


def throughput(score: Score) -> None:
    async def per_second(language: Language, count: int) -> float:
        async def caller(client: AsyncClient, tasks: int) -> None:
            for _ in range(tasks):
                assert (await client.run(TRIVIAL[language], [{"n": 1}], language=language)).items

        async with AsyncClient() as client:
            await asyncio.gather(*(caller(client, 50) for _ in range(16)))
            began = time.perf_counter()
            await asyncio.gather(*(caller(client, count // 16) for _ in range(16)))
            return count / (time.perf_counter() - began)

    blueprint = marshal.dumps(blueprint_of(PythonRuntime().recipe(Flavour())))
    for language, peer, target, theirs in (
        ("python", "a fork loop", 0.6, baselines.measure("bare_forks_per_second", blueprint)),
        ("javascript", "a gRPC echo", 0.2, baselines.measure("grpc_echoes_per_second")),
    ):
        ours = asyncio.run(per_second(language, 4800))
        figures = f"{ours:,.0f}/s against {theirs:,.0f}: {ours / theirs:.0%}"
        score.check(
            f"16 {language} callers, {target:.0%} of {peer}", figures, ours >= target * theirs
        )


def beside_plain(
    score: Score, what: str, scripts: dict[str, str], items: bytes, most: float
) -> None:
    programs = {"python": [sys.executable, "-c"], "javascript": [NodeRuntime.find().binary, "-e"]}
    with Client() as client:
        for language in LANGUAGES:

            def run(language: Language = language) -> None:
                assert client.run(scripts[language], items, language=language).ok

            ours = median_ms(run, 9, pause=0.1)
            plain = PLAIN[language].format(code=textwrap.indent(scripts[language], "    "))
            theirs = float(subprocess.check_output([*programs[language], plain], input=items))
            figures = f"{ours:.0f} ms against {theirs:.0f}: {ours / theirs:.2f}x"
            score.check(f"{what}, {language}, within {most}x", figures, ours <= most * theirs)


def items(score: Score) -> None:
    rows = (
        {"n": n} | {f"field{k}": f"{n}-{k}-".ljust(38, "x") for k in range(20)}
        for n in range(10_000)
    )
    beside_plain(
        score, "10,000 items of 1 KB", MAPPING, codec.encode([{"json": r} for r in rows]), 2
    )


def cpu(score: Score) -> None:
    beside_plain(score, "a CPU-heavy script", HEAVY, b"[]", 1.1)


def newcomers(score: Score) -> None:
    names = [f"t{number}" for number in range(60)]
    with TenantBroker(dict.fromkeys(names, "")) as broker:
        for language, other in itertools.permutations(LANGUAGES):
            warm = median_ms(partial(trivial, broker.client("t0"), language), 200)
            clients = [broker.client(names.pop()) for _ in range(25)]
            for client in clients:
                trivial(client, other)  # connects, which is not what is timed
            time.sleep(1)
            first = statistics.median(timed_ms(partial(trivial, c, language), 0.2) for c in clients)
            figures = f"{first:.2f} ms against {warm:.2f}: {first / warm:.1f}x"
            score.check(f"a tenant's first {language} task, within 3x", figures, first <= 3 * warm)


if __name__ == "__main__":
    with Score() as score:
        for case in (latency, throughput, items, cpu, newcomers):
            if case.__name__ in sys.argv or len(sys.argv) == 1:
                case(score)
