"""What a cell and the task's caller say to each other while a script runs, and its bounds."""

import asyncio
from collections.abc import Callable

import msgspec
from msgspec import Raw

from taskcell.messages import failure
from taskcell.payload import Payload, size_of
from taskcell.v1 import task_pb2 as pb
from taskcell.v1.runner_pb2 import Assign, RunnerEvent
from taskcell_runner import frames
from taskcell_runner.cell import Cell
from taskcell_runner.frames import BadFrame, Frame, FrameTooLarge
from taskcell_runner.inside.wire import (
    MAX_COMPILED_BYTES,
    MAX_ERROR_BYTES,
    MAX_OPEN_CALLS,
    FromCell,
    ToCell,
)
from taskcell_runner.limits import exceeded
from taskcell_runner.output import EarlyEntries

_MODES = {pb.MODE_ALL_ITEMS: "allItems", pb.MODE_EACH_ITEM: "eachItem", pb.MODE_VALUE: "value"}
_MIN_LINE_BYTES = 16
_MIN_PIECE_BYTES = 1024
_MAX_NAME_BYTES = 256
_MIN_ALARM_SECONDS = 0.001
_LIMIT_OF = {
    FromCell.LOG: pb.VERDICT_LOG_LIMIT,
    FromCell.CALL: pb.VERDICT_HOST_CALL_LIMIT,
    FromCell.ENTRIES: pb.VERDICT_RESULT_SIZE_LIMIT,
    FromCell.SOME_ENTRIES: pb.VERDICT_RESULT_SIZE_LIMIT,
    FromCell.VALUE: pb.VERDICT_RESULT_SIZE_LIMIT,
}


