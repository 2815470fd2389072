"""Keeps the one input that makes a task meet its limit from failing the others of that task."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Generic, TypeVar

from taskcell_engine.errors import ScriptError
from taskcell_engine.node import NodeRun

Job = TypeVar("Job")
Answer = TypeVar("Answer")

# A killed cell cannot say where it was, so the search takes a killed task for each level.
PARTS = 32
MAX_KILLED_TASKS = 8


class Search(Generic[Job, Answer]):
    """Does jobs in one task and, if that fails in a node that continues, in smaller ones."""

    def __init__(
        self,
        run: NodeRun,
        attempt: Callable[[Sequence[Job]], Awaitable[Sequence[Answer]]],
        failed: Callable[[ScriptError], Answer],
    ) -> None:
        self._attempt, self._failed = attempt, failed
        self._limit = MAX_KILLED_TASKS if run.continue_on_fail else 1
        self._errors: list[ScriptError] = []

    async def answers(self, jobs: Sequence[Job]) -> Sequence[Answer]:
        if len(self._errors) < self._limit:
            try:
                return await self._attempt(jobs)
            except ScriptError as error:
                self._errors.append(error)
        if len(jobs) == 1 or len(self._errors) == self._limit:
            return [self._failed(self._errors[-1])] * len(jobs)
        size = -(-len(jobs) // PARTS)
        parts = [jobs[start : start + size] for start in range(0, len(jobs), size)]
        return [answer for part in parts for answer in await self.answers(part)]
