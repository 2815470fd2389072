import asyncio

import pytest

from taskcell import InvalidInput
from taskcell_engine.durable import WrongStatus, load
from taskcell_engine.http import Network
from taskcell_engine.services import Clock
from tests.durable.world import DAY, run, settle, start, stored
from tests.engine.flows import Flow, numbers
from tests.http.mock import Mock
from tests.server.hosts import triggered

pytestmark = pytest.mark.anyio


def failing(flow):
    return flow.add("Stop", "stopAndError", errorMessage="out of stock")


def handler(**settings):
    return triggered("errorTrigger", flow_settings=settings)


@pytest.fixture
def flaky():
    """Its /flaky fails for each `n` in `failing`."""
    with Mock() as mock:
        mock.failing = set()
        mock.routes["flaky"] = lambda seen: (
            500 if seen.query["n"] in mock.failing else 200,
            {},
            b"",
        )
        yield mock


def fetching(mock):
    url = f"={mock.url}/flaky?n={{{{ $json.n }}}}"
    return Flow().add("Fetch", "httpRequest", 4.2, url=url).add("After", "noOp")


async def retry(executor, execution_id):
    await (await executor.retry(await load(executor.store, execution_id))).stopped()
    return await stored(executor, execution_id)


async def test_a_failure_starts_the_error_workflow_with_its_details(world):
    world.add("alarm", handler())
    flow = world.add("shop", failing(Flow(errorWorkflow="alarm")))
    async with world.process() as executor:
        failed = await run(executor, flow, mode="webhook")
        await settle(executor)
        (row,) = await executor.store.newest(5, workflow="alarm")
        (report,) = (await stored(executor, row.id)).json()
    error = report["execution"].pop("error")
    assert (row.mode, error["message"], error["node"]["name"]) == ("error", "out of stock", "Stop")
    assert report == {
        "execution": {"id": failed.execution.id, "lastNodeExecuted": "Stop", "mode": "webhook"},
        "workflow": {"id": "shop", "name": "Shop"},
    }


async def test_running_out_of_time_is_reported_and_a_callee_that_it_cancels_is_not(local):
    local.clock = Clock()
    local.add("alarm", handler())
    local.add("slow", Flow(errorWorkflow="alarm").add("Wait", "wait", 1.1, amount=60))
    flow = Flow(errorWorkflow="alarm", executionTimeout=1)
    flow.add("Call", "executeWorkflow", 1.2, workflowId="slow")
    async with local.process() as executor:
        assert (await run(executor, flow)).status == "canceled"
        await settle(executor)
        (row,) = await executor.store.newest(5, workflow="alarm")
        (report,) = (await stored(executor, row.id)).json()
    assert report["execution"]["lastNodeExecuted"] == "Call"
    assert "timed out" in report["execution"]["error"]["message"]


async def test_error_workflows_set_off_neither_themselves_nor_each_other(local):
    local.add("ping", failing(handler(errorWorkflow="pong")))
    local.add("pong", failing(handler(errorWorkflow="ping")))
    own = local.add("own", failing(Flow()).add("Trigger", "errorTrigger", after=[]))
    own.connect("Trigger", "Stop")
    async with local.process() as executor:
        await run(executor, failing(Flow(errorWorkflow="ping")))
        await run(executor, own)
        await settle(executor)
        rows = await executor.store.newest(10)
    assert sorted(row.workflow_id for row in rows if row.mode == "error") == ["own", "ping"]


async def test_a_missing_error_workflow_is_logged_and_the_failure_is_saved(local, caplog):
    async with local.process() as executor:
        assert (await run(executor, failing(Flow(errorWorkflow="gone")))).status == "error"
    assert "no workflow has the id 'gone'" in caplog.text


async def test_retry_goes_on_from_the_failed_node_once(world, flaky):
    world.extras, flaky.failing = [Network(["127.0.0.1"])], {"1"}
    async with world.process() as executor:
        failed = await run(executor, fetching(flaky))
        flaky.failing.clear()
        both = [retry(executor, failed.execution.id) for _ in range(2)]
        outcomes = await asyncio.gather(*both, return_exceptions=True)
    (ran,) = [outcome for outcome in outcomes if not isinstance(outcome, WrongStatus)]
    assert (failed.status, ran.status, ran.order) == (
        "error",
        "success",
        ["Start", "Fetch", "After"],
    )
    assert world.trail.nodes == ["Start", "Fetch", "Fetch", "After"]


async def test_retry_does_not_repeat_the_calls_of_a_sub_workflow_that_succeeded(local, flaky):
    local.extras, flaky.failing = [Network(["127.0.0.1"])], {"2"}
    local.add("fetch", fetching(flaky))
    flow = Flow().add("Call", "executeWorkflow", 1.2, workflowId="fetch", mode="each")
    async with local.process() as executor:
        failed = await run(executor, flow, *numbers(3))
        flaky.failing.clear()
        assert len((await retry(executor, failed.execution.id)).items()) == 3
    assert [seen.query["n"] for seen in flaky.seen] == ["1", "2", "2", "3"]


async def test_a_cancelled_wait_never_wakes_and_a_retry_waits_anew(world):
    async with world.process() as executor:
        waiting = await run(executor, Flow().add("Wait", "wait").add("After", "noOp"))
        await executor.cancel(execution_id := waiting.execution.id)
        await world.clock.sleep(DAY)
        await settle(executor)
        assert (await stored(executor, execution_id)).error.message == "The execution was cancelled"
        with pytest.raises(WrongStatus, match="'canceled'"):
            await executor.cancel(execution_id)
        ran = await retry(executor, execution_id)
    assert (ran.status, ran.order) == ("waiting", ["Start", "Wait"])


async def test_what_json_cannot_hold_is_refused_or_fails_only_its_execution(local, monkeypatch):
    async def garble(self, run):
        return [[run.items[0].with_json({"text": "\ud800"})]]

    monkeypatch.setattr("taskcell_engine.nodes.no_op.NoOp.execute", garble)
    async with local.process() as executor:
        with pytest.raises(InvalidInput, match="JSON cannot"):
            await start(executor, Flow(), {"text": "\ud800"})
        ran = await run(executor, Flow().add("Garble", "noOp"))
        assert len(await executor.store.newest(5)) == 1
    assert ran.status == "error"
    assert "cannot be saved" in ran.error.message
