"""Offers an agent's tools to its model, and carries out the calls that come back."""

import asyncio
import re
from abc import abstractmethod
from collections.abc import Coroutine, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, TypeVar

import msgspec

from taskcell_engine import js_json
from taskcell_engine.ai import from_ai
from taskcell_engine.ai.json_schema import closed, object_of
from taskcell_engine.ai.messages import Offer, ToolCall
from taskcell_engine.ai.sub_nodes import Attached, SubNodeType, SubRun
from taskcell_engine.ai.validation import conformed
from taskcell_engine.errors import Halt
from taskcell_engine.expressions import js
from taskcell_engine.http.response import StatusError
from taskcell_engine.js_json import json_or_text
from taskcell_engine.node import Item, JsonObject, Node, NodeError, NodeRun
from taskcell_engine.state import RunRecord

# The provider takes no more tools than this.
MAX_TOOLS = MAX_CALLS = 128
MAX_AT_ONCE = 8
MAX_RESULT_LENGTH = 2**20

# The arguments of a tool that declares none.
ONE_TEXT = object_of({"input": {"type": "string"}}, [])

_NAME_LENGTH = 64
_SHOWN = 300

Result = TypeVar("Result")


@dataclass(frozen=True)
class ToolResult:
    """Agents show a model the `items` from version 3, and before that the `text`."""

    items: list[JsonObject]
    text: str

    @staticmethod
    def of_text(text: str) -> "ToolResult":
        return ToolResult([{"response": text}], text)

    @staticmethod
    def of_items(items: list[JsonObject], indent: int = 0) -> "ToolResult":
        return ToolResult(items, js.stringify(items, indent))


class ToolType(SubNodeType):
    """A type of node that a model can call."""

    role = "ai_tool"
    # The parameters that `offer` reads. None stands for all.
    described_by: ClassVar[Sequence[str] | None] = None

    def refusals(self, node: Node) -> list[str]:
        try:
            from_ai.schema_of(node.parameters)
        except ValueError as error:
            return [str(error)]
        return []

    @abstractmethod
    def offer(self, run: SubRun) -> Offer:
        """What the model is told."""

    @abstractmethod
    async def call(self, run: SubRun, arguments: JsonObject) -> ToolResult:
        """`arguments` fit the offer, and are what `$fromAI` gives in the parameters."""


def offer_of(run: NodeRun, description: str, schema: JsonObject) -> Offer:
    """The offer under the node's `name` parameter or, in versions without one, its own name."""
    given = js.to_string(run.param("name", default="") or run.node.name)
    name = re.sub(r"[^A-Za-z0-9_-]+", "_", given)
    if len(name) > _NAME_LENGTH:
        name = name[:_NAME_LENGTH].rstrip("_-")
    if schema.get("type", "object") != "object":
        raise NodeError(f"The schema in '{run.node.name}' must describe an object")
    return Offer(name, js.to_string(run.param(description) or ""), schema)


def item_of_call(run: SubRun, arguments: JsonObject) -> Item:
    """The agent's item. From version 3 of the agent, it holds the arguments too."""
    (item,) = run.items
    return item.with_json(item.json | arguments) if run.parent.version >= 3 else item


