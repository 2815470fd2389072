"""Runs n8n's tasks in cells."""

import asyncio
import logging
import secrets
from dataclasses import dataclass, field

import msgspec

from taskcell import AsyncClient, Limits, Result, TaskcellError, TaskError, Verdict
from taskcell.options import Language, Mode
from taskcell_engine.items import JsonObject
from taskcell_engine.n8n_runner import outcomes
from taskcell_engine.n8n_runner.channel import Channel, TooLarge
from taskcell_engine.n8n_runner.context import context_of, may_read_context, may_read_input
from taskcell_engine.n8n_runner.helpers import helper_functions
from taskcell_engine.n8n_runner.history import Handover
from taskcell_engine.n8n_runner.messages import TaskData, TaskSettings
from taskcell_engine.n8n_runner.offers import LANGUAGES
from taskcell_engine.n8n_runner.settings import Settings
from taskcell_engine.n8n_runner.workflow_calls import WorkflowCalls

log = logging.getLogger("taskcell.n8n")


@dataclass
class _Task:
    channel: Channel
    language: Language
    given: TaskSettings
    items: bytes = b"[]"
    data: TaskData | None = None

    @property
    def first_index(self) -> int:
        return self.given.chunk.start_index if self.given.chunk else 0

    @property
    def is_bare(self) -> bool:
        """A Sort node's comparator sees its variables, and nothing of the workflow."""
        return self.given.node_mode == "runCode"

    @property
    def variables(self) -> dict[str, msgspec.Raw]:
        return {"query": self.given.query} if self.given.query else self.given.additional_properties

    @property
    def mode(self) -> Mode:
        """n8n checks and wraps what a script that runs once returns, so it gets the raw value."""
        return "each_item" if self.given.node_mode == "runOnceForEachItem" else "value"

    @property
    def isolation_key(self) -> str:
        """A workflow that was never saved has no id, and shares a cell with nothing."""
        workflow_id = self.data.workflow.id if self.data else self.given.workflow_id
        return workflow_id or secrets.token_hex(16)

    async def fetch_input(self) -> None:
        given, ask = self.given, self.channel.request_data
        if self.language == "python":
            self.items = bytes(given.items)
            self.data = await ask() if may_read_context(given.code) else None
        else:
            wanted = self.mode == "each_item" or (not self.is_bare and may_read_input(given.code))
            self.data = await ask(items=wanted, chunk=given.chunk)
            self.items = self.data.items


@dataclass
class Tasks:
    client: AsyncClient
    settings: Settings
    limits: Limits
    _handover: Handover = field(default_factory=Handover)

    async def warm_up(self) -> None:
        """Raises now what would fail every task: no confinement, no broker, or a refused limit."""
        for language in LANGUAGES:
            result = await self.client.run("", language=language, mode="value", limits=self.limits)
            if result.error:
                facts = {"language": language, "reason": result.error.message}
                log.warning("a language cannot be run", extra=facts)

    async def perform(self, channel: Channel, language: Language, given: TaskSettings) -> None:
        task = _Task(channel, language, given)
        await task.fetch_input()
        try:
            channel.send("taskdone", data=await self._complete(task))
        except TaskError as error:
            channel.send("taskerror", error=outcomes.describe(error, task.first_index))
        except (TaskcellError, TooLarge) as error:
            log.warning("task refused", extra={"workflow": task.isolation_key, "reason": error})
            channel.send("taskerror", error={"message": f"taskcell: {error}"})

    async def _complete(self, task: _Task) -> JsonObject:
        chunk, data = task.given.chunk, task.data
        calls = WorkflowCalls(task.channel, self.settings, task.items, task.first_index)
        calls.data = data
        if chunk and data:
            calls.history = self._handover.take(data, chunk.start_index)
        result = await self._run(task, calls)
        if result.error:
            return {"result": _caught(task, result.error), **calls.changes()}
        if chunk and data and calls.history:
            self._handover.leave(data, chunk.start_index + chunk.count, calls.history)
        return {"result": outcomes.shifted(result.output, task.first_index), **calls.changes()}

    async def _run(self, task: _Task, calls: WorkflowCalls) -> Result:
        context: JsonObject = {"variables": task.variables, "firstIndex": task.first_index}
        if not task.is_bare:
            context["nullValue"] = []
        if task.data:
            context |= context_of(task.data, self.settings.timezone)
        # A shared broker is not told n8n's timeout, as it would refuse one above the tenant's.
        seconds = None if self.limits.wall_seconds else self.settings.task_seconds
        try:
            async with asyncio.timeout(seconds):
                return await self.client.run(
                    task.given.code,
                    task.items,
                    language=task.language,
                    mode=task.mode,
                    limits=self.limits,
                    isolation_key=task.isolation_key,
                    context=context,
                    functions={}
                    if task.is_bare
                    else calls.functions() | helper_functions(task.channel),
                    on_log=task.channel.print,
                    continue_on_error=task.given.continue_on_fail,
                )
        except TimeoutError:
            message = f"the script did not finish within its time limit of {seconds} s"
            raise TaskError(Verdict.WALL_TIME_LIMIT, "WallTimeLimit", message) from None


def _caught(task: _Task, error: TaskError) -> list[JsonObject]:
    """The output of a node that continues past its script's error. Any other failure is raised."""
    if not task.given.continue_on_fail or task.is_bare or error.verdict != Verdict.SCRIPT_ERROR:
        raise error
    if task.mode != "each_item":
        return outcomes.error_items(error, None)
    count = len(msgspec.json.decode(task.items, type=list[msgspec.Raw]))
    return outcomes.error_items(error, range(task.first_index, task.first_index + count))
