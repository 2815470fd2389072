"""Basic LLM Chain: one question to a model for each item."""

from collections.abc import Iterator
from typing import Literal

from taskcell_engine.ai import prompts
from taskcell_engine.ai.messages import Image, Message, data_url
from taskcell_engine.ai.nodes.lm_chat_open_ai import ask
from taskcell_engine.ai.nodes.output_parser_structured import Parser
from taskcell_engine.ai.sub_nodes import Attached
from taskcell_engine.expressions import js
from taskcell_engine.node import (
    Choice,
    Group,
    JsonObject,
    Node,
    NodeError,
    NodeRun,
    Outputs,
    Rows,
    Schema,
)

_FIRST_PROMPT_FIELDS = {1: "input", 1.1: "chat_input", 1.2: "chat_input", 1.3: "chatInput"}
_ROLES: dict[str, Literal["system", "user", "assistant"]] = {
    "SystemMessagePromptTemplate": "system",
    "HumanMessagePromptTemplate": "user",
    "AIMessagePromptTemplate": "assistant",
}
_MESSAGE = Rows(
    type=Choice(*_ROLES),
    messageType=Choice("text", "imageBinary", "imageUrl"),
    message="",
    binaryImageDataKey="data",
    imageUrl="",
    imageDetail=Choice("auto", "low", "high"),
)


class BasicLlmChain(prompts.Prompting):
    name = "@n8n/n8n-nodes-langchain.chainLlm"
    versions = (1, 1.1, 1.2, 1.3, 1.4, 1.5, 1.6, 1.7, 1.8, 1.9)
    always_parses = (1, 1.1, 1.3)

    def parameters(self, node: Node) -> Schema:
        schema = dict(self.common_parameters(node))
        if source := _FIRST_PROMPT_FIELDS.get(node.version):
            schema |= {"promptType": Choice("define"), "prompt": f"={{{{ $json.{source} }}}}"}
        return {
            **schema,
            "messages": Group(messageValues=_MESSAGE),
            "batching": prompts.batching(5 if node.version >= 1.7 else 1),
        }

    async def execute(self, run: NodeRun) -> Outputs:
        settings = run.param("batching")
        return [await prompts.in_batches(run, settings, lambda index: _answer(run, index))]


async def _answer(run: NodeRun, index: int) -> JsonObject:
    question = prompts.prompt(run, index, "prompt" if run.version <= 1.3 else "text")
    if parser := await Parser.of(run, index):
        question += f"\n\n{parser.instructions}"
    messages = [*_opening(run, index)]
    # An image that comes last is what the question is about.
    image = messages.pop().parts if messages and messages[-1].parts else ()
    models = Attached.to(run, "ai_language_model", index)
    reply = await ask(models, [*messages, Message("user", question, image)])
    if parser:
        return await parser.parse(reply.text)
    value = prompts.json_in(reply.text) if reply.is_json else reply.text
    match value:
        case str():
            return {"text": js.trim(value)}
        case dict():
            return value if run.version >= 1.6 else {"text": js.stringify(value)}
    return {"data": value} if isinstance(value, list) else {"response": {"text": value}}


def _opening(run: NodeRun, index: int) -> Iterator[Message]:
    for row in run.param("messages.messageValues", index):
        role = _ROLES[row["type"]]
        if role == "user" and row["messageType"] != "text":
            yield Message(role, parts=(Image(_image_url(run, index, row), row["imageDetail"]),))
        else:
            yield Message(role, js.as_text(row["message"]) if js.truthy(row["message"]) else "")


def _image_url(run: NodeRun, index: int, row: JsonObject) -> str:
    if row["messageType"] == "imageUrl":
        return js.to_string(row["imageUrl"])
    file = run.file(run.items[index], name := js.to_string(row["binaryImageDataKey"]))
    if not (file.mime_type or "").startswith("image/"):
        raise NodeError(f"The file '{name}' is not an image, but {file.mime_type}")
    return data_url(run, file)


NODE = BasicLlmChain()
