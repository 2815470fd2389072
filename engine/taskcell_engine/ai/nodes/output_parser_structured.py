"""Structured Output Parser: has a model answer with JSON that fits a schema."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from taskcell_engine.ai import json_schema
from taskcell_engine.ai.messages import Message, Offer
from taskcell_engine.ai.nodes.lm_chat_open_ai import ask
from taskcell_engine.ai.prompts import json_in
from taskcell_engine.ai.sub_nodes import Attached, SubNodeType
from taskcell_engine.ai.validation import conformed
from taskcell_engine.expressions import js
from taskcell_engine.node import JsonObject, Node, NodeError, NodeRun, Schema, Verbatim
from taskcell_engine.workflow import Role

# Prompts mention it by this name.
FINAL_TOOL = "format_final_json_response"
USE_FINAL_TOOL = f"When you have the answer, give it by calling `{FINAL_TOOL}`, not as text."

_REQUIRED = {"required": ["output"]}
_REPAIR = (
    "{instructions}\n\nThis answer was refused:\n{completion}\n\n"
    "The reason: {error}\n\nWrite the answer again, corrected."
)


class StructuredOutputParser(SubNodeType):
    name = "@n8n/n8n-nodes-langchain.outputParserStructured"
    versions = (1, 1.1, 1.2, 1.3)
    role = "ai_output_parser"

    def parameters(self, node: Node) -> Schema:
        schema = json_schema.parameters({"state": "", "cities": [""]})
        if node.version < 1.2:
            schema = {"jsonSchema": schema["inputSchema"]}
        return {**schema, "autoFix": False, "customizeRetryPrompt": Verbatim(), "prompt": _REPAIR}

    def attachments(self, node: Node) -> Mapping[Role, range]:
        return {"ai_language_model": range(1, 2)} if node.parameters.get("autoFix") else {}


@dataclass(frozen=True)
class Parser:
    """The parser, for one item."""

    node: Attached
    # Of an object whose `output` is the answer.
    schema: JsonObject

    @staticmethod
    async def of(parent: NodeRun, index: int) -> "Parser | None":
        for node in Attached.to(parent, "ai_output_parser", index):
            run = await node.open()
            if run.version < 1.2:
                schema = json_schema.written_schema(run, "jsonSchema")
            else:
                schema = json_schema.read_schema(run, all_required=run.version >= 1.3)
            return Parser(node, json_schema.wrapped(schema, "output", required=run.version >= 1.3))
        return None

    @property
    def offer(self) -> Offer:
        description = "Gives your final answer and ends your work. Call it once, and last."
        return Offer(FINAL_TOOL, description, json_schema.closed(self.schema))

    @property
    def instructions(self) -> str:
        schema = js.stringify(self.offer.parameters)
        return f"Answer with nothing but a JSON object that is valid by this JSON Schema:\n{schema}"

    async def parse(self, text: str) -> JsonObject:
        asked = {"action": "parse", "text": text}
        return await self.node.run(
            asked, lambda run: self._read_or_repair(run, text), lambda read: [{"response": read}]
        )

    async def _read_or_repair(self, run: NodeRun, text: str) -> JsonObject:
        models = Attached.to(run, "ai_language_model", 0)
        try:
            return await self._read(run, text)
        except NodeError as error:
            if not models:
                raise
            values = {"instructions": self.instructions, "completion": text, "error": error.message}
        request = re.sub(
            r"\{(\w+)\}", lambda m: values.get(m[1], m[0]), js.to_string(run.param("prompt"))
        )
        return await self._read(run, (await ask(models, [Message("user", request)])).text)

    async def _read(self, run: NodeRun, text: str) -> JsonObject:
        subject = "The model's answer does not fit the schema"
        answer = {"output": self._unwrapped(json_in(text))}
        read: JsonObject = await conformed(run, answer, self.schema | _REQUIRED, subject)
        if read["output"] == {} and answer["output"]:
            raise NodeError(f"{subject}: it has none of its fields")
        inner = read["output"]
        is_doubled = isinstance(inner, dict) and inner.keys() == {"output"}
        return inner if is_doubled or (run.version == 1 and isinstance(inner, dict)) else read

    def _unwrapped(self, value: js.Value) -> js.Value:
        """Models often leave out the `output` around their answer."""
        if not (isinstance(value, dict) and "output" in value):
            return value
        own_fields = self.schema["properties"]["output"].get("properties", ())
        is_wrapper = len(value) == 1 and isinstance(value["output"], dict)
        return value["output"] if is_wrapper or "output" not in own_fields else value


NODE = StructuredOutputParser()
