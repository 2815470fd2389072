"""What AI Agent and Basic LLM Chain have in common: a prompt for each item, sent in batches."""

import re
from collections.abc import Awaitable, Callable, Mapping
from typing import ClassVar

from taskcell_engine.ai.tools import together
from taskcell_engine.expressions import js
from taskcell_engine.js_json import json_parameter
from taskcell_engine.node import (
    Choice,
    Group,
    Item,
    JsonObject,
    Node,
    NodeError,
    NodeRun,
    NodeType,
    Schema,
)
from taskcell_engine.nodes._parameters import amount
from taskcell_engine.workflow import Role

MAX_BATCH_SIZE = 64

_FIELDS = {"auto": "chatInput", "guardrails": "guardrailsInput"}
_FENCED = re.compile(r"^[ \t]*+```(?:json)?(.*?)(?:```[ \t\r]*+$|\Z)", re.M | re.S | re.I)


class Prompting(NodeType):
    """A node that puts each of its items to a model."""

    # The versions that have no `hasOutputParser`, and use any parser that is attached.
    always_parses: ClassVar[tuple[float, ...]]

    def common_parameters(self, node: Node) -> Schema:
        return {
            "promptType": Choice(*_FIELDS, "define"),
            "text": "",
            "hasOutputParser": node.version in self.always_parses,
            "needsFallback": False,
        }

    def attachments(self, node: Node) -> Mapping[Role, range]:
        models = 2 if node.parameters.get("needsFallback") else 1
        wanted: dict[Role, range] = {"ai_language_model": range(models, models + 1)}
        if node.parameters.get("hasOutputParser"):
            wanted["ai_output_parser"] = range(2)
        return wanted

    def has_effects(self, node: Node) -> bool:
        return True


def batching(size: int) -> Group:
    return Group(batchSize=size, delayBetweenBatches=0)


def prompt(run: NodeRun, index: int, parameter: str = "text") -> str:
    kind = run.param("promptType", index)
    if field := _FIELDS.get(kind):
        text = run.items[index].json.get(field)
        advice = f"The item has no '{field}' to use as the prompt. Give it one, or write a prompt"
    else:
        text, advice = run.param(parameter, index), f"The prompt in '{parameter}' is empty"
    if js.is_nullish(text) or text == "":
        raise NodeError(advice)
    return js.as_text(text)


def json_in(answer: str) -> js.Value:
    """Models put their JSON in a Markdown block, even when they are told not to."""
    fenced = _FENCED.search(answer)
    return json_parameter(fenced[1] if fenced else answer, "The model's answer")


async def in_batches(
    run: NodeRun, settings: JsonObject, answer: Callable[[int], Awaitable[JsonObject]]
) -> list[Item]:
    """An item for each index. Those of one batch are worked on side by side."""
    size = min(int(amount(settings["batchSize"], "batchSize")) or 1, MAX_BATCH_SIZE)
    pause = amount(settings["delayBetweenBatches"], "delayBetweenBatches") / 1000

    async def produce(index: int) -> Item:
        try:
            return Item(await answer(index), paired=index)
        except Exception as error:
            return run.failed(error, index)

    items: list[Item] = []
    indexes = range(len(run.items))
    for start in indexes[::size]:
        if start and pause:
            await run.services.clock.sleep(pause)
        items += await together(map(produce, indexes[start : start + size]))
    return items
