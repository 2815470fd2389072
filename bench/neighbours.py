"""One tenant does its worst while another runs trivial tasks: python -m bench.neighbours"""

import asyncio
import itertools
import statistics
import subprocess
import sys
import time
from functools import partial

from bench.scoring import Score, percentile, timed_ms
from bench.tasks import LANGUAGES, TRIVIAL, trivial
from taskcell import AsyncClient, Verdict
from taskcell.options import Language
from tests.broker.wire import status_of
from tests.services import TenantBroker, eventually

QUEUED = 10_000
LOOP = {"python": "while True: pass", "javascript": "for (;;);"}
HOG = {
    "python": "kept = []\nwhile True: kept.append(bytearray(1 << 20))",
    "javascript": "const kept = []; for (;;) kept.push(new Array(1 << 17).fill(0.5));",
}
NOISY = "queue_tasks = 20000\nqueue_seconds = 600\nlimits = {wall_seconds = 600, cpu_seconds = 600}"


async def make_noise(address: str) -> None:
    """8 endless loops, and a queue that never shrinks, in which every fiftieth task is a hog."""

    async def keep_queued(language: Language, is_hog: bool) -> None:
        code, verdict = (HOG, Verdict.MEMORY_LIMIT) if is_hog else (TRIVIAL, Verdict.OK)
        while True:
            result = await client.run(code[language], [{"n": 1}], language=language)
            assert result.verdict == verdict, result.error
            if is_hog:
                print("a hog died", flush=True)

    async with AsyncClient(address, token="noisy") as client, asyncio.TaskGroup() as group:
        for language in LANGUAGES * 4:
            group.create_task(client.run(LOOP[language], language=language))
        await asyncio.sleep(1)
        for number, language in zip(range(QUEUED + 100), itertools.cycle(LANGUAGES)):
            group.create_task(keep_queued(language, is_hog=number % 100 < 2))


def main() -> None:
    with Score() as score, TenantBroker({"noisy": NOISY, "quiet": ""}) as broker:
        client = broker.client("quiet")

        def sample() -> dict[Language, list[float]]:
            return {
                x: [timed_ms(partial(trivial, client, x)) for _ in range(1500)] for x in LANGUAGES
            }

        calm = sample()
        command = [sys.executable, "-m", "bench.neighbours", broker.address]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as noise:
            try:
                eventually(lambda: time.sleep(0.5) or status_of(broker, "noisy").queued >= QUEUED)
                loud = sample()
                status = status_of(broker, "noisy")
            finally:
                noise.kill()
            hogs = len(noise.communicate()[0].splitlines())
        figures = f"{status.running} running, {status.queued:,} queued, {hogs} hogs died"
        score.check(
            "the noise lasted",
            figures,
            status.running >= 8 and status.queued >= QUEUED and hogs > 0,
        )
        for language in LANGUAGES:
            quiet, p99 = statistics.median(calm[language]), percentile(loud[language], 99)
            figures = (
                f"quiet median {quiet:.2f} ms; "
                f"loud median {statistics.median(loud[language]):.2f}, "
                f"p99 {p99:.1f}: {p99 / quiet:.1f}x"
            )
            score.check(f"{language}: all succeed, p99 within 25x", figures, p99 <= 25 * quiet)


if __name__ == "__main__":
    asyncio.run(make_noise(sys.argv[1])) if sys.argv[1:] else main()
