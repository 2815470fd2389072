"""AI Agent: a model calls tools, and is shown their results, until it has an answer."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from taskcell_engine.ai import prompts
from taskcell_engine.ai.messages import Document, Image, Message, Part, Reply, ToolCall, data_url
from taskcell_engine.ai.nodes.lm_chat_open_ai import ask
from taskcell_engine.ai.nodes.memory_buffer_window import Memory
from taskcell_engine.ai.nodes.output_parser_structured import FINAL_TOOL, USE_FINAL_TOOL, Parser
from taskcell_engine.ai.sub_nodes import Attached
from taskcell_engine.ai.tools import MAX_TOOLS, Toolbox
from taskcell_engine.expressions import js
from taskcell_engine.js_json import json_or_text
from taskcell_engine.node import (
    Choice,
    Group,
    JsonObject,
    Node,
    NodeError,
    NodeRun,
    Outputs,
    Schema,
    Verbatim,
)
from taskcell_engine.nodes._parameters import amount
from taskcell_engine.workflow import Role

_FIRST_PROMPT_FIELDS = {1: "input", 1.1: "chat_input", 1.2: "chatInput"}
_TEXT_FILES = ("text/", *(f"application/{end}" for end in ("json", "xml", "csv", "yaml", "x-yaml")))
# Workflows compare the output with LangChain's words.
_GAVE_UP = "Agent stopped due to max iterations."


class Agent(prompts.Prompting):
    name = "@n8n/n8n-nodes-langchain.agent"
    versions = (1, 1.1, 1.2, 1.3, 1.4, 1.5, 1.6, 1.7, 1.8, 1.9, 2, 2.1, 2.2, 2.3, 3, 3.1)
    always_parses = (1, 1.1, 1.2)

    def parameters(self, node: Node) -> Schema:
        schema = dict(self.common_parameters(node))
        if source := _FIRST_PROMPT_FIELDS.get(node.version):
            schema |= {"promptType": Choice("define"), "text": f"={{{{ $json.{source} }}}}"}
        options = Group(
            systemMessage="You are a helpful assistant" if node.version < 1.9 else "",
            maxIterations=10,
            returnIntermediateSteps=False,
            passthroughBinaryImages=True,
            passthroughBinaryPdfs=False,
            forceToolCallOnFirstIteration=False,
            maxTokensFromMemory=Choice(0),
            batching=prompts.batching(1),
            # These only bear on n8n's chat window and editor.
            enableStreaming=Verbatim(),
            autoSaveHighlightedData=Verbatim(),
        )
        kind = "conversationalAgent" if node.version < 1.6 else "toolsAgent"
        return {**schema, "agent": kind, "options": options}

    def refusals(self, node: Node) -> list[str]:
        kind = node.parameters["agent"]
        known = kind == "toolsAgent"
        return [] if known else [f"'agent' set to {kind!r} is not implemented (only 'toolsAgent')"]

    def attachments(self, node: Node) -> Mapping[Role, range]:
        own: dict[Role, range] = {"ai_tool": range(MAX_TOOLS + 1), "ai_memory": range(2)}
        return {**super().attachments(node), **own}

    async def execute(self, run: NodeRun) -> Outputs:
        async def answer(index: int) -> JsonObject:
            parser, tools = await Parser.of(run, index), await Toolbox.of(run, index)
            return await _Conversation(run, index, tools, parser).hold()

        return [await prompts.in_batches(run, run.param("options.batching"), answer)]


@dataclass
class _Conversation:
    """The agent's work on one item."""

    run: NodeRun
    index: int
    tools: Toolbox
    parser: Parser | None
    # The model's calls, and their results.
    work: list[Message] = field(default_factory=list)
    steps: list[JsonObject] = field(default_factory=list)

    async def hold(self) -> JsonObject:
        question = Message("user", prompts.prompt(self.run, self.index))
        memory = Memory.of(self.run, self.index)
        history = await memory.load() if memory else []
        reply = await self._final_reply([*self._system(), *history, question, *self._files()])
        result = await self._result(reply)
        if memory and reply:
            work = [m.plain() if isinstance(m, Reply) else m for m in self.work]
            said = Message("assistant", js.stringify(result) if self.parser else reply.text)
            await memory.save([question, *(work if self.run.version >= 3 else ()), said])
        if js.truthy(self._option("returnIntermediateSteps")):
            return {**result, "intermediateSteps": self.steps}
        return result

    async def _final_reply(self, opening: list[Message]) -> Reply | None:
        """None if the model still calls tools at the last iteration."""
        models = Attached.to(self.run, "ai_language_model", self.index)
        offers = self.tools.offers + ([self.parser.offer] if self.parser else [])
        forced = js.truthy(self._option("forceToolCallOnFirstIteration"))
        for iteration in range(self._max_iterations):
            messages = [*opening, *self.work]
            reply = await ask(models, messages, offers, must_call=forced and not iteration)
            if not reply.calls or self._final_call(reply):
                return reply
            self.work.append(reply)
            for call, text in zip(reply.calls, await self.tools.answer(reply.calls), strict=True):
                self.work.append(Message("tool", text, call_id=call.id))
                self.steps.append({"action": self._action(call, reply), "observation": text})
        return None

    def _action(self, call: ToolCall, reply: Reply) -> JsonObject:
        given = json_or_text(call.arguments)
        action = {"tool": call.name, "toolInput": given, "toolCallId": call.id}
        if self.run.version >= 3:
            return action | {"log": f"Calling {self.tools.node_name(call)}", "type": "tool_call"}
        return action | {"log": f'Invoking "{call.name}" with {js.stringify(given)}\n{reply.text}'}

    async def _result(self, reply: Reply | None) -> JsonObject:
        if reply is None:
            problem = f"The agent had no answer after {self._max_iterations} iteration(s)"
            if self.run.version >= 3 or self.parser:
                raise NodeError(problem, description="The option 'maxIterations' sets the limit")
            self.run.warn(problem)
            return {"output": _GAVE_UP}
        if self.parser is None:
            return {"output": reply.text}
        call = self._final_call(reply)
        if call and len(reply.calls) > 1:
            self.run.warn("The model made other calls beside its final answer. They were not run")
        return await self.parser.parse(call.arguments if call else reply.text)

    def _final_call(self, reply: Reply) -> ToolCall | None:
        return next((call for call in reply.calls if self.parser and call.name == FINAL_TOOL), None)

    def _system(self) -> list[Message]:
        own = self._option("systemMessage")
        texts = [js.as_text(own)] if js.truthy(own) else []
        texts += [USE_FINAL_TOOL] if self.parser else []
        return [Message("system", "\n\n".join(texts))] if texts else []

    def _files(self) -> list[Message]:
        parts = tuple(self._parts())
        return [Message("user", parts=parts)] if parts else []

    def _parts(self) -> Iterator[Part]:
        images = js.truthy(self._option("passthroughBinaryImages"))
        documents = js.truthy(self._option("passthroughBinaryPdfs"))
        for file in (self.run.items[self.index].binary or {}).values():
            kind, name = file.mime_type or "", file.file_name or "attachment"
            if images and kind.startswith("image/"):
                yield Image(data_url(self.run, file))
            elif documents and kind == "application/pdf":
                yield Document(data_url(self.run, file), file.file_name or f"{name}.pdf")
            elif (images or documents) and kind.startswith(_TEXT_FILES):
                content = self.run.get_binary(file).decode("utf-8-sig", "replace")
                yield f"File: {name}\nContent:\n{content}"

    @property
    def _max_iterations(self) -> int:
        return int(amount(self._option("maxIterations"), "maxIterations"))

    def _option(self, name: str) -> js.Value:
        return self.run.param(f"options.{name}", self.index)


NODE = Agent()
