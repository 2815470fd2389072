import asyncio

import pytest

from taskcell_engine.binary import BinaryStore, describe
from taskcell_engine.durable import NotFound, NotWaiting
from taskcell_engine.items import Item
from tests.durable.world import DAY, address, run, settle, start, stored
from tests.engine.flows import Flow, numbers, tagged

pytestmark = pytest.mark.anyio

THREE_DAYS = {"amount": 3, "unit": "days"}


def waits(**parameters):
    flow = Flow().add("Before", "set", 3.4, **tagged(before=1))
    flow.add("Wait", "wait", 1.1, **parameters)
    return flow.add("After", "set", 3.4, **tagged(was="={{ $('Start').item.json.n }}"))


def calls(workflow_id, **parameters):
    flow = Flow().add("Call", "executeWorkflow", 1.2, workflowId=workflow_id, **parameters)
    return flow.add("Back", "noOp")


async def call(executor, execution, json, suffix=""):
    pause = await executor.find_pause(*address(executor, execution, suffix))
    return (await (await executor.resume(pause, [[Item(json)]])).stopped()).execution


async def test_a_three_day_wait_goes_on_once_after_a_restart(world):
    async with world.process() as executor:
        waiting = await run(executor, waits(**THREE_DAYS), *numbers(2))
        assert (waiting.status, executor.running) == ("waiting", 0)
    await world.clock.sleep(3 * DAY - 1)
    async with world.process() as first, world.process() as second:
        await settle(first)
        assert (await stored(first, waiting.execution.id)).status == "waiting"
        await world.clock.sleep(1)
        await asyncio.gather(settle(first), settle(second))
        ran = await stored(first, waiting.execution.id)
    assert ran.json() == [{"n": n, "before": 1, "was": n} for n in (1, 2)]
    assert ran.order == world.trail.nodes == ["Start", "Before", "Wait", "After"]
    assert ran.status == ran.record("Wait").execution_status == "success"


async def test_of_racing_calls_to_two_servers_one_resumes(world):
    async with world.process() as first, world.process() as second:
        execution = (await run(first, waits(resume="webhook"))).execution
        racing = [
            call(server, execution, {"by": n}) for n, server in enumerate([first, second] * 4)
        ]
        outcomes = await asyncio.gather(*racing, return_exceptions=True)
        (winner,) = [n for n, outcome in enumerate(outcomes) if not isinstance(outcome, NotWaiting)]
        assert (await stored(first, execution.id)).json() == [{"by": winner, "was": 1}]
    assert world.trail.nodes.count("After") == 1


async def test_a_call_that_comes_just_before_the_wait_is_held_for_it(world):
    async with world.process(dispatch=lambda *_: None, sweeps=False) as executor:
        accepted = await start(executor, waits(resume="webhook"))
        execution = (await stored(executor, accepted.id)).execution
        early = asyncio.create_task(executor.find_pause(*address(executor, execution)))
        assert not (await asyncio.wait([early], timeout=0.1))[0]
        await executor.work(await executor.store.summary(accepted.id))
        await executor.resume(await early)
        # It is queued again, but a repeated call must not be kept for a later Wait.
        repeated = asyncio.create_task(executor.find_pause(*address(executor, execution)))
        with pytest.raises(NotWaiting):
            await asyncio.wait_for(repeated, 4)


async def test_only_the_url_that_the_workflow_saw_resumes_it(local):
    link = {"name": "url", "value": "={{ $execution.resumeUrl }}", "type": "string"}
    flow = Flow().add("Link", "set", 3.4, assignments={"assignments": [link]})
    flow.add("Wait", "wait", 1.1, resume="webhook", options={"webhookSuffix": "={{ 6 * 7 }}"})
    async with local.process() as executor:
        ran = await run(executor, flow)
        token = ran.json("Link")[0]["url"].partition("/webhook-waiting/")[2]
        wrong = [(token, ""), (ran.execution.id, "42"), (token[:-1] + "x", "42"), ("\0\ud800", "")]
        for guess in wrong:
            with pytest.raises(NotFound):
                await executor.find_pause(*guess)
        assert (await executor.find_pause(token, "42")).node.name == "Wait"


