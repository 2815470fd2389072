"""What a great many waiting executions cost a server: `python -m bench.waiting [--count N]`."""

import argparse
import asyncio
import statistics
import subprocess
import tempfile
from pathlib import Path

import aiohttp
import psutil

from bench.scoring import Score, median_ms, timed_ms
from taskcell_engine.store import Store
from tests.engine.flows import Flow
from tests.server.hosts import LAST_NODE, Host, hook, save_all
from tests.services import TASKCELL

MAX_ADDED_MIB = 20
MAX_SLOWDOWN = 1.15
CALLS = 500
CALLERS = 16
# Enough that the server has loaded all that it needs, and its caches have filled.
WARM_UP = 1000


def waits() -> Flow:
    return hook("wait").add("Wait", "wait", 1.1, amount=3, unit="days").add("After", "noOp")


async def post_many(host: Host, path: str, count: int) -> None:
    async with aiohttp.ClientSession(raise_for_status=True) as session:

        async def add(numbers: range) -> None:
            for number in numbers:
                async with session.post(f"{host.url}/webhook/{path}", json={"order": number}):
                    pass

        await asyncio.gather(*(add(range(first, count, CALLERS)) for first in range(CALLERS)))


async def count_waiting(url: str) -> int:
    async with await Store.open(url) as store:
        while (counts := await store.counts())["running"]:
            await asyncio.sleep(0.1)
        return counts["waiting"]


def rss_mib(host: Host) -> float:
    return psutil.Process(host.process.pid).memory_info().rss / 2**20


def compare_webhooks(*hosts: Host) -> list[float]:
    """Median milliseconds. The hosts take turns, so that they share the machine's noise."""
    rounds = [[timed_ms(lambda h=h: h.call("quick", {})) for h in hosts] for _ in range(CALLS)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def list_ms(url: str) -> float:
    command = [*TASKCELL, "executions", "list", "--db", url]
    return median_ms(lambda: subprocess.run(command, check=True, capture_output=True), 5)


def measure(folder: Path, count: int, score: Score) -> None:
    flows = {"wait": waits(), "quick": hook("quick", **LAST_NODE).add("Nothing", "noOp")}
    save_all(folder / "flows", flows)
    urls = [f"sqlite:///{folder}/{name}/executions.db" for name in ("few", "many")]
    with Host(folder / "flows", folder / "few") as few:
        with Host(folder / "flows", folder / "many") as many:
            for host in (few, many):
                asyncio.run(post_many(host, "wait", WARM_UP))
            before = rss_mib(many)
            asyncio.run(post_many(many, "wait", count))
            waiting = asyncio.run(count_waiting(urls[1])) - WARM_UP
            score.check("Executions that are waiting", f"{waiting:,}", waiting == count)
            added = rss_mib(many) - before
            score.check("Memory that they add", f"{added:.1f} MiB", added < MAX_ADDED_MIB)
            alone, beside = compare_webhooks(few, many)
            figures = f"{beside:.2f} ms, against {alone:.2f}"
            score.check("A webhook beside them", figures, beside < alone * MAX_SLOWDOWN)
        with Host(folder / "flows", folder / "many") as restarted:
            compare_webhooks(restarted)
            added = rss_mib(restarted) - before
            score.check("Memory after a restart", f"{added:+.1f} MiB", added < MAX_ADDED_MIB)
    alone, beside = map(list_ms, urls)
    figures = f"{beside:.0f} ms, against {alone:.0f}"
    score.check("`executions list` among them", figures, beside < alone * 1.5)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=100_000)
    with tempfile.TemporaryDirectory() as folder, Score() as score:
        measure(Path(folder), parser.parse_args().count, score)


if __name__ == "__main__":
    main()
