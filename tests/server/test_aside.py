import asyncio
import threading

import pytest

from taskcell_engine.aside import aside, at_home
from taskcell_engine.hooks import Hooks
from tests.engine.flows import Flow, numbers, tagged

pytestmark = pytest.mark.anyio


async def test_the_loop_goes_on_while_work_blocks_and_shared_parts_stay_on_it():
    released = threading.Event()

    async def thread_id():
        return threading.get_ident()

    async def work():
        return released.wait(30), await thread_id(), await at_home(thread_id())

    asyncio.get_running_loop().call_soon(released.set)
    was_released, away, home = await aside(work())
    assert was_released and away != home == threading.get_ident()


async def test_cancelling_reaches_what_it_waits_for_at_home():
    began, ended = asyncio.Event(), asyncio.Event()

    async def forever():
        began.set()
        try:
            await asyncio.Future()
        finally:
            ended.set()

    task = asyncio.create_task(aside(at_home(forever())))
    await began.wait()
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    await asyncio.wait_for(ended.wait(), 30)


@pytest.mark.parametrize(("count", "gives_way"), [(10, False), (20_000, True)])
async def test_a_node_with_many_items_gives_way(count, gives_way):
    class Watch(Hooks):
        async def node_started(self, scene, step):
            self.other = asyncio.create_task(asyncio.sleep(0))

        async def node_finished(self, scene, step, record):
            self.gave_way = self.other.done()

    watch = Watch()
    ran = await Flow(numbers(count)).add("Set", "set", 3.4, **tagged(a=1)).run_async(hooks=[watch])
    assert (watch.gave_way, ran.json()[-1]) == (gives_way, {"n": count, "a": 1})


async def test_such_a_node_still_reaches_a_cell(broker_env):
    flow = Flow(numbers(2000)).add("Set", "set", 3.4, **tagged(a="={{ Math.max($json.n, 5) }}"))
    assert (await flow.run_async()).json()[0] == {"n": 1, "a": 5}
