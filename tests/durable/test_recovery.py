"""Processes that die, pause or stop in the middle of an execution."""

import asyncio
import json
import subprocess
import sys
import threading

import pytest
from msgspec.structs import replace

from taskcell_engine.durable import lifecycle
from taskcell_engine.http import Network
from taskcell_engine.store import Change
from tests.durable.world import settle, start, stored
from tests.engine.flows import Flow
from tests.http.mock import Mock
from tests.server.hosts import triggered
from tests.services import eventually

pytestmark = pytest.mark.anyio

OK = 200, {}, b""
VICTIM = """
import asyncio, json, sys
from taskcell_engine.http import Network
from tests.durable.world import World, run
from tests.engine.flows import Flow

async def main(url, *documents):
    world, flow = World(url), Flow()
    world.extras = [Network(["127.0.0.1"])]
    for document in map(json.loads, documents):
        flow.document = document
        world.add(document["id"], flow)
    async with world.process() as executor:
        await run(executor, flow)

asyncio.run(main(*sys.argv[1:]))
"""


@pytest.fixture
def mock():
    """The first call to /hold is not answered until `release` is set."""
    with Mock() as mock:
        mock.holding, mock.release = threading.Event(), threading.Event()

        def hold(seen):
            if not mock.holding.is_set():
                mock.holding.set()
                mock.release.wait(60)
            return OK

        mock.routes["hold"] = hold
        yield mock
        mock.release.set()


def get(flow, mock, name, path="echo"):
    return flow.add(name, "httpRequest", 4.2, url=f"{mock.url}/{path}?{name}")


def held_between_two(mock):
    return get(get(get(Flow(), mock, "A"), mock, "B", "hold"), mock, "C")


def called(mock):
    return [seen.target.partition("?")[2] for seen in mock.seen]


async def held(mock):
    assert await asyncio.to_thread(mock.holding.wait, 60)


def kill_when_held(url, mock, *flows):
    documents = [json.dumps(flow.document) for flow in flows]
    with subprocess.Popen([sys.executable, "-c", VICTIM, url, *documents]) as victim:
        try:
            assert mock.holding.wait(60)
        finally:
            victim.kill()


async def test_after_sigkill_only_the_script_in_flight_runs_again(local, mock, broker_env):
    def script(query, path="echo"):
        call = f"await this.helpers.httpRequest({{url: `{mock.url}/{path}?{query}`}})"
        return {"jsCode": f"{call}; return $input.all()"}

    inner = Flow().add("B", "code", 2, **script("B"))
    inner.add("Key", "code", 2, jsCode="console.log('drawn'); return {key: Math.random()}")
    inner.add("C", "code", 2, **script("${$input.first().json.key}", "hold"))
    outer = get(Flow(), mock, "A").add("Call", "executeWorkflow", 1.2, workflowId="inner")
    flows = local.add("inner", inner), local.add("outer", get(outer, mock, "D"))
    await asyncio.to_thread(kill_when_held, local.url, mock, *flows)
    local.extras = [Network(["127.0.0.1"])]
    # The lease has most of its time left, and the first look finds that its owner is dead.
    async with local.process() as executor:
        await executor.sweep()
        assert (await executor.store.newest(1))[0].epoch > 1
        await settle(executor)
        (row,) = await executor.store.newest(5)
    key = called(mock)[2]
    assert (row.status, called(mock)) == ("success", ["A", "B", key, key, "D"])


async def test_a_paused_process_cannot_write_over_its_successor(world, mock, monkeypatch):
    world.extras = [Network(["127.0.0.1"])]
    async with world.process(lease_seconds=0.05, sweeps=False) as paused:
        monkeypatch.setattr(paused.store, "renew", lambda *_: asyncio.Event().wait())
        accepted = await start(paused, held_between_two(mock))
        await held(mock)
        async with world.process() as other:
            await settle(other)
            finished = await other.store.summary(accepted.id)
        mock.release.set()
        assert (await accepted.stopped()).execution.status == "running"
        assert await paused.store.summary(accepted.id) == finished
    assert (finished.status, called(mock)) == ("success", ["A", "B", "B", "C"])


