"""Answers a script's `workflow.*` calls with the engine's code, fetching first what each needs."""

from functools import partial

from taskcell import HostError
from taskcell_engine.host_calls import FOR_SCRIPTS, HostFunction, host_functions
from taskcell_engine.items import Item, JsonObject
from taskcell_engine.n8n_runner.history import History
from taskcell_engine.n8n_runner.messages import TaskData
from taskcell_engine.n8n_runner.settings import SECRET_VARIABLES
from taskcell_engine.n8n_runner.stored_runs import source_of, true_source
from taskcell_engine.n8n_runner.task import Task
from taskcell_engine.surroundings import Surroundings

_NAMES = tuple(name for name in FOR_SCRIPTS if name.startswith("workflow."))


class WorkflowCalls:
    """For one task. Most scripts make no such call, so nothing is prepared before the first."""

    def __init__(self, task: Task, token: str, history: History | None) -> None:
        self._task, self._token = task, token
        self.history = history
        self._view: Surroundings | None = None
        self._answered: set[str] = set()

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
        task = self._task
        data = task.data = task.data or await task.channel.request_data()
        history = self.history = self.history or History(data)
        view = self._view = self._view or self._view_of(data, history)
        match name, arguments:
            case "workflow.ancestors", [str(node), *_]:
                await history.fetch(task.channel, history.way_back(view.node.name, node))
            case "workflow.items" | "workflow.node", [str(node), *_]:
                await history.fetch(task.channel, [node])
        self._answered.add(name)
        return await host_functions(view, [name])[name](*arguments)

    def _view_of(self, data: TaskData, history: History) -> Surroundings:
        task, node = self._task, history.scene.workflow.nodes[data.node.name]
        items = [Item({})] * len(task.indexes)  # these calls only count the input
        return Surroundings(
            history.scene,
            node,
            items,
            (task.is_tool and true_source(task.items)) or source_of(data.origin),
            data.run_index,
            task.channel.print,
            task.first_index,
            # Better links than those that n8n stored would take other nodes' data.
            relinks=False,
        )

    async def _env(self, *_: object) -> dict[str, str]:
        state = (await self._task.channel.request_data(env=True)).env_provider_state
        if state.is_env_access_blocked:
            raise HostError(
                "ExpressionError",
                "$env is closed: to open it, give n8n N8N_BLOCK_ENV_ACCESS_IN_NODE=false",
            )
        # With the runners' token, a script could pose as a runner and be sent others' tasks.
        return {
            name: value
            for name, value in state.env.items()
            if name not in SECRET_VARIABLES and not (self._token and self._token in value)
        }
