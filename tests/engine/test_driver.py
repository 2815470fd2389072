"""An execution's life: hooks, saving and carrying on, limits, timeouts, cancelling and waiting."""

import asyncio
from datetime import UTC, datetime

import msgspec
import pytest

from taskcell_engine.driver import execute
from taskcell_engine.errors import EngineFault
from taskcell_engine.hooks import Hooks
from taskcell_engine.plan import make_plan
from taskcell_engine.services import RunLimits, Services
from taskcell_engine.state import Execution
from taskcell_engine.surroundings import Scene
from tests.engine.flows import Flow, JumpingClock, Ran, Recorder, numbers, tagged


class Saver(Hooks):
    def __init__(self):
        self.saved = []

    async def node_finished(self, scene, step, record):
        self.saved.append(msgspec.json.encode(scene.execution))


def cycle(**settings):
    return Flow(numbers(10), **settings).add("A", "noOp").add("B", "noOp").connect("B", "A")


def history(ran):
    runs = ran.result.run_data
    return ran.order, {name: [(run.source, run.data) for run in runs[name]] for name in runs}


@pytest.mark.parametrize("order", ["v0", "v1"])
def test_an_execution_saved_after_any_node_carries_on_to_the_same_end(order):
    flow = Flow(numbers(3), executionOrder=order).add("Early", "noOp")
    flow.add("Loop", "splitInBatches", 3, after="Start").add("Body", "noOp", after=("Loop", 1))
    flow.connect("Body", "Loop").add("Merge", "merge", 3.2, after=["Early", "Loop"])
    flow.add("Back", "set", 3.4, **tagged(was="={{ $('Start').item.json.n }}"))
    saver = Saver()
    whole = flow.run(hooks=[saver])
    assert [json["was"] for json in whole.json("Back", run=0)[:3]] == [1, 2, 3]

    plan = make_plan(flow.load())
    for saved in saver.saved:
        scene = Scene(plan.workflow, msgspec.json.decode(saved, type=Execution), Services())
        asyncio.run(execute(plan, scene))
        assert (scene.execution.status, history(Ran(scene))) == ("success", history(whole))


def test_hooks_hear_of_each_stage_in_order():
    recorder = Recorder()
    Flow().add("A", "noOp").run(hooks=[recorder])
    assert recorder.events == ["started", "> Start", "< Start", "> A", "< A", "success"]


def test_a_cycle_stops_at_the_limit_of_runs():
    ran = cycle().run(limits=RunLimits(node_runs=50))
    assert (ran.status, len(ran.order)) == ("error", 50)
    assert "limit of 50 node runs" in ran.error.message
    assert Flow().add("A", "noOp").run(limits=RunLimits(node_runs=2)).status == "success"


def test_a_cycle_that_multiplies_its_items_stops_at_the_limit_of_items():
    flow = Flow(numbers(1)).add("A", "noOp").add("Twice", "merge", 3.2, after=["A", "A"])
    ran = flow.connect("Twice", "A").run(limits=RunLimits(items=1000))
    assert "limit of 1,000 items" in ran.error.message


@pytest.mark.parametrize(
    ("flow", "limits"),
    [
        (cycle(executionTimeout=0.05), RunLimits()),
        (Flow().add("Wait", "wait", 1.1, amount=60), RunLimits(seconds=0.05)),
    ],
)
def test_a_timeout_cancels_a_busy_or_a_sleeping_execution(flow, limits):
    ran = flow.run(limits=limits)
    assert (ran.status, ran.error.message) == ("canceled", "The execution timed out after 0.05 s")
    assert len(ran.execution.data.execution_data.stack) == 1


def test_cancelling_ends_the_execution_and_is_passed_on():
    recorder = Recorder()

    async def cancel_it():
        task = asyncio.create_task(cycle().run_async(hooks=[recorder]))
        await asyncio.sleep(0.01)
        task.cancel()
        await task

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(cancel_it())
    assert recorder.events[-1] == "canceled"


def test_a_node_cannot_continue_past_a_missing_broker(tmp_path):
    flow = Flow().add("Code", "code", 2, jsCode="return []", settings={"continueOnFail": True})
    with pytest.raises(EngineFault):
        flow.run(broker=f"unix:{tmp_path}/nothing")


@pytest.mark.parametrize(
    ("parameters", "seconds"),
    [
        ({}, 5),
        ({"amount": 64.9}, 64.9),
        ({"amount": 1, "unit": "minutes"}, 60),
        ({"resume": "specificTime", "dateTime": "2030-01-01T01:00:30"}, 30),
        ({"resume": "specificTime", "dateTime": "2001-01-01T00:00:00Z"}, 0),
    ],
)
def test_a_short_wait_sleeps(parameters, seconds):
    clock = JumpingClock()
    flow = Flow(numbers(2), timezone="Europe/Paris").add("Wait", "wait", 1.1, **parameters)
    ran = flow.add("After", "noOp").run(clock=clock)
    assert (clock.sleeps, ran.json("After")) == ([seconds], numbers(2))


@pytest.mark.parametrize(
    ("version", "parameters", "until"),
    [
        (1, {}, (2030, 1, 1, 1)),
        (1.1, {"amount": 65}, (2030, 1, 1, 0, 1, 5)),
        (1.1, {"resume": "webhook"}, (3000, 1, 1)),
        (1.1, {"resume": "form", "limitWaitTime": True, "resumeUnit": "days"}, (2030, 1, 2)),
    ],
)
def test_a_long_wait_suspends_with_the_node_back_on_the_stack(version, parameters, until):
    flow = Flow().add("Wait", "wait", version, **parameters).add("After", "noOp")
    ran = flow.run(clock=JumpingClock())
    state = ran.execution.data
    assert (ran.status, ran.order) == ("waiting", ["Start", "Wait"])
    assert state.wait_till == datetime(*until, tzinfo=UTC)
    assert [step.node for step in state.execution_data.stack] == ["Wait"]


def test_a_schedule_starts_with_the_time_in_the_workflows_zone():
    flow = Flow(timezone="America/New_York")
    flow.document["nodes"][0].update(type="n8n-nodes-base.scheduleTrigger", parameters={"rule": {}})
    [item] = flow.run(clock=JumpingClock()).json()
    assert item["timestamp"] == "2029-12-31T19:00:00.000-05:00"
    assert item["Readable date"] == "December 31st 2029, 7:00:00 pm"
    assert item["Timezone"] == "America/New_York (UTC-05:00)"