async def test_a_live_process_keeps_its_lease_and_hands_back_what_it_cannot_finish(world, mock):
    world.extras = [Network(["127.0.0.1"])]
    async with world.process(lease_seconds=1) as executor:
        accepted = await start(executor, held_between_two(mock))
        await held(mock)
        await executor.drain(1.2)
        assert await executor.store.abandoned() == []
    async with world.process(sweeps=False) as executor:
        row = await executor.store.summary(accepted.id)
        assert (row.status, row.crashes) == ("queued", 0)
        await settle(executor)
    assert called(mock) == ["A", "B", "B", "C"]


async def test_cancelling_stops_an_execution_in_another_process(world, mock):
    world.extras = [Network(["127.0.0.1"])]
    async with world.process(lease_seconds=0.2) as executor, world.process(sweeps=False) as other:
        accepted = await start(executor, held_between_two(mock))
        await held(mock)
        await other.cancel(accepted.id)
        await accepted.stopped()
        ran = await stored(other, accepted.id)
    assert (ran.status, ran.order, called(mock)) == ("canceled", ["Start", "A"], ["A", "B"])


async def test_one_that_keeps_crashing_is_set_aside_and_reported(local):
    local.add("alarm", triggered("errorTrigger"))
    async with local.process(dispatch=lambda *_: None, sweeps=False) as executor:
        store, accepted = executor.store, await start(executor, Flow(errorWorkflow="alarm"))
        for _ in range(lifecycle.MAX_CRASHES):
            row = await store.summary(accepted.id)
            await store.write(Change(row, lifecycle.moved(row, "running", "a dead process")))
            await executor.sweep()
        ran = await stored(executor, accepted.id)
        (report,) = await store.newest(5, "queued")
    assert (ran.status, report.workflow_id) == ("crashed", "alarm")
    assert "died 5 times" in ran.error.message


async def test_on_their_last_try_suspects_run_alone_until_they_get_past_a_node(local, mock):
    gates = {name: threading.Semaphore(0) for name in "AB"}
    mock.routes["gate"] = lambda seen: gates[seen.target[-1]].acquire(timeout=60) and OK
    local.extras = [Network(["127.0.0.1"])]
    flow = get(get(Flow(), mock, "A", "gate"), mock, "B", "gate")

    async def calls_are(*names):
        await asyncio.to_thread(eventually, lambda: sorted(called(mock)) == [*names])

    async with local.process() as executor:
        for _ in range(2):
            await start(executor, flow)
        await calls_are("A", "A")
    gates["A"].release(2)
    async with local.process(sweeps=False) as executor:
        for row in await executor.store.newest(5):
            await executor.store.write(Change(row, replace(row, crashes=lifecycle.MAX_CRASHES - 1)))
        await executor.sweep()
        await calls_are("A", "A", "A")
        assert (await executor.store.counts())["queued"] == 1
        gates["A"].release(2)
        await calls_are("A", "A", "A", "A", "B", "B")
        gates["B"].release(2)
        await settle(executor)


async def test_a_queued_execution_whose_job_is_lost_gets_another(world):
    jobs = []
    options = {"dispatch": lambda _, job: jobs.append(job), "lease_seconds": 0.01, "sweeps": False}
    async with world.process(**options) as executor:
        accepted = await start(executor, Flow())
        await asyncio.sleep(0.02)
        await executor.sweep()
        assert (jobs, world.trail.nodes) == ([accepted.id] * 2, [])
        rows = [await executor.store.summary(job) for job in jobs]
        scenes = await asyncio.gather(*map(executor.work, rows))
        assert scenes.count(None) == 1
        assert (await accepted.stopped()).execution.status == "success"
