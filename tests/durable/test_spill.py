"""Runs whose data has left memory read, save and report as if it had not."""

import asyncio
import json

import pytest

from taskcell_engine import spill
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
