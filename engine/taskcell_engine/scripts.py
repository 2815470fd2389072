"""The terms in which nodes run scripts and read how they ended."""

from typing import Literal

from taskcell import Result, Verdict
from taskcell_engine.errors import ScriptError

Language = Literal["javascript", "python"]
Mode = Literal["all_items", "each_item", "value"]


def output_of(result: Result) -> bytes:
    """A script's output, or its failure as a `ScriptError`."""
    if (error := result.error) is None:
        return result.output
    line = f" [line {error.line}]" if error.line else ""
    failure = ScriptError((error.message or error.type) + line, error.item_index, type=error.type)
    failure.threw = error.verdict is Verdict.SCRIPT_ERROR
    raise failure


def mentions_static_data(*sources: object) -> bool:
    return any("StaticData" in str(source) for source in sources)
