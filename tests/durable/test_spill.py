"""Runs whose data has left memory read, save and report as if it had not."""

import asyncio
import gc
import json
import sys
import weakref

import pytest

from taskcell_engine import compression, spill
from taskcell_engine.hooks import Hooks
from taskcell_engine.items import Item
from taskcell_engine.report import run_json
from tests.durable.world import start, stored
from tests.engine.flows import Flow

ROWS = [{"n": n, "text": "é" * n, "more": [1.5, None, {"big": 2**70}]} for n in range(60)]


def chain(items=None):
    flow = Flow(items)
    for name in "ABCD":
        field = {"name": name, "type": "number", "value": "={{ $json.n + 1 }}"}
        flow.add(name, "set", 3.4, assignments={"assignments": [field]}, includeOtherFields=True)
    flow.add("Pass", "noOp")
    code = "return items.map((_, i) => ({a: $('A').itemMatching(i).json, b: $('B').last().json}))"
    flow.add("Look back", "code", 2, jsCode=code)
    return flow.add("Sibling", "limit", after="B", maxItems=2)


def spill_everything(monkeypatch, home):
    settings = {"HELD_BYTES": 0, "LEAST_BYTES": 1, "QUICK_RUN": 0, "_BLOCK_BYTES": 999}
    for name, value in (settings | {"home": lambda: home}).items():
        monkeypatch.setattr(spill, name, value)


def outputs(ran):
    runs = json.loads(run_json(ran.scene))["data"]["resultData"]["runData"]
    return {node: [each["data"] for each in runs[node]] for node in runs if node != "Start"}


def spilled(scene):
    runs = scene.execution.data.result_data.run_data
    return {node for node in runs if type(runs[node][0].output(0)[0]) is not Item}


@pytest.fixture
def expected(broker_env):
    return outputs(chain(ROWS).run())


def test_nothing_changes(expected, monkeypatch, tmp_path):
    spill_everything(monkeypatch, tmp_path)
    ran = chain(ROWS).run()
    assert spilled(ran.scene) == {"A", "C", "D", "Pass", "Look back"}
    assert outputs(ran) == expected
    assert not list(tmp_path.iterdir())


def test_without_a_disk_the_items_stay(expected, monkeypatch, tmp_path):
    (file := tmp_path / "file").touch()
    spill_everything(monkeypatch, file / "home")
    ran = chain(ROWS).run()
    assert (spilled(ran.scene), outputs(ran)) == (set(), expected)


def test_all_is_saved(expected, world, monkeypatch, tmp_path):
    spill_everything(monkeypatch, tmp_path)

    async def main():
        async with world.process() as executor:
            accepted = await start(executor, chain(), *ROWS)
            return await accepted.stopped(), await stored(executor, accepted.id)

    scene, saved = asyncio.run(main())
    assert {"A", "C"} <= spilled(scene)
    assert outputs(saved) == expected


def test_what_nodes_only_passed_on_is_written_once(monkeypatch, tmp_path):
    spill_everything(monkeypatch, tmp_path)
    flow = (
        Flow(ROWS)
        .add("A", "noOp")
        .add("B", "noOp")
        .add("All", "aggregate", aggregate="aggregateAllItemData")
    )
    ran = flow.run()
    assert spilled(ran.scene) == {"A", "B"}
    assert ran.json("A") == ROWS
    assert [*map(id, ran.json("A"))] == [*map(id, ran.json("B"))]


def test_nothing_is_read_back_for_a_sub_workflow_or_its_caller(monkeypatch, tmp_path):
    called = json.dumps(Flow().add("Own", "set", 3.4).add("More", "set", 3.4).document)
    flow = Flow(ROWS).add("A", "noOp").add("B", "set", 3.4)
    flow.add("Call", "executeWorkflow", source="parameter", workflowJson=called)
    flow.add("Sibling", "set", 3.4, after="A")
    expected = outputs(flow.run())
    spill_everything(monkeypatch, tmp_path)
    with monkeypatch.context() as unreadable:
        unreadable.delattr(compression, "decompress")
        ran = flow.run()
    assert spilled(ran.scene) == {"A", "B", "Call"}
    assert outputs(ran) == expected


def test_a_saved_execution_lets_go_of_the_data(broker_env, local, monkeypatch, tmp_path):
    class Watch(Hooks):
        async def node_finished(self, scene, step, record):
            if step.node == "A":
                self.value = record.output(0)[0].json
            elif step.node == "Pass":
                self.holders = sys.getrefcount(self.value) - 2  # but for us and the argument

    async def main():
        async with local.process() as executor:
            await (await start(executor, chain(), *ROWS)).stopped()

    spill_everything(monkeypatch, tmp_path)
    local.trail = watch = Watch()
    asyncio.run(main())
    assert watch.holders == 0


def test_a_finished_run_is_freed_without_the_collector():
    """A server seldom collects, so a cycle would keep all of an execution's items."""
    called = json.dumps(Flow().document)
    flow = Flow(ROWS).add("Call", "executeWorkflow", source="parameter", workflowJson=called)
    fields = {"values": [{"field1": "n", "field2": "n"}]}
    flow.add("Compare", "compareDatasets", 2.3, after=["Start", "Call"], mergeByFields=fields)

    async def main():
        ran = await flow.run_async()
        assert ran.json(output=1) == ROWS
        return weakref.ref(ran.scene)

    gc.disable()
    try:
        assert asyncio.run(main())() is None
    finally:
        gc.enable()
