"""Sees one task through its cell. Its verdict comes from the kernel, not from the script."""

import asyncio
import time
from collections.abc import Callable

import msgspec

from taskcell.messages import failure
from taskcell.payload import Payload, size_of
from taskcell.v1 import task_pb2 as pb
from taskcell.v1.runner_pb2 import Assign, RunnerEvent
from taskcell_runner import results
from taskcell_runner.cell import Cell, Death
from taskcell_runner.conversation import Conversation
from taskcell_runner.frames import Frame
from taskcell_runner.inside.wire import FromCell
from taskcell_runner.limits import exceeded, judge_death
from taskcell_runner.output import ResultTooLarge, output_of
from taskcell_runner.runtimes.recipe import MIB

_POLL_SECONDS = 0.02
_LONG_TASK_CPU_SECONDS = 0.05
_MAX_THREADS = 64  # each holds kernel memory and a pid
_REUSABLE_VERDICTS = (pb.VERDICT_OK, pb.VERDICT_SCRIPT_ERROR, pb.VERDICT_INVALID_RESULT)


class Supervisor:
    def __init__(
        self,
        cell: Cell,
        assign: Assign,
        report: Callable[[RunnerEvent], None],
        has_company: Callable[[], bool],
    ) -> None:
        self.conversation = Conversation(cell, assign, report)
        self.output: Payload = ()
        self.usage = pb.Usage()
        self.owned_bytes = cell.baseline.owned
        self._cell, self._task, self._has_company = cell, assign.task, has_company
        self._limits = assign.task.limits
        self._memory_bytes = self._limits.memory_mib * MIB
        self._is_deprioritised = False
        self.started = time.monotonic()
        self._cpu_before = cell.process.cpu_seconds()

    async def run(self, items: Payload, compiled: bytes, *, language_layer: bool) -> pb.Result:
        """Afterwards the cell has either finished the script, or been killed and reaped."""
        ending: Frame | pb.Result | None = None
        try:
            self._cell.begin(self.conversation, self._memory_bytes)
            self.conversation.open(items, compiled, language_layer=language_layer)
            del items
            ending = await self._watch()
        finally:
            self.conversation.flush_logs()
            is_complete = isinstance(ending, Frame) and ending.kind is FromCell.ENTRIES
            if self.conversation.early_entries and not is_complete:
                self.conversation.early_entries.abandon()
            if not isinstance(ending, Frame):
                await self._kill()
        return await self._result_of(ending) if isinstance(ending, Frame) else ending

    def left_cell_reusable(self, result: pb.Result) -> bool:
        """Dead contexts pile up in a cell, and would take memory from its next task."""
        has_grown = self.owned_bytes - self._cell.baseline.owned > self._memory_bytes // 3
        # Beside such a task a new cell costs little, and the caller needs the memory now.
        was_large = size_of(self.output) > self._memory_bytes // 8
        is_spent = self._is_deprioritised or has_grown or was_large or self._cell.is_doomed
        return result.verdict in _REUSABLE_VERDICTS and not is_spent

    async def _watch(self) -> Frame | pb.Result:
        self._cell.death.add_done_callback(self._on_death)
        self._schedule_poll()
        try:
            ending = await self.conversation.ending
        finally:
            self._timer.cancel()
            self._cell.death.remove_done_callback(self._on_death)
            over_limit = self._measure()
        return over_limit if over_limit and isinstance(ending, Frame) else ending

    def _schedule_poll(self) -> None:
        delay = min(_POLL_SECONDS, self._limits.wall_seconds - self.usage.wall_seconds)
        self._timer = asyncio.get_running_loop().call_later(delay, self._poll)

    def _poll(self) -> None:
        if over_limit := self._measure():
            self.conversation.close(over_limit)
        elif self.usage.wall_seconds >= self._limits.wall_seconds:
            self.conversation.close(exceeded(pb.VERDICT_WALL_TIME_LIMIT, self._limits))
        else:
            self._make_way_if_long()
            self._schedule_poll()

    def _make_way_if_long(self) -> None:
        """This spends the cell, so a task that has the runner to itself is spared."""
        is_long = self.usage.cpu_seconds > _LONG_TASK_CPU_SECONDS
        if is_long and not self._is_deprioritised and self._has_company():
            self._is_deprioritised = True
            self._cell.process.lower_priority()

    def _measure(self) -> pb.Result | None:
        """Bring the usage up to date, and say which limit it has passed, if any."""
        usage = self.usage
        usage.wall_seconds = time.monotonic() - self.started
        if self._cell.death.done():
            return None
        self._note_cpu(self._cell.process.cpu_seconds())
        if not (footprint := self._cell.process.footprint()):
            self._cell.kill()  # `_on_death` explains it
            return None
        self.owned_bytes = footprint.owned
        # Entries that it has sent ahead are held for it, so they count as its memory.
        held = footprint.owned + self.conversation.early_bytes
        self._note_memory(max(held, footprint.peak_resident))
        if held - self._cell.baseline.owned > self._memory_bytes:
            return exceeded(pb.VERDICT_MEMORY_LIMIT, self._limits)
        if usage.cpu_seconds > self._limits.cpu_seconds:
            return exceeded(pb.VERDICT_CPU_TIME_LIMIT, self._limits)
        if footprint.threads > _MAX_THREADS:
            return failure(pb.VERDICT_CRASHED, f"the script started over {_MAX_THREADS} threads")
        return None

    def _note_cpu(self, total_seconds: float) -> None:
        self.usage.cpu_seconds = max(self.usage.cpu_seconds, total_seconds - self._cpu_before)

    def _note_memory(self, held_bytes: int) -> None:
        self.usage.peak_memory_bytes = max(self.usage.peak_memory_bytes, held_bytes)

    def _on_death(self, death: asyncio.Task[Death]) -> None:
        baseline = self._cell.baseline.peak_resident
        self.conversation.close(judge_death(death.result(), self._limits, baseline))

    async def _kill(self) -> None:
        self.conversation.close(pb.Result())
        self._cell.kill()
        death = await asyncio.shield(self._cell.death)
        if death.exit:
            self._note_cpu(death.exit.cpu_seconds)
            self._note_memory(death.exit.peak_resident_kib << 10)

    async def _result_of(self, frame: Frame) -> pb.Result:
        try:
            if frame.kind is FromCell.ERROR:
                return self._thrown(results.read_error(frame.payload))
            early = self.conversation.early_entries
            self.output = await (early.finish(frame) if early else output_of(frame, self._task))
            return pb.Result(verdict=pb.VERDICT_OK)
        except ResultTooLarge:
            return exceeded(pb.VERDICT_RESULT_SIZE_LIMIT, self._limits)
        except results.InvalidResult as invalid:
            result = failure(pb.VERDICT_INVALID_RESULT, str(invalid))
            if invalid.index is not None:
                result.error.item_index = invalid.index
            return result
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            return failure(pb.VERDICT_CRASHED, "the script's cell sent a malformed error")

    def _thrown(self, thrown: results.Thrown) -> pb.Result:
        error = pb.Error(line=thrown.line, item_index=thrown.item_index)
        if thrown.verdict == "memory":
            result = exceeded(pb.VERDICT_MEMORY_LIMIT, self._limits)
            result.error.MergeFrom(error)
            return result
        error.type, error.message = thrown.type, thrown.message
        verdict = pb.VERDICT_INVALID_RESULT if thrown.verdict else pb.VERDICT_SCRIPT_ERROR
        return pb.Result(verdict=verdict, error=error)
