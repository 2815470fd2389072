"""Translates between the client's types and the contract's messages."""

from collections.abc import Mapping
from typing import TypeVar

from taskcell import codec
from taskcell.errors import InvalidInput, TaskError
from taskcell.options import Limits, Options
from taskcell.result import Result, Timings, Usage
from taskcell.v1 import task_pb2 as pb
from taskcell.verdict import Verdict

T = TypeVar("T")

LANGUAGES = {"python": pb.LANGUAGE_PYTHON, "javascript": pb.LANGUAGE_JAVASCRIPT}
LANGUAGE_NAMES: dict[int, str] = {number: name for name, number in LANGUAGES.items()}
MODES = {"all_items": pb.MODE_ALL_ITEMS, "each_item": pb.MODE_EACH_ITEM, "value": pb.MODE_VALUE}
VERDICTS = {pb.Verdict.Value(f"VERDICT_{verdict.name}"): verdict for verdict in Verdict}


def fill_task(task: pb.Task, code: str, items: bytes, options: Options) -> None:
    if unknown := options.keys() - Options.__optional_keys__:
        raise TypeError(f"unexpected keyword argument {unknown.pop()!r}")
    task.language = _choose("language", options.get("language", "python"), LANGUAGES)
    task.mode = _choose("mode", options.get("mode", "all_items"), MODES)
    task.items = items
    task.context = codec.encode_input("context", options.get("context") or b"")
    task.continue_on_error = bool(options.get("continue_on_error"))
    task.leave_unpaired = bool(options.get("leave_unpaired"))
    try:
        task.code = code
        task.isolation_key = options.get("isolation_key", "")
    except TypeError:
        raise TypeError("the code and the isolation key must be text") from None
    except ValueError:
        raise InvalidInput("the code or isolation key holds half of a surrogate pair") from None
    if limits := options.get("limits"):
        _set_limits(task.limits, limits)


def _choose(what: str, name: str, choices: Mapping[str, T]) -> T:
    if name not in choices:
        raise InvalidInput(f"{what} must be one of {', '.join(choices)}, not {name!r}")
    return choices[name]


def _set_limits(message: pb.Limits, limits: Limits) -> None:
    if not isinstance(limits, Limits):
        raise TypeError(f"limits must be a taskcell.Limits, not a {type(limits).__name__}")
    for name, value in vars(limits).items():
        if value is None:
            continue
        try:
            setattr(message, name, value)
        except (TypeError, ValueError):
            raise InvalidInput(f"{value!r} is not a possible value for the limit {name}") from None
        # On the wire zero means "the tenant's limit", the opposite of what it would be meant as.
        if not value > 0:
            raise InvalidInput(f"the limit {name} must be above zero, not {value}")


def result_of(message: pb.Result, output: bytes, live_logs: list[str]) -> Result:
    usage, timings = message.usage, message.timings
    return Result(
        error=None if message.verdict == pb.VERDICT_OK else _error_of(message),
        logs=[*live_logs, *message.logs],
        usage=Usage(usage.wall_seconds, usage.cpu_seconds, usage.peak_memory_bytes),
        timings=Timings(timings.queued, timings.starting, timings.running, timings.finishing),
        output=output,
    )


def _error_of(message: pb.Result) -> TaskError:
    error = message.error
    return TaskError(
        VERDICTS[message.verdict],
        error.type,
        error.message,
        error.line if error.HasField("line") else None,
        error.item_index if error.HasField("item_index") else None,
    )


def failure(verdict: pb.Verdict.ValueType, message: str) -> pb.Result:
    """The result of a task that the broker or runner ended. Its error is named for the verdict."""
    name = VERDICTS[verdict].title().replace("_", "")
    return pb.Result(verdict=verdict, error=pb.Error(type=name, message=message))
