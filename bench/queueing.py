"""Webhooks through `serve --queue`, PostgreSQL and a worker: `python -m bench.queueing`."""

import asyncio
import tempfile
import time
from functools import partial
from pathlib import Path

from bench.crashes import final_statuses
from bench.scoring import Score, median_ms
from bench.waiting import CALLERS, post_many
from tests.postgres import running_cluster
from tests.queue.deployment import QueueingHost, Worker, query
from tests.server.hosts import LAST_NODE, Host, hook, save_all

CALLS = 2000


def per_second(host: Host, path: str) -> float:
    began = time.monotonic()
    asyncio.run(post_many(host, path, CALLS))
    return CALLS / (time.monotonic() - began)


def measure(folder: Path, db: str, score: Score) -> None:
    flows = {"later": hook("later"), "now": hook("now", **LAST_NODE)}
    save_all(folder, {name: flow.add("Nothing", "noOp") for name, flow in flows.items()})
    with QueueingHost(folder, db) as host:
        print(f"Accepted with no worker, {CALLERS} callers: {per_second(host, 'later'):,.0f}/s")
        with Worker(db):
            asyncio.run(final_statuses(db))
            [(span,)] = query(db, "SELECT max(stopped_at) - min(stopped_at) FROM executions")
            print(f"That backlog, by one worker: {CALLS / span * 1000:,.0f}/s")
            print(f"Answered by the last node, {CALLERS} callers: {per_second(host, 'now'):,.0f}/s")
            print(f"The same, one caller: {median_ms(partial(host.call, 'now', {}), 200):.1f} ms")
            statuses = asyncio.run(final_statuses(db))
    score.check("Every execution succeeded", str(dict(statuses)), set(statuses) == {"success"})


def main() -> None:
    with tempfile.TemporaryDirectory() as home, running_cluster() as cluster, Score() as score:
        measure(Path(home, "flows"), cluster.new_database(), score)


if __name__ == "__main__":
    main()