@dataclass(frozen=True)
class _Tool:
    # With look-ups in place of `$fromAI`.
    node: Attached
    type: ToolType
    offer: Offer

    @staticmethod
    async def of(attached: Attached) -> "_Tool":
        prepared, kind = attached.prepared, attached.prepared.type
        assert isinstance(kind, ToolType)
        tree = prepared.evaluated
        describing = {key: tree[key] for key in kind.described_by or tree if key in tree}
        run = await replace(attached, prepared=replace(prepared, evaluated=describing)).open()
        node = msgspec.structs.replace(
            prepared.node, parameters=from_ai.rewritten(prepared.node.parameters)
        )
        ready = replace(prepared, node=node, evaluated=from_ai.rewritten(tree))
        return _Tool(replace(attached, prepared=ready), kind, kind.offer(run))

    async def answer(self, call: ToolCall, record: RunRecord, as_items: bool) -> str:
        """The result for the model. A failure is one too, unless the node says otherwise."""

        async def work() -> tuple[ToolResult, str]:
            result = await self._call(call, record)
            text = js.stringify(result.items) if as_items else result.text
            if len(text) > MAX_RESULT_LENGTH:
                raise NodeError(f"The result is longer than {MAX_RESULT_LENGTH:,} characters")
            return result, text

        asked = {"query": json_or_text(call.arguments)}
        try:
            _, text = await self.node.perform(record, asked, work, lambda done: done[0].items)
        except Halt:
            raise
        except NodeError as error:
            node = self.node.prepared.node
            if node.on_error_is_set and node.on_error == "stopWorkflow":
                place = f"In the tool '{node.name}'"
                raise Halt(error.message, self.node.index, description=place) from error
            self.node.parent.warn(f"The tool '{node.name}' failed: {error.message[:_SHOWN]}")
            return _failure(error.message)
        return text

    async def _call(self, call: ToolCall, record: RunRecord) -> ToolResult:
        try:
            given = js_json.parse(call.arguments)
        except ValueError as error:
            raise NodeError(f"The arguments are not valid JSON: {error}") from None
        unevaluated = replace(self.node, prepared=replace(self.node.prepared, evaluated={}))
        schema = {"type": "object", **self.offer.parameters}
        arguments = await conformed(
            await unevaluated.open(record), given, schema, "The arguments do not fit the tool"
        )
        pins = self.node.parent.view.scene.execution.data.result_data.pin_data
        if self.node.name in pins:
            return ToolResult.of_items([item.json for item in pins[self.node.name]])
        try:
            return await self.node.tried(
                record, lambda run: self.type.call(run, arguments), {from_ai.VARIABLE: arguments}
            )
        except StatusError as error:
            # The body says what the model could do better.
            message = ": ".join(filter(None, (error.message, error.description)))
            raise NodeError(message, type=error.type) from error


class Toolbox:
    """An agent's tools, for one of its items."""

    def __init__(self, agent: NodeRun, tools: Iterable[_Tool]) -> None:
        self._warn, self._as_items = agent.warn, agent.version >= 3
        self._slots = asyncio.Semaphore(MAX_AT_ONCE)
        self._tools: dict[str, _Tool] = {}
        for tool in tools:
            if (other := self._tools.setdefault(tool.offer.name, tool)) is not tool:
                raise NodeError(
                    f"The model would know both '{other.node.name}' and '{tool.node.name}' "
                    f"as '{tool.offer.name}'. Rename one, in letters from a to z"
                )

    @staticmethod
    async def of(agent: NodeRun, index: int) -> "Toolbox":
        # n8n offers the last connection first, and order sways a model's choice.
        nodes = reversed(Attached.to(agent, "ai_tool", index))
        return Toolbox(agent, [await _Tool.of(node) for node in nodes])

    def node_name(self, call: ToolCall) -> str:
        return self._tools[call.name].node.name if call.name in self._tools else call.name

    @property
    def offers(self) -> list[Offer]:
        offers = (tool.offer for tool in self._tools.values())
        return [Offer(each.name, each.description, closed(each.parameters)) for each in offers]

    async def answer(self, calls: Sequence[ToolCall]) -> list[str]:
        """Make the calls side by side. Their results and their runs are in the order given."""
        if len(calls) > MAX_CALLS:
            raise NodeError(f"The model made {len(calls):,} calls at once, of at most {MAX_CALLS}")
        records = [RunRecord() for _ in calls]
        try:
            return await together(map(self._answer, calls, records))
        finally:
            for call, record in zip(calls, records, strict=True):
                if tool := self._tools.get(call.name):
                    tool.node.keep(record)

    async def _answer(self, call: ToolCall, record: RunRecord) -> str:
        if (tool := self._tools.get(call.name)) is None:
            known = ", ".join(self._tools) or "none"
            problem = f"There is no tool named '{call.name[:_NAME_LENGTH]}'"
            self._warn(problem)
            return _failure(f"{problem}. The tools are: {known}")
        async with self._slots:
            return await tool.answer(call, record, self._as_items)


async def together(jobs: Iterable[Coroutine[object, object, Result]]) -> list[Result]:
    """The results in order. The first error cancels the other jobs, and is raised as it is."""
    try:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(job) for job in jobs]
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None
    return [task.result() for task in tasks]


def _failure(message: str) -> str:
    return js.stringify({"error": message[:MAX_RESULT_LENGTH]})