@pytest.mark.parametrize(
    ("time", "status"), [("9999-12-31T23:59:59-08:00", "waiting"), ("0000-01-01", "success")]
)
async def test_a_time_may_lie_beyond_pythons_calendar(local, broker_env, time, status):
    async with local.process() as executor:
        assert (await run(executor, waits(resume="specificTime", dateTime=time))).status == status


async def test_a_wait_for_a_time_cannot_be_cut_short_by_url(local):
    async with local.process() as executor:
        execution = (await run(executor, waits(**THREE_DAYS))).execution
        with pytest.raises(NotFound):
            await call(executor, execution, {})


async def test_a_call_that_never_comes_passes_the_input_on_at_the_limit(local):
    async with local.process() as executor:
        execution = (await run(executor, waits(resume="webhook", limitWaitTime=True))).execution
        await local.clock.sleep(3600)
        await settle(executor)
        assert (await stored(executor, execution.id)).json() == [{"n": 1, "before": 1, "was": 1}]
        with pytest.raises(NotWaiting):
            await call(executor, execution, {})


async def test_files_from_before_and_from_the_call_are_kept(world):
    early, late = BinaryStore(), BinaryStore()
    files = [store.put(data, describe(data)) for store, data in ((early, b"\0a"), (late, b"\xffb"))]
    async with world.process() as executor:
        execution = (await run(executor, waits(resume="webhook"), binaries=early)).execution
        pause = await executor.find_pause(*address(executor, execution))
        resumed = await executor.resume(pause, [[Item({}, {"data": files[1]})]], binaries=late)
        await resumed.stopped()
        ran = await stored(executor, execution.id)
    assert ran.items("Wait")[0].binary == {"data": files[1]}
    assert [ran.binaries.get(file) for file in files] == [b"\0a", b"\xffb"]


async def test_a_loop_waits_in_every_round(local):
    flow = Flow().add("Loop", "splitInBatches", 3)
    flow.add("Wait", "wait", 1.1, after=[("Loop", 1)], **THREE_DAYS).connect("Wait", "Loop")
    flow.add("Done", "noOp", after=[("Loop", 0)])
    async with local.process() as executor:
        execution = (await run(executor, flow, *numbers(3))).execution
        for _ in range(3):
            assert (await stored(executor, execution.id)).status == "waiting"
            await local.clock.sleep(3 * DAY)
            await settle(executor)
        assert (await stored(executor, execution.id)).json("Done") == numbers(3)


async def test_a_parent_waits_for_each_call_of_a_sub_workflow_as_it_was(world):
    world.add("inner", waits(resume="webhook"))
    world.add("middle", calls("inner"))
    async with world.process() as executor:
        first = (await run(executor, calls("middle", mode="each"), *numbers(2))).execution
        second = await call(executor, first, {"answer": "a"})
        assert second.status == "waiting"
        with pytest.raises(NotFound):
            await call(executor, first, {"answer": "the first link again"})
    world.workflows.clear()
    async with world.process() as executor:
        await call(executor, second, {"answer": "b"})
        ran = await stored(executor, first.id)
        inner = await stored(executor, first.with_callees()[-1].id)
    assert ran.json("Back") == [{"answer": "a", "was": 1}, {"answer": "b", "was": 2}]
    assert ran.order == ["Start", "Call", "Back"]
    assert inner.json("After") == [{"answer": "a", "was": 1}]
    assert world.trail.nodes.count("Before") == 2


async def test_a_parent_gets_the_failure_of_a_sub_workflow_that_waited(local):
    local.add("inner", waits(**THREE_DAYS).add("Stop", "stopAndError", errorMessage="too late"))
    async with local.process() as executor:
        execution = (await run(executor, calls("inner"))).execution
        await local.clock.sleep(3 * DAY)
        await settle(executor)
        ran = await stored(executor, execution.id)
    assert (ran.status, ran.error.node_name, ran.error.message) == ("error", "Call", "too late")


async def test_a_sub_workflow_that_is_not_waited_for_lives_on_by_itself(local):
    local.add("inner", waits(**THREE_DAYS))
    async with local.process() as executor:
        parent = await run(executor, calls("inner", options={"waitForSubWorkflow": False}))
        await settle(executor)
        await local.clock.sleep(3 * DAY)
        await settle(executor)
        (row,) = await executor.store.newest(10, workflow="inner")
    assert (parent.status, row.status, row.last_node) == ("success", "success", "After")
