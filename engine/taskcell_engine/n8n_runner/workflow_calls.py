"""Answers a script's `workflow.*` calls with the engine's code, fetching first what each needs."""

from collections.abc import Sequence
from functools import partial

import msgspec

from taskcell import HostError
from taskcell_engine.host_calls import FOR_SCRIPTS, HostFunction, host_functions
from taskcell_engine.items import Item, JsonObject
from taskcell_engine.n8n_runner.channel import Channel
from taskcell_engine.n8n_runner.history import History
from taskcell_engine.n8n_runner.messages import TaskData
from taskcell_engine.n8n_runner.settings import SECRET_VARIABLES, Settings
from taskcell_engine.n8n_runner.stored_runs import source_of
from taskcell_engine.surroundings import Surroundings

_NAMES = tuple(name for name in FOR_SCRIPTS if name.startswith("workflow."))


class _View(Surroundings):
    def linked_items(self, node: str, output: int | None, run: int | None) -> Sequence[Item]:
        """With the links that n8n stored: working out better ones takes other nodes' data."""
        return self.node_items(node, output, run)


class WorkflowCalls:
    """For one task. Most scripts make no such call, so nothing is prepared before the first."""

    def __init__(self, channel: Channel, settings: Settings, items: bytes, first_index: int):
        self._channel, self._settings = channel, settings
        self._items, self._first_index = items, first_index
        self._view: _View | None = None
        self._answered: set[str] = set()
        self.data: TaskData | None = None
        self.history: History | None = None

    def functions(self) -> dict[str, HostFunction]:
        return {name: partial(self._answer, name) for name in _NAMES} | {"workflow.env": self._env}

    def changes(self) -> JsonObject:
        """What goes to n8n beside the result."""
        changes: JsonObject = {}
        if self._view:
            execution = self._view.scene.execution
            if "workflow.setStaticData" in self._answered:
                changes["staticData"] = execution.static_data
            if "workflow.setCustomData" in self._answered:
                changes["customData"] = execution.data.result_data.custom_data
        return changes

    async def _answer(self, name: str, *arguments: object) -> object:
        data = self.data = self.data or await self._channel.request_data()
        history = self.history = self.history or History(data)
        view = self._view = self._view or self._view_of(data, history)
        match name, arguments:
            case "workflow.ancestors", [str(node), *_]:
                await history.fetch(self._channel, history.way_back(view.node.name, node))
            case "workflow.items" | "workflow.node", [str(node), *_]:
                await history.fetch(self._channel, [node])
        self._answered.add(name)
        return await host_functions(view, [name])[name](*arguments)

    def _view_of(self, data: TaskData, history: History) -> _View:
        # These calls only count the input.
        items = [Item({})] * len(msgspec.json.decode(self._items, type=list[msgspec.Raw]))
        node = history.scene.workflow.nodes[data.node.name]
        source, log = source_of(data.origin), self._channel.print
        return _View(history.scene, node, items, source, data.run_index, log, self._first_index)

    async def _env(self, *_: object) -> dict[str, str]:
        state = (await self._channel.request_data(env=True)).env_provider_state
        if state.is_env_access_blocked:
            raise HostError(
                "ExpressionError",
                "$env is closed: to open it, give n8n N8N_BLOCK_ENV_ACCESS_IN_NODE=false",
            )
        # With the runners' token, a script could pose as a runner and be sent others' tasks.
        token = self._settings.auth_token
        return {
            name: value
            for name, value in state.env.items()
            if name not in SECRET_VARIABLES and not (token and token in value)
        }
