"""How long a heavy execution holds up the health check and a trivial webhook beside it.

    python -m bench.freezes [--items N] [MORE_WORKFLOWS.json ...]

A further workflow must take a POST at the path that its file is named after.
"""

import argparse
import shutil
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from bench.scoring import Score, timed_ms
from tests.engine.flows import Flow, tagged
from tests.server.hosts import LAST_NODE, Host, code, hook, save_all

HEALTH_MS, WEBHOOK_MS = 250, 500

ROWS = """Array.from({length: %d}, (_, i) => ({
  n: i * 7919 %% 1000003, name: `user ${i}`,
  tags: ['a', `t${i %% 10}`], address: {zip: `${i}`}}))"""


def heavy_workflows(items: int) -> dict[str, Flow]:
    def start(path: str, script: str = "return %s") -> Flow:
        return code(hook(path, **LAST_NODE), script % (ROWS % items))

    by_name = {"sortField": [{"fieldName": "name", "order": "descending"}]}
    matching = {"mode": "combine", "fieldsToMatchString": "n"}
    return {
        "set": start("set").add("Set", "set", 3.4, **tagged(double="={{ $json.n * 2 }}")),
        "set-js": start("set-js").add("Set", "set", 3.4, **tagged(r="={{ Math.sqrt($json.n) }}")),
        "split": start("split", "return {rows: %s}").add("S", "splitOut", fieldToSplitOut="rows"),
        "sort": start("sort").add("Sort", "sort", sortFieldsUi=by_name),
        "merge": start("merge").add("Merge", "merge", 3.2, after=["Code", "Code"], **matching),
    }


def measure(host: Host, path: str, score: Score) -> None:
    def worst_ms(probe: partial[object]) -> float:
        times = []
        # The execution is saved after it has answered.
        while not ended or time.monotonic() < ended[0] + 1:
            times.append(timed_ms(probe))
        return max(times)

    ended: list[float] = []
    with ThreadPoolExecutor() as pool:
        health = pool.submit(worst_ms, partial(host.get, "/healthz"))
        webhook = pool.submit(worst_ms, partial(host.call, "trivial"))
        began = time.monotonic()
        try:
            status = host.call(path, {}).status
        finally:
            ended.append(time.monotonic())
    score.check(
        f"{path}: {status} in {ended[0] - began:.1f} s",
        f"worst health check {health.result():.0f} ms, worst webhook {webhook.result():.0f} ms",
        status == 200 and health.result() < HEALTH_MS and webhook.result() < WEBHOOK_MS,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("more", nargs="*", type=Path)
    parser.add_argument("--items", type=int, default=100_000)
    arguments = parser.parse_args()
    heavy = heavy_workflows(arguments.items)
    with tempfile.TemporaryDirectory() as home:
        folder = save_all(Path(home, "flows"), {**heavy, "trivial": hook("trivial", **LAST_NODE)})
        for file in arguments.more:
            shutil.copy(file, folder)
        with Host(folder, home) as host, Score() as score:
            for path in [*(file.stem for file in arguments.more), *heavy]:
                measure(host, path, score)


if __name__ == "__main__":
    main()
