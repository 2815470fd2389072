"""Results and errors, in the form that n8n expects."""

import msgspec
from msgspec import Raw, Struct

from taskcell import Result, TaskError, Verdict
from taskcell_engine.items import JsonObject
from taskcell_engine.n8n_runner.settings import MEMORY_VARIABLE, TIMEOUT_VARIABLE
from taskcell_engine.n8n_runner.task import Task

_VARIABLE_BEHIND = {
    Verdict.MEMORY_LIMIT: MEMORY_VARIABLE,
    Verdict.WALL_TIME_LIMIT: TIMEOUT_VARIABLE,
    Verdict.CPU_TIME_LIMIT: TIMEOUT_VARIABLE,
}


class _Link(Struct, gc=False):
    item: int


class _Item(Struct, rename="camel", omit_defaults=True, gc=False):
    json: Raw
    paired_item: _Link
    binary: Raw = Raw()


def of_script(task: Task, result: Result) -> JsonObject:
    """Raises the task's error, unless its node continues past it."""
    if result.error:
        return {"result": _caught(task, result.error)}
    # n8n explains a missing result, such as a forgotten `return` gives, but trips over a null one.
    return {} if result.output == b"null" else {"result": _shifted(result.output, task.first_index)}


def _shifted(output: bytes, first_index: int) -> object:
    """A chunk's items, linked to their places in the whole input."""
    if not first_index:
        return Raw(output)
    items = msgspec.json.decode(output, type=list[_Item])
    for item in items:
        item.paired_item.item += first_index
    return items


def _caught(task: Task, error: TaskError) -> list[JsonObject]:
    if not task.given.continue_on_fail or task.is_bare or error.verdict != Verdict.SCRIPT_ERROR:
        raise error
    item: JsonObject = {"json": {"error": _message(error, None)}}
    if task.mode != "each_item":
        return [item]
    return [{**item, "pairedItem": {"item": index}} for index in task.indexes]


def describe(error: TaskError, first_index: int) -> JsonObject:
    index = None if error.item_index is None else first_index + error.item_index
    described: JsonObject = {"message": _message(error, index), "description": error.type}
    if variable := _VARIABLE_BEHIND.get(error.verdict):
        described["description"] = f"{error.type}: see the task runner's {variable}"
    if error.line is not None:
        described["lineNumber"] = error.line
    if index is not None:
        described["itemIndex"] = index
    return described


def _message(error: TaskError, index: int | None) -> str:
    text = error.message or error.type
    if error.line is None:
        return text if index is None else f"{text} [item {index}]"
    return f"{text} [line {error.line}" + ("]" if index is None else f", for item {index}]")
