"""What is read back is what was there, whenever it was saved, and a save costs what is new."""

import asyncio
from datetime import UTC, datetime

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from taskcell_engine.binary import BinaryStore
from taskcell_engine.driver import execute
from taskcell_engine.durable import Saved
from taskcell_engine.durable.replay import Replay
from taskcell_engine.hooks import Hooks
from taskcell_engine.items import Item
from taskcell_engine.plan import make_plan
from taskcell_engine.services import RunLimits, Services
from tests.engine.flows import Flow, above, numbers, tagged


class Journalist(Hooks):
    """Saves after every `every` nodes."""

    def __init__(self, flow, items, every=1, check=False):
        self.plan = make_plan(flow.load(), pins={})
        execution = self.plan.new_execution([Item(json) for json in items])
        self.saved = Saved.new(self.plan, execution, BinaryStore(), datetime.now(UTC))
        self.entries, self._every, self._check = [], every, check
        scene = self.saved.scene(Services(limits=RunLimits(node_runs=40 if check else 10_000)))
        asyncio.run(execute(self.plan, scene, [self]))

    async def node_finished(self, scene, step, record):
        if record.execution_index % self._every == 0:
            await self.execution_finished(scene)

    async def execution_finished(self, scene):
        self.entries.append(self.saved.change().entry)
        if self._check:
            assert as_json(self.read_back()) == as_json(scene.execution)

    def read_back(self):
        workflows = {self.saved.summary.workflow_version: self.plan.workflow}
        replay = Replay(self.entries, workflows)
        return replay.calls[self.saved.execution.id].execution


def as_json(execution):
    return msgspec.json.encode(execution)


KINDS = [
    ("noOp", 1, 1, 1, {}),
    ("set", 3.4, 1, 1, tagged(seen=1)),
    ("if", 2.2, 1, 2, above(2)),
    ("merge", 3.2, 2, 1, {}),
    ("splitInBatches", 3, 1, 2, {"batchSize": 2}),
    ("stopAndError", 1, 1, 1, {"errorMessage": "stop"}),
]


@st.composite
def flows(draw):
    flow = Flow(executionOrder=draw(st.sampled_from(["v0", "v1"])))
    outputs, names = [("Start", 0)], []
    for number, kind in enumerate(draw(st.lists(st.sampled_from(KINDS), min_size=1, max_size=7))):
        name, version, inputs, width, parameters = kind
        after = [draw(st.sampled_from(outputs)) for _ in range(inputs)]
        flow.add(f"N{number}", name, version, after=after, **parameters)
        outputs += [(f"N{number}", output) for output in range(width)]
        names.append(f"N{number}")
    for _ in range(draw(st.integers(0, 2))):
        flow.connect(draw(st.sampled_from(outputs)), draw(st.sampled_from(names)))
    return flow


@settings(max_examples=120)
@given(flows(), st.integers(1, 4))
def test_any_workflow_reads_back_as_it_stood_at_every_save(flow, every):
    Journalist(flow, numbers(5), every, check=True)


def test_values_survive_exactly():
    values = {"b": 2**70, "a": [0.1, 1, 1.5e300, None, "\0é😀"], "": {"2": True, "1": {}}}
    execution = Journalist(Flow().add("A", "noOp"), [values]).read_back()
    assert repr(execution.last_items()[0].json) == repr(values)


def loop(order):
    flow = Flow(executionOrder=order).add("Loop", "splitInBatches", 3)
    flow.add("Work", "set", 3.4, after=[("Loop", 1)], **tagged(done=1)).connect("Work", "Loop")
    # Steps pile up on the stack for the one, and in the waiting room for the other.
    flow.add("Side", "noOp", after="Work")
    return flow.add("Merge", "merge", 3.2, after=["Work", ("Loop", 0)])


@pytest.mark.parametrize("order", ["v0", "v1"])
def test_a_save_late_in_a_long_loop_is_as_small_as_an_early_one(order):
    sizes = [len(entry) for entry in Journalist(loop(order), numbers(300)).entries]
    assert len(sizes) > 900
    assert sorted(sizes)[-10] < 1.5 * max(sizes[5:15])


def test_items_that_pass_unchanged_are_stored_once():
    flow = Flow().add("If", "if", 2.2, **above(0)).add("Same", "noOp").add("Top", "limit")
    entries = Journalist(flow, [{"n": 1, "text": "only once"}]).entries
    assert b"".join(entries).count(b"only once") == 1
