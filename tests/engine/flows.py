"""Build and run small workflows in tests.

    assert run_node("limit", [{"n": 1}, {"n": 2}], maxItems=1).json() == [{"n": 1}]

    flow = Flow([{"n": 1}]).add("A", "noOp").add("B", "noOp", after="Start")
    flow.add("Merge", "merge", 3.2, after=["A", "B"], settings={"executeOnce": True})
    assert flow.run().order == ["Start", "A", "B", "Merge"]

A test whose workflow needs a cell asks for the `broker_env` fixture.
"""

import asyncio
import json
from datetime import UTC, datetime, timedelta

from taskcell_engine.driver import execute
from taskcell_engine.hooks import Hooks
from taskcell_engine.loader import parse_workflow
from taskcell_engine.plan import make_plan
from taskcell_engine.services import Clock, Services
from taskcell_engine.surroundings import Scene


class JumpingClock(Clock):
    """Notes each sleep and returns at once."""

    def __init__(self):
        self.sleeps = []

    def now(self):
        return datetime(2030, 1, 1, tzinfo=UTC) + timedelta(seconds=sum(self.sleeps))

    async def sleep(self, seconds):
        self.sleeps.append(seconds)


class Flow:
    """A workflow file in the making. `Start` gives `items`: plain objects or `{"json": ...}`."""

    def __init__(self, items=None, **settings):
        self.document = {
            "nodes": [],
            "connections": {},
            "settings": {"executionOrder": "v1", **settings},
            "pinData": {} if items is None else {"Start": items},
        }
        self.add("Start", "manualTrigger", after=[])

    def add(self, name, kind, version=1, /, *, after=None, settings=None, **parameters):
        """Add a node below the others, fed by the last one or else by `after`, one per input.

        Each of `after` is a name or a (name, output) pair. `settings` are keys of the node itself.
        """
        nodes = self.document["nodes"]
        after = nodes[-1]["name"] if after is None else after
        nodes.append(
            {
                "name": name,
                "type": kind if "." in kind else f"n8n-nodes-base.{kind}",
                "typeVersion": version,
                "position": [0, 100 * len(nodes)],
                "parameters": parameters,
                **(settings or {}),
            }
        )
        for index, source in enumerate(after if isinstance(after, list) else [after]):
            self.connect(source, name, index)
        return self

    def connect(self, source, target, input_index=0):
        name, output = (source, 0) if isinstance(source, str) else source
        outputs = self.document["connections"].setdefault(name, {"main": []})["main"]
        outputs += [[] for _ in range(output + 1 - len(outputs))]
        outputs[output].append({"node": target, "type": "main", "index": input_index})
        return self

    def load(self):
        return parse_workflow(json.dumps(self.document).encode())

    def save(self, path):
        path.write_text(json.dumps(self.document))
        return path

    def run(self, **options):
        """Raises WorkflowError if the workflow is refused. Other options go to `Services`."""
        return asyncio.run(self.run_async(**options))

    async def run_async(self, *, until=None, hooks=(), **options):
        plan = make_plan(self.load(), until=until)
        async with Services(**options) as services:
            scene = Scene(plan.workflow, plan.new_execution(), services)
            await execute(plan, scene, hooks)
        return Ran(scene)


def run_node(kind, items, version=1, /, **parameters):
    """Run one node, named `Node`, over the items."""
    return Flow(items).add("Node", kind, version, **parameters).run()


class Ran:
    """A finished execution. Where no node is named, the last one that ran is meant."""

    def __init__(self, scene):
        self.scene = scene
        self.execution = scene.execution
        self.binaries = scene.binaries
        self.status = scene.execution.status
        self.result = scene.execution.data.result_data
        self.error = self.result.error

    @property
    def order(self):
        runs = self.result.run_data
        ordered = sorted((run.execution_index, name) for name in runs for run in runs[name])
        return [name for _, name in ordered]

    def record(self, node=None, run=-1):
        return self.result.run_data[node or self.result.last_node_executed][run]

    def items(self, node=None, output=0, run=-1):
        record = self.record(node, run)
        assert record.data is not None, record.error
        return record.output(output)

    def json(self, node=None, output=0, run=-1):
        return [item.json for item in self.items(node, output, run)]

    def warnings(self, node=None, run=-1):
        return [hint.message for hint in self.record(node, run).hints]


class Recorder(Hooks):
    """Notes what the hooks are told."""

    def __init__(self):
        self.events, self.skipped = [], []

    async def execution_started(self, scene):
        self.events.append("started")

    async def node_started(self, scene, step):
        self.events.append(f"> {step.node}")

    async def node_finished(self, scene, step, record):
        self.events.append(f"< {step.node}")

    async def node_skipped(self, scene, node, reason):
        self.skipped.append((node, reason))

    async def execution_finished(self, scene):
        self.events.append(scene.execution.status)


def numbers(count):
    return [{"n": n} for n in range(1, count + 1)]


def tagged(**numeric_fields):
    """Parameters for Set 3.4 that add these fields."""
    rows = [{"name": k, "value": v, "type": "number"} for k, v in numeric_fields.items()]
    return {"assignments": {"assignments": rows}, "includeOtherFields": True}


def above(limit):
    """Parameters for If 2.2, Filter 2.2 or a rule of Switch 3: is `n` above the limit?"""
    operator = {"type": "number", "operation": "gt"}
    condition = {"leftValue": "={{ $json.n }}", "rightValue": limit, "operator": operator}
    options = {"typeValidation": "strict", "version": 2}
    return {"conditions": {"options": options, "conditions": [condition], "combinator": "and"}}