class Conversation:
    """It ends with the cell's last frame, or with a failure that is imposed on it."""

    def __init__(self, cell: Cell, assign: Assign, report: Callable[[RunnerEvent], None]) -> None:
        self._loop = asyncio.get_running_loop()
        self.ending: asyncio.Future[Frame | pb.Result] = self._loop.create_future()
        self.logs: list[str] = []
        self.early_entries: EarlyEntries | None = None
        self.early_bytes = 0
        self.newly_compiled = b""
        self._awaits_compiled = self._has_heard = False
        self._cell, self._assign, self._report = cell, assign, report
        self._limits = limits = assign.task.limits
        self._log_bytes_left = limits.log_bytes
        self._calls_left = limits.host_calls
        self._open_calls: dict[int, int] = {}  # the size of each
        # A cell sets an alarm only to wait for a frame, so each frame that we send earns it one.
        self._alarms_left = MAX_OPEN_CALLS
        self._alarm: asyncio.TimerHandle | None = None

    def open(self, items: Payload, compiled: bytes, *, language_layer: bool) -> None:
        task = self._assign.task
        self._awaits_compiled = task.language == pb.LANGUAGE_PYTHON and not compiled
        settings = {
            "mode": _MODES[task.mode],
            "continueOnError": task.continue_on_error,
            "packages": {name: str(path) for name, path in self._cell.recipe.packages.items()},
            "languageLayer": language_layer,
            "isCompiled": bool(compiled),
        }
        self._cell.send(
            (
                *frames.encode(ToCell.SETTINGS, msgspec.json.encode(settings)),
                *(frames.encode(ToCell.COMPILED, compiled) if compiled else ()),
                *frames.encode(ToCell.CODE, task.code.encode()),
                *frames.encode(ToCell.CONTEXT, task.context),
                frames.header(ToCell.ITEMS, size_of(items)),
                *items,
            )
        )

    def close(self, ending: Frame | pb.Result) -> None:
        """Only the first ending counts."""
        self._cell.end()
        if self._alarm:
            self._alarm.cancel()
        if not self.ending.done():
            self.ending.set_result(ending)

    def reply(self, reply: pb.HostReply) -> None:
        if self.ending.done() or self._open_calls.pop(reply.call_id, None) is None:
            return
        kind, payload = ToCell.REPLY, reply.value or b"null"
        if reply.HasField("error"):
            kind, payload = _refusal(reply.error.type, reply.error.message, reply.error_details)
        if len(payload) > self._limits.items_bytes:
            kind, payload = _refusal("RangeError", "the reply is larger than the limit on items")
        # Replies that it has not read are held for it, so they count as its memory.
        if self._cell.unsent_bytes > self._limits.memory_mib << 20:
            self.close(exceeded(pb.VERDICT_MEMORY_LIMIT, self._limits))
        else:
            self._send(kind, payload, reply.call_id)

    def allowance(self, kind: FromCell) -> int | None:
        match kind:
            case FromCell.LOG:
                return self._log_bytes_left if self._log_bytes_left >= _MIN_LINE_BYTES else -1
            case FromCell.CALL:
                if not self._calls_left or self._cell.unsent_bytes > self._limits.items_bytes:
                    return -1
                return self._limits.result_bytes - sum(self._open_calls.values())
            case FromCell.ERROR:
                return MAX_ERROR_BYTES
            case FromCell.ALARM:
                return 0 if self._alarms_left else None
            case FromCell.COMPILED:
                return MAX_COMPILED_BYTES if self._awaits_compiled else None
            case FromCell.READY:
                return None
        return self._result_allowance(kind)

    def _result_allowance(self, kind: FromCell) -> int | None:
        if self.early_entries:
            is_in_turn = kind in (FromCell.SOME_ENTRIES, FromCell.ENTRIES)
            return self._limits.result_bytes - self.early_bytes if is_in_turn else None
        if kind is FromCell.COUNT:
            return None if self._assign.task.mode == pb.MODE_VALUE else 0
        return None if kind is FromCell.SOME_ENTRIES else self._limits.result_bytes

    def on_frame(self, frame: Frame) -> None:
        match frame.kind:
            case FromCell.LOG:
                self._log(frame.payload)
            case FromCell.CALL:
                self._call(frame)
            case FromCell.ALARM:
                self._set_alarm(frame.number / 1000)
            case FromCell.COUNT:
                self.early_entries = EarlyEntries(self._assign.task, frame.number)
            case FromCell.SOME_ENTRIES if self.early_entries:
                self.early_bytes += max(len(frame.payload), _MIN_PIECE_BYTES)
                self.early_entries.put(frame)
            case FromCell.COMPILED:
                self._awaits_compiled = False
                # If compiling printed a warning, it has to be printed at every run.
                self.newly_compiled = b"" if self._has_heard else frame.payload
            case _:
                self.close(frame)
        self._has_heard = True

    def on_violation(self, violation: BadFrame) -> None:
        if isinstance(violation, FrameTooLarge) and violation.kind in _LIMIT_OF:
            self.close(exceeded(_LIMIT_OF[violation.kind], self._limits))
        else:
            self.close(failure(pb.VERDICT_CRASHED, f"the script's cell sent {violation}"))

    def _log(self, line: bytes) -> None:
        self._log_bytes_left -= max(len(line), _MIN_LINE_BYTES)
        if self._assign.live_logs and not self.logs:
            self._loop.call_soon(self.flush_logs)
        self.logs.append(line.decode(errors="replace"))

    def flush_logs(self) -> None:
        if self._assign.live_logs and self.logs:
            self._report(RunnerEvent(logs=pb.Logs(task_id=self._assign.task_id, lines=self.logs)))
            self.logs = []

    def _call(self, frame: Frame) -> None:
        name, newline, arguments = frame.payload.partition(b"\n")
        if not newline or len(name) > _MAX_NAME_BYTES:
            raise BadFrame("a host call without a proper name")
        if frame.number in self._open_calls or len(self._open_calls) == MAX_OPEN_CALLS:
            raise BadFrame("a host call that it had no room for")
        self._calls_left -= 1
        self._open_calls[frame.number] = len(frame.payload)
        self.flush_logs()
        event = RunnerEvent()
        call = event.host_call
        call.task_id, call.call_id = self._assign.task_id, frame.number
        call.function, call.arguments = name.decode(errors="replace"), arguments
        self._report(event)

    def _set_alarm(self, seconds: float) -> None:
        if self._alarm:
            self._alarm.cancel()
        self._alarms_left -= 1
        self._alarm = self._loop.call_later(
            max(seconds, _MIN_ALARM_SECONDS), self._send, ToCell.WAKE
        )

    def _send(self, kind: ToCell, payload: bytes = b"", number: int = 0) -> None:
        self._alarms_left += 1
        self._cell.send(frames.encode(kind, payload, number))


def _refusal(error_type: str, message: str, details: bytes = b"") -> tuple[ToCell, bytes]:
    error = {"type": error_type or "Error", "message": message, "details": Raw(details or b"{}")}
    return ToCell.REFUSAL, msgspec.json.encode(error)
