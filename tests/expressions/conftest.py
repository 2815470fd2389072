import asyncio
from contextlib import AsyncExitStack

import pytest

from taskcell_engine.driver import execute
from taskcell_engine.expressions import evaluate
from taskcell_engine.items import Source
from taskcell_engine.plan import make_plan
from taskcell_engine.services import Services
from taskcell_engine.surroundings import Scene, Surroundings
from tests.engine.flows import Flow


class WatchedView(Surroundings):
    """The real view, which also notes the items that each task was given."""

    def __init__(self, *args):
        super().__init__(*args)
        self.tasks = []

    async def run_javascript(self, code, items, variables):
        self.tasks.append([item.json for item in items])
        return await super().run_javascript(code, items, variables)


class Bench:
    """Evaluates parameters for `Node` in Start -> Node, beside `Later`, which never runs."""

    def __init__(self, runner, services):
        self.run = runner.run
        self.services = services
        self.view = None

    def load(self, items, **settings):
        flow = Flow([{"json": item} for item in items], **settings)
        flow.add("Node", "noOp").add("Later", "noOp", after=[])
        plan = make_plan(flow.load())
        scene = Scene(plan.workflow, plan.new_execution(), self.services)
        self.run(execute(plan, scene, ()))
        items = scene.execution.data.result_data.run_data["Start"][0].output(0)
        node = plan.workflow.nodes["Node"]
        self.view = WatchedView(scene, node, items, Source("Start"), 0, print)
        return self

    def evaluate(self, tree, **options):
        return self.run(evaluate(tree, self.view.items, self.view, **options))

    def column(self, template, **options):
        read = self.evaluate({"value": template}, **options).reader("value")
        return [read(index) for index in range(len(self.view.items))]

    def script(self, code):
        return self.run(self.view.run_script(code, self.view.items)).value


@pytest.fixture
def bench(broker_env):
    with asyncio.Runner() as runner:
        stack = AsyncExitStack()
        yield Bench(runner, runner.run(stack.enter_async_context(Services())))
        runner.run(stack.aclose())
