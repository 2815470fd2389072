import pytest

from taskcell_engine.durable import load
from taskcell_engine.http import Credentials
from taskcell_engine.library import Library
from taskcell_engine.server.scheduler import Scheduler
from taskcell_engine.server.site import Site
from tests.durable.world import DAY, World, settle
from tests.server.hosts import save_all, triggered

pytestmark = pytest.mark.anyio

HOUR = 3600


def daily_at(hour):
    rule = {"interval": [{"triggerAtHour": hour}]}
    return triggered("scheduleTrigger", 1.2, rule=rule, flow_settings={"timezone": "Asia/Tokyo"})


async def fired_at(executor):
    await settle(executor)
    rows = await executor.store.newest(100)
    executions = [(await load(executor.store, row.id)).execution for row in rows]
    assert all(execution.mode == "trigger" for execution in executions)
    return sorted(execution.last_items()[0].json["timestamp"][:16] for execution in executions)


async def test_a_schedule_fires_once_however_many_servers_run(tmp_path):
    # The clock starts at 09:00 in Tokyo.
    world, folder = World(f"sqlite:///{tmp_path}/db"), save_all(tmp_path, {"daily": daily_at(10)})
    site = Site(Library(folder), Credentials())
    await site.refresh()
    async with world.process() as one, world.process() as other:
        schedulers = [Scheduler(site, executor, world.clock) for executor in (one, other)]

        async def after(seconds):
            await world.clock.sleep(seconds)
            for scheduler in schedulers:
                await scheduler.fire_due()
            return await fired_at(one)

        assert await after(HOUR - 1) == []
        assert await after(1) == await after(1) == ["2030-01-01T10:00"]
        # A machine that slept through three of them makes up for one.
        assert (await after(3 * DAY))[1:] == (await after(1))[1:] == ["2030-01-04T10:00"]

        daily_at(11).save(folder / "daily.json")
        await site.refresh()
        assert (await after(HOUR))[2:] == ["2030-01-04T11:00"]

        (folder / "daily.json").unlink()
        await site.refresh()
        assert len(await after(DAY)) == 3
