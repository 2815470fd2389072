"""A database, a clock and a folder of workflows, which outlast any one executor."""

import asyncio
from contextlib import asynccontextmanager

from taskcell_engine.durable import Executor, load
from taskcell_engine.hooks import Hooks
from taskcell_engine.items import Item
from taskcell_engine.plan import make_plan
from taskcell_engine.services import Services
from taskcell_engine.store import Store
from tests.engine.flows import JumpingClock, Ran

DAY = 86_400


class Trail(Hooks):
    """The names of the nodes that were started, in any process."""

    def __init__(self):
        self.nodes = []

    async def node_started(self, scene, step):
        self.nodes.append(step.node)


class World:
    def __init__(self, url):
        self.url = url
        self.clock = JumpingClock()
        self.trail = Trail()
        self.workflows = {}
        self.extras = []

    def add(self, workflow_id, flow):
        flow.document.update(id=workflow_id, name=workflow_id.title())
        self.workflows[workflow_id] = flow.load()
        return flow

    @asynccontextmanager
    async def process(self, **options):
        services = Services(clock=self.clock, find_workflow=self.workflows.get, extras=self.extras)
        async with (
            await Store.open(self.url) as store,
            services,
            Executor(store, services, [self.trail], **options) as executor,
        ):
            yield executor


async def start(executor, flow, *items, **options):
    plan = make_plan(flow.load(), pins={})
    return await executor.accept(plan, [Item(json) for json in items or [{"n": 1}]], **options)


async def run(executor, flow, *items, **options):
    """Until it ends or waits. The result is what the store has."""
    accepted = await start(executor, flow, *items, **options)
    await accepted.stopped()
    return await stored(executor, accepted.id)


async def stored(executor, execution_id):
    return Ran((await load(executor.store, execution_id)).scene(executor.services))


async def settle(executor):
    """Sweep until nothing is queued or running."""
    async with asyncio.timeout(30):
        while True:
            await executor.sweep()
            counts = await executor.store.counts()
            if not (counts["queued"] or counts["running"] or executor.running):
                return
            await asyncio.sleep(0.01)


def address(executor, execution, suffix=""):
    """The token and suffix of the URL that resumes it."""
    url = executor.services.resume_url(execution.with_callees()[-1])
    return url.rpartition("/")[2], suffix
