"""Kills the processes that execute webhooks, over and over, and checks what became of the work.

    python -m bench.crashes [sqlite|postgres] [--quick]

Each execution makes two calls to a mock. Every accepted one must finish, and the only calls that
may be repeated are those that were in flight at a kill.
"""

import argparse
import asyncio
import http.client
import math
import random
import socket
import tempfile
import threading
import time
from collections import Counter, defaultdict, deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count, pairwise
from pathlib import Path
from typing import Protocol

from bench.scoring import Score
from taskcell_engine.store import Store
from tests.postgres import running_cluster
from tests.queue.deployment import QueueingHost, Worker
from tests.server.hosts import Host, hook, request, save_all

CLIENTS = 8
STEPS = ("first", "second")
MOCK_SECONDS = 0.02
SETTLE_SECONDS = 60


class Deployment(Protocol):
    """What is under test. It serves the folder that it was given at `url`."""

    url: str
    db: str

    def kill(self) -> None:
        """SIGKILL a process that executes, and return once it is dead."""

    def restart(self) -> None:
        """Replace it."""

    def close(self) -> None: ...


class OneServer:
    """A server on SQLite, which executes by itself."""

    def __init__(self, flows: Path, home: Path) -> None:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self._port = probe.getsockname()[1]
        self._flows, self._home = flows, home
        self.db = f"sqlite:///{home}/executions.db"
        self.restart()
        self.url = self._host.url

    def kill(self) -> None:
        self._host.__exit__()

    def restart(self) -> None:
        arguments = ("--db", self.db, "--allow-host", "127.0.0.1")
        self._host = Host(self._flows, self._home, *arguments, port=self._port)

    close = kill


class ServerAndWorkers:
    """A server on PostgreSQL that only enqueues, and two workers, which are killed in turn."""

    def __init__(self, flows: Path, home: Path) -> None:
        self._stack = ExitStack()
        self.db = self._stack.enter_context(running_cluster()).new_database()
        self.url = self._stack.enter_context(QueueingHost(flows, self.db)).url
        self._workers: deque[Worker] = deque()
        self.restart()
        self.restart()

    def kill(self) -> None:
        self._workers.popleft().__exit__()

    def restart(self) -> None:
        self._workers.append(self._stack.enter_context(Worker(self.db)))

    def close(self) -> None:
        self._stack.close()


DEPLOYMENTS = {"sqlite": OneServer, "postgres": ServerAndWorkers}


class Mock(ThreadingHTTPServer):
    """Notes when each `/NUMBER/STEP` was asked for."""

    request_queue_size = 1024

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _MockHandler)
        self.calls: dict[tuple[int, str], list[float]] = defaultdict(list)
        threading.Thread(target=self.serve_forever, daemon=True).start()


class _MockHandler(BaseHTTPRequestHandler):
    server: Mock

    def do_GET(self) -> None:
        _, number, step = self.path.split("/")
        self.server.calls[int(number), step].append(time.monotonic())
        time.sleep(MOCK_SECONDS)
        with suppress(ConnectionError):
            self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Type: application/json\r\n\r\n{}")


def workflow(mock: Mock) -> object:
    flow = hook("work")
    for step in STEPS:
        number = "{{ $('Trigger').item.json.body.number }}"
        url = f"=http://127.0.0.1:{mock.server_port}/{number}/{step}"
        flow.add(step, "httpRequest", 4.2, url=url)
    return flow


def load_and_kill(
    deployment: Deployment, executions: int, kills: int
) -> tuple[set[int], list[float]]:
    """The numbers that were answered with 2xx, and when each killed process was dead."""
    accepted: set[int] = set()
    deaths: list[float] = []
    numbers, done = count(), threading.Event()

    def client() -> None:
        while not done.is_set():
            number = next(numbers)
            with suppress(OSError, http.client.HTTPException):
                if request(f"{deployment.url}/webhook/work", {"number": number}).status == 200:
                    accepted.add(number)
            time.sleep(MOCK_SECONDS)

    def wait_for_share(share: float) -> None:
        wanted, deadline = executions * share, time.monotonic() + SETTLE_SECONDS
        while len(accepted) < wanted:
            if time.monotonic() > deadline:
                raise TimeoutError("the server has stopped accepting")
            time.sleep(0.001)

    chance = random.Random(1)
    with ThreadPoolExecutor(CLIENTS) as pool:
        for _ in range(CLIENTS):
            pool.submit(client)
        try:
            for kill in range(kills):
                wait_for_share((kill + chance.uniform(0.6, 1)) / (kills + 1))
                deployment.kill()
                deaths.append(time.monotonic())
                deployment.restart()
            wait_for_share(1)
        finally:
            done.set()
    return accepted, deaths


async def final_statuses(db: str) -> Counter[str]:
    """Once all have ended, or none has for `SETTLE_SECONDS`."""
    fewest, deadline = math.inf, math.inf
    async with await Store.open(db) as store:
        while time.monotonic() < deadline and (left := sum((await store.counts()).values())):
            if left < fewest:
                fewest, deadline = left, time.monotonic() + SETTLE_SECONDS
            await asyncio.sleep(0.2)
        return Counter(summary.status for summary in await store.newest(1_000_000))


def unexcused_repeats(mock: Mock, deaths: list[float]) -> int:
    """A call was in flight at a kill if one came before its repeat, and its execution's next call
    had not been made."""
    unexcused = 0
    for (number, step), times in mock.calls.items():
        later_steps = STEPS[STEPS.index(step) + 1 :]
        went_on = [t for later in later_steps for t in mock.calls.get((number, later), ())]
        for made, repeated in pairwise(times):
            # A request that the dying process had sent may be read just after its death.
            was_killed = any(made - 0.2 < death < repeated for death in deaths)
            unexcused += not was_killed or any(t < repeated for t in went_on)
    return unexcused


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("deployment", nargs="?", choices=DEPLOYMENTS, default="sqlite")
    parser.add_argument("--quick", action="store_true", help="300 executions and 3 kills")
    arguments = parser.parse_args()
    executions, kills = (300, 3) if arguments.quick else (2000, 20)
    mock = Mock()
    with tempfile.TemporaryDirectory() as home:
        flows = save_all(Path(home, "flows"), {"work": workflow(mock)})
        deployment = DEPLOYMENTS[arguments.deployment](flows, Path(home))
        try:
            accepted, deaths = load_and_kill(deployment, executions, kills)
            statuses = asyncio.run(final_statuses(deployment.db))
        finally:
            deployment.close()
    finished = sum(all((number, step) in mock.calls for step in STEPS) for number in accepted)
    repeats = sum(len(times) - 1 for times in mock.calls.values())
    unexcused = unexcused_repeats(mock, deaths)
    with Score() as score:
        figures = f"{finished:,} of {len(accepted):,}, across {len(deaths)} kills"
        score.check("accepted executions made every call", figures, finished == len(accepted))
        succeeded = set(statuses) == {"success"} and statuses.total() >= len(accepted)
        score.check("every saved execution succeeded", str(dict(statuses)), succeeded)
        figures = f"{repeats} repeats, {unexcused} not in flight"
        score.check("only calls in flight at a kill were repeated", figures, not unexcused)


if __name__ == "__main__":
    main()
