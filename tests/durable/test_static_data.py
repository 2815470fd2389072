import asyncio

import pytest

from tests.durable.world import run
from tests.engine.flows import Flow, numbers

pytestmark = pytest.mark.anyio

COUNT = "const data = $getWorkflowStaticData('global'); return {n: data.n = (data.n ?? 0) + 1}"


def unseen():
    operation = "removeItemsSeenInPreviousExecutions"
    return Flow().add("New", "removeDuplicates", 2, operation=operation, dedupeValue="={{$json.n}}")


async def test_concurrent_executions_on_two_servers_each_count_once(world, broker_env):
    flow = Flow().add("Count", "code", 2, jsCode=COUNT).add("Again", "code", 2, jsCode=COUNT)
    async with world.process() as first, world.process() as second:
        runs = await asyncio.gather(*(run(server, flow) for server in [first, second] * 4))
    counted = [ran.json(node)[0]["n"] for ran in runs for node in ("Count", "Again")]
    assert sorted(counted) == list(range(1, 17))


async def test_remove_duplicates_remembers_across_restarts_for_its_own_workflow(world):
    flow = world.add("one", unseen())
    async with world.process() as executor:
        runs = await asyncio.gather(*(run(executor, flow, *numbers(2)) for _ in range(3)))
    assert [item for ran in runs for item in ran.json()] == numbers(2)
    async with world.process() as executor:
        assert (await run(executor, flow, *numbers(3))).json() == [{"n": 3}]
        assert (await run(executor, world.add("other", unseen()))).json() == [{"n": 1}]


async def test_a_script_that_fails_changes_nothing_and_holds_nobody_up(local, broker_env):
    fails = COUNT.replace("return {n:", "if ($json.fail) { data.n = 99; throw 'no' } return {n:")
    flow = Flow().add("Count", "code", 2, jsCode=fails)
    async with local.process() as executor:
        await run(executor, flow)
        assert (await run(executor, flow, {"fail": True})).status == "error"
        assert (await run(executor, flow)).json() == [{"n": 2}]


async def test_a_use_that_was_not_foreseen_is_not_lost_silently(local, broker_env):
    hidden = COUNT.replace("$getWorkflowStaticData", "globalThis['$getWorkflowStatic' + 'Data']")
    async with local.process() as executor:
        ran = await run(executor, Flow().add("Count", "code", 2, jsCode=hidden))
    assert "changes are lost" in ran.warnings()[0]
