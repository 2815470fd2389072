"""Objects that are written as JSON text, in which each `{{ }}` is replaced by its value's JSON."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeAlias

from taskcell_engine import js_json
from taskcell_engine.expressions import Parameters, is_template, js
from taskcell_engine.node import JsonObject, NodeError, NodeRun
from taskcell_engine.nodes import _convert, _paths
from taskcell_engine.nodes._questions import Questions

_BLOCK = re.compile(r"(\{\{.*?\}\})", re.DOTALL)


@dataclass(frozen=True)
class JsonTemplate:
    """Texts, and the values of the blocks between them."""

    texts: list[str]
    values: Parameters
    key: str

    def render(self, index: int) -> js.Value:
        """JSON text, or the object itself if that is all there is."""
        values = self.values.get((self.key,), index)
        if self.texts == ["", ""] and isinstance(values[0], dict):
            return values[0]
        spelled = map(_convert.to_text, [*values, ""])
        return "".join([text + value for text, value in zip(self.texts, spelled, strict=True)])


# By the parameter's name or, for a typed field, by its position.
Templates: TypeAlias = Mapping[str, JsonTemplate]


async def evaluate_templates(run: NodeRun) -> Templates:
    parts = {key: _split(text) for key, text in _sources(run).items() if is_template(text)}
    if not parts:
        return {}
    values = await run.evaluate({key: [f"={b}" for b in each[1::2]] for key, each in parts.items()})
    return {key: JsonTemplate(each[::2], values, key) for key, each in parts.items()}


def report_warnings(run: NodeRun, templates: Templates) -> None:
    if template := templates.get("jsonOutput"):
        for warning in template.values.warnings:
            run.warn(warning)


def parse_object(questions: Questions, value: js.Value) -> JsonObject:
    """Text that is not quite JSON is repaired, as far as its meaning is clear."""
    parsed = value
    if isinstance(value, str):
        try:
            parsed = js_json.parse(value)
        except ValueError as error:
            parsed = questions.ask(("repair", value))
            if parsed is None:
                raise NodeError(f"The JSON is not valid: {error}") from None
    if not isinstance(parsed, dict):
        raise _convert.WrongType(parsed, "the JSON of an object")
    return parsed


def _sources(run: NodeRun) -> JsonObject:
    written = run.node.parameters
    if written["mode"] == "raw":
        return {"jsonOutput": written["jsonOutput"]}
    rows = _paths.get(written, "fields.values") if run.version < 3.3 else None
    return {
        str(position): row["objectValue"]
        for position, row in enumerate(rows if isinstance(rows, list) else ())
        if row["type"] == "objectValue"
    }


def _split(template: str) -> list[str]:
    """Texts and blocks in turn. What follows the last `}}` is not searched, to stay linear."""
    head, closer, tail = template.lstrip("=").rpartition("}}")
    *parts, last = _BLOCK.split(head + closer)
    return [*parts, last + tail]
