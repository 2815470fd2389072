"""Runs n8n's tasks in cells, and tells n8n how they ended."""

import asyncio
import logging

from taskcell import AsyncClient, InvalidInput, Result, TaskcellError, TaskError, Verdict
from taskcell.options import Language
from taskcell_engine.items import JsonObject
from taskcell_engine.n8n_runner import outcomes
from taskcell_engine.n8n_runner.channel import TooLarge
from taskcell_engine.n8n_runner.context import context_of
from taskcell_engine.n8n_runner.helpers import helper_functions
from taskcell_engine.n8n_runner.history import Handover
from taskcell_engine.n8n_runner.offers import LANGUAGES
from taskcell_engine.n8n_runner.settings import MEMORY_VARIABLE, Settings
from taskcell_engine.n8n_runner.task import Task
from taskcell_engine.n8n_runner.workflow_calls import WorkflowCalls

log = logging.getLogger("taskcell.n8n")

# Each line costs n8n a message, and in UTF-8 this many characters fit the usual limit on logs.
_PRINT_LIMIT = 300_000


class Performer:
    def __init__(self, client: AsyncClient, settings: Settings, *, is_shared: bool) -> None:
        self._client, self._settings = client, settings
        self._limits = settings.limits(is_shared=is_shared)
        # A shared broker is not told n8n's timeout, so it is kept here.
        self._own_timeout = settings.task_seconds if is_shared else None
        self._handover = Handover()

    async def warm_up(self) -> None:
        """Raises now what would fail every task: no confinement, no broker, or a refused limit."""
        errors = await asyncio.gather(*map(self._try, LANGUAGES))
        if all(errors) and self._limits.memory_mib:
            raise InvalidInput(f"no script can run with this {MEMORY_VARIABLE}: {errors[0]}")

    async def perform(self, task: Task) -> None:
        await task.fetch_input()
        try:
            task.channel.send("taskdone", data=await self._complete(task))
        except TaskError as error:
            task.channel.send("taskerror", error=outcomes.describe(error, task.first_index))
        except (TaskcellError, TooLarge) as error:
            log.warning("task refused", extra={"workflow": task.isolation_key, "reason": error})
            task.channel.send("taskerror", error={"message": f"taskcell: {error}"})

    async def _try(self, language: Language) -> TaskError | None:
        result = await self._client.run("", language=language, mode="value", limits=self._limits)
        if result.error:
            facts = {"language": language, "reason": result.error.message}
            log.warning("a language cannot be run", extra=facts)
        return result.error

    async def _complete(self, task: Task) -> JsonObject:
        calls = WorkflowCalls(task, self._settings.auth_token, self._handover.take(task))
        result = await self._run(task, calls)
        outcome = outcomes.of_script(task, result)
        if calls.history:
            self._handover.leave(task, calls.history)
        return outcome | calls.changes()

    async def _run(self, task: Task, calls: WorkflowCalls) -> Result:
        functions = {} if task.is_bare else calls.functions() | helper_functions(task.channel)
        try:
            async with asyncio.timeout(self._own_timeout):
                return await self._client.run(
                    task.given.code,
                    task.items,
                    language=task.language,
                    mode=task.mode,
                    limits=self._limits,
                    isolation_key=task.isolation_key,
                    context=self._context(task),
                    functions=functions,
                    on_log=task.channel.print,
                    continue_on_error=task.given.continue_on_fail,
                )
        except TimeoutError:
            message = f"the script did not finish within its time limit of {self._own_timeout} s"
            raise TaskError(Verdict.WALL_TIME_LIMIT, "WallTimeLimit", message) from None

    def _context(self, task: Task) -> JsonObject:
        context: JsonObject = {
            "variables": task.variables,
            "firstIndex": task.first_index,
            "printLimit": _PRINT_LIMIT,
            # n8n's HTTP Request node makes an item of each entry of a list, be it only a number.
            "anyJson": True,
            "nullValue": None if task.is_bare else [],
        }
        return context | context_of(task.data, self._settings.timezone) if task.data else context
