"""The execution so far, as the engine's `Scene`, fetched from n8n a few nodes at a time."""

import asyncio
import dataclasses
from collections.abc import Collection, Hashable
from functools import lru_cache

import msgspec

from taskcell import codec
from taskcell_engine.loader import parse_workflow
from taskcell_engine.n8n_runner.channel import Channel
from taskcell_engine.n8n_runner.messages import TaskData
from taskcell_engine.n8n_runner.stored_runs import read_items, read_runs
from taskcell_engine.n8n_runner.task import Task
from taskcell_engine.services import Services
from taskcell_engine.state import Execution
from taskcell_engine.surroundings import Scene
from taskcell_engine.workflow import Workflow

_KEEP_SECONDS = 5
# n8n's, so a shorter chunk is a node's last.
_FULL_CHUNK = 1000


class _Node(msgspec.Struct):
    """All that a script can see of a node. n8n tolerates faults elsewhere that the loader won't."""

    name: str
    type: str
    parameters: msgspec.Raw = msgspec.Raw(b"{}")


@lru_cache(maxsize=16)
def _graph(nodes: bytes, connections: bytes) -> Workflow:
    seen = msgspec.json.decode(nodes, type=list[_Node])
    export = codec.encode({"nodes": seen, "connections": msgspec.Raw(connections)})
    return _with_tools_connected(parse_workflow(export))


def _with_tools_connected(workflow: Workflow) -> Workflow:
    """A tool sees the nodes that lead to its agent, as if they led to it."""
    ways = list(workflow.connections)
    for way in ways:  # it grows, and so reaches the tools of a tool
        for tool in workflow.attached(way.target, "ai_tool"):
            if (to_tool := way._replace(target=tool.name)) not in ways:
                ways.append(to_tool)
    return dataclasses.replace(workflow, connections=ways)


class History:
    def __init__(self, data: TaskData) -> None:
        graph = _graph(bytes(data.workflow.nodes), bytes(data.workflow.connections))
        static_data = codec.decode(bytes(data.workflow.static_data)) or {}
        execution = Execution(id="", mode=data.mode, static_data=static_data)
        execution.data.result_data.custom_data = data.run_execution_data.result_data.metadata or {}
        if running := data.run_execution_data.execution_data:
            execution.data.execution_data.context_data = codec.decode(bytes(running.context_data))
        self.scene = Scene(graph, execution, Services())
        self._fetched: set[str] = set()

    async def fetch(self, channel: Channel, nodes: Collection[str]) -> None:
        """Add the runs of these nodes to the scene."""
        missing = [n for n in nodes if n in self.scene.workflow.nodes and n not in self._fetched]
        if not missing:
            return
        stored = (await channel.request_data(nodes=missing)).run_execution_data.result_data
        result = self.scene.execution.data.result_data
        for node in missing:
            if node in stored.run_data:
                result.run_data[node] = read_runs(stored.run_data[node])
            elif self.scene.execution.mode == "manual" and node in (pins := stored.pin_data or {}):
                result.pin_data[node] = read_items(pins[node])
        self._fetched.update(missing)

    def way_back(self, start: str, goal: str) -> set[str]:
        """`goal`, and each node that a trace from `start` can pass before it gets there."""
        workflow = self.scene.workflow
        found, pending = {goal}, [start] if goal in workflow.upstream(start) else []
        while pending:
            parents = {way.source for way in workflow.incoming(pending.pop())} - found
            found |= parents
            pending += parents
        return found


class Handover:
    """Keeps a chunk's history for the next chunk, or each would fetch and trace all items anew."""

    def __init__(self) -> None:
        self._kept: dict[Hashable, History] = {}

    def leave(self, task: Task, history: History) -> None:
        chunk = task.given.chunk
        if chunk and chunk.count >= _FULL_CHUNK and (key := _place(task, task.indexes.stop)):
            self._kept[key] = history
            asyncio.get_running_loop().call_later(_KEEP_SECONDS, self._kept.pop, key, None)

    def take(self, task: Task) -> History | None:
        return self._kept.pop(_place(task, task.first_index), None)


def _place(task: Task, index: int) -> Hashable:
    """Where a chunk begins, among all that n8n runs. None if that cannot be told."""
    if not (task.data and (execution_id := task.data.additional_data.execution_id)):
        return None
    return task.data.workflow.id, execution_id, task.data.node.name, task.data.run_index, index
