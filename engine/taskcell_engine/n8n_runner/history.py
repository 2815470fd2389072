"""The execution so far, as the engine's `Scene`, fetched from n8n a few nodes at a time."""

import asyncio
from collections.abc import Collection, Hashable

from taskcell import codec
from taskcell_engine.loader import parse_workflow
from taskcell_engine.n8n_runner.channel import Channel
from taskcell_engine.n8n_runner.messages import TaskData
from taskcell_engine.n8n_runner.stored_runs import read_pins, read_runs
from taskcell_engine.services import Services
from taskcell_engine.state import Execution
from taskcell_engine.surroundings import Scene

_KEEP_SECONDS = 5


class History:
    def __init__(self, data: TaskData) -> None:
        graph = {"nodes": data.workflow.nodes, "connections": data.workflow.connections}
        static_data = codec.decode(bytes(data.workflow.static_data)) or {}
        execution = Execution(id="", mode=data.mode, static_data=static_data)
        execution.data.result_data.custom_data = data.run_execution_data.result_data.metadata or {}
        if running := data.run_execution_data.execution_data:
            execution.data.execution_data.context_data = codec.decode(bytes(running.context_data))
        self.scene = Scene(parse_workflow(codec.encode(graph)), execution, Services())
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
                result.pin_data[node] = read_pins(pins[node])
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

    def leave(self, data: TaskData, next_index: int, history: History) -> None:
        if data.additional_data.execution_id:
            key = _place(data, next_index)
            self._kept[key] = history
            asyncio.get_running_loop().call_later(_KEEP_SECONDS, self._kept.pop, key, None)

    def take(self, data: TaskData, first_index: int) -> History | None:
        return self._kept.pop(_place(data, first_index), None)


def _place(data: TaskData, index: int) -> Hashable:
    execution_id = data.additional_data.execution_id
    return data.workflow.id, execution_id, data.node.name, data.run_index, index
