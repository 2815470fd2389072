"""Code: runs a JavaScript or Python script in a cell."""

import re

from taskcell_engine.errors import ScriptError
from taskcell_engine.node import (
    Choice,
    Item,
    JsonObject,
    Node,
    NodeError,
    NodeRun,
    NodeType,
    Outputs,
    Schema,
    Verbatim,
)
from taskcell_engine.scripts import mentions_static_data

_WHOLE_INPUT = re.compile(r"^(?![ \t]*(?://|/?\*)).*\$input\.(all|first|last|itemMatching)", re.M)
_LINE_MARKER = re.compile(r" \[line \d+\]$")


class Code(NodeType):
    name = "n8n-nodes-base.code"
    versions = (1, 2)
    per_item = False
    any_json = True

    def parameters(self, node: Node) -> Schema:
        return {
            "mode": Choice("runOnceForAllItems", "runOnceForEachItem"),
            "language": Choice("javaScript", "javascript", "python", "pythonNative"),
            "jsCode": Verbatim(""),
            "pythonCode": Verbatim(""),
        }

    def uses_static_data(self, node: Node) -> bool:
        return mentions_static_data(node.parameters["jsCode"], node.parameters["pythonCode"])

    async def execute(self, run: NodeRun) -> Outputs:
        each = run.param("mode") == "runOnceForEachItem"
        static_data = {scope: dict(run.static_data(scope)) for scope in ("global", "node")}
        try:
            items = run.decode_items(await _run_script(run, each))
        except ScriptError as error:
            error.message = _first_line(run, error.message)
            if error.threw and run.continue_on_fail:
                failed = Item({"error": error.message})
                return [[failed.linked(item.paired) for item in run.items] if each else [failed]]
            if error.threw:
                _restore(run, static_data)
            raise
        if each and run.continue_on_fail:
            return [[_with_short_error(run, item) for item in items]]
        return [items]


async def _run_script(run: NodeRun, each: bool) -> bytes:
    python = _is_python(run)
    # Code is never an expression, but some exports still mark it as one.
    code = run.node.parameters["pythonCode" if python else "jsCode"].removeprefix("=")
    if not code:
        raise NodeError("The node has no code")
    if each and not python:
        _refuse_whole_input(code)
    return await run.script(
        code,
        run.items,
        language="python" if python else "javascript",
        mode="each_item" if each else "all_items",
        continue_on_error=each and run.continue_on_fail,
    )


def _refuse_whole_input(code: str) -> None:
    if use := _WHOLE_INPUT.search(code):
        line = code.count("\n", 0, use.end()) + 1
        raise NodeError(
            f"$input.{use[1]}() needs the mode 'Run Once for All Items'. "
            f"For the current item, use $input.item [line {line}]"
        )


def _first_line(run: NodeRun, message: str) -> str:
    """As in n8n, the message of a JavaScript error is one line. The whole of it is a warning."""
    first, _, rest = message.partition("\n")
    if _is_python(run) or not (first.strip() and (marker := _LINE_MARKER.search(rest))):
        return message
    run.warn(message)
    return first.strip() + marker[0]


def _with_short_error(run: NodeRun, item: Item) -> Item:
    message = item.fields.get("error") if len(item.fields) == 1 else None
    return item.with_json({"error": _first_line(run, message)}) if type(message) is str else item


def _is_python(run: NodeRun) -> bool:
    return run.param("language") in ("python", "pythonNative")


def _restore(run: NodeRun, static_data: dict[str, JsonObject]) -> None:
    """A script whose error fails its node leaves no trace in the static data."""
    for scope, data in static_data.items():
        run.static_data(scope).clear()
        run.static_data(scope).update(data)


NODE = Code()
