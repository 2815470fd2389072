"""The format of OpenAI's Chat Completions API. Nothing here touches the network."""

import re
from collections.abc import Iterator, Sequence
from typing import Annotated
from uuid import uuid4

import msgspec
from msgspec import Meta, Struct

from taskcell_engine.ai.messages import Document, Image, Message, Offer, Part, Reply, ToolCall
from taskcell_engine.expressions import js
from taskcell_engine.node import JsonObject

PATH = "/chat/completions"

_SETTINGS = {
    "temperature": "temperature",
    "topP": "top_p",
    "frequencyPenalty": "frequency_penalty",
    "presencePenalty": "presence_penalty",
    "reasoningEffort": "reasoning_effort",
    "maxTokens": "max_tokens",
}
# These refuse `max_tokens`, and many other providers know nothing else.
_REASONING_MODEL = re.compile(r"o\d|gpt-(?:[5-9]|\d\d(?!-turbo))")
# What other providers need to see again before a tool's result.
_REASONING_FIELDS = ("reasoning_content", "reasoning_details")


class _Function(Struct):
    name: str
    arguments: str | JsonObject | None = None


class _Call(Struct):
    function: _Function
    id: str | None = None
    # Where Gemini puts the signature of its thoughts.
    extra_content: JsonObject | None = None


class _Text(Struct):
    text: str = ""


class _Message(Struct):
    content: str | list[_Text] | None = None
    refusal: str | None = None
    tool_calls: list[_Call] | None = None


class _Choice(Struct):
    message: JsonObject
    finish_reason: str | None = None


class _Completion(Struct):
    choices: Annotated[list[_Choice], Meta(min_length=1)]
    usage: JsonObject | None = None


def write(
    model: str, messages: Sequence[Message], offers: Sequence[Offer], options: JsonObject
) -> JsonObject:
    body = {theirs: options[ours] for ours, theirs in _SETTINGS.items() if ours in options}
    if "max_tokens" in body and _REASONING_MODEL.match(model):
        body["max_completion_tokens"] = body.pop("max_tokens")
    if "responseFormat" in options:
        body["response_format"] = {"type": options["responseFormat"]}
    if offers:
        body["tools"] = [{"type": "function", "function": msgspec.to_builtins(o)} for o in offers]
    return {"model": model, "messages": [*map(_write_message, messages)], **body}


def _write_message(message: Message) -> JsonObject:
    if isinstance(message, Reply):
        return message.original[0]
    written: JsonObject = {"role": message.role, "content": message.text}
    if message.parts:
        written["content"] = [_write_part(part) for part in (*message.parts, message.text) if part]
    if message.calls:
        written["tool_calls"] = [*map(_write_call, message.calls)]
    if message.call_id:
        written["tool_call_id"] = message.call_id
    return written


def _write_call(call: ToolCall) -> JsonObject:
    function = {"name": call.name, "arguments": call.arguments}
    return {"id": call.id, "type": "function", "function": function}


def _write_part(part: Part) -> JsonObject:
    match part:
        case Image(url, detail):
            return {"type": "image_url", "image_url": {"url": url, "detail": detail}}
        case Document(url, name):
            return {"type": "file", "file": {"filename": name, "file_data": url}}
    return {"type": "text", "text": part}


def read(answer: object) -> Reply:
    """Raises `msgspec.ValidationError`."""
    completion = msgspec.convert(answer, _Completion)
    choice = completion.choices[0]
    message = msgspec.convert(choice.message, _Message)
    content, given = message.content or message.refusal or "", message.tool_calls or []
    text = content if isinstance(content, str) else "".join(part.text for part in content)
    calls = tuple(_read_calls(given))
    original = _write_message(Message("assistant", text, calls=calls))
    original |= {key: choice.message[key] for key in _REASONING_FIELDS if choice.message.get(key)}
    for written, call in zip(original.get("tool_calls", ()), given, strict=True):
        if call.extra_content:
            written["extra_content"] = call.extra_content
    reason = choice.finish_reason
    return Reply(
        "assistant",
        text,
        calls=calls,
        original=(original,),
        cut_short=reason if reason in ("length", "content_filter") else None,
        usage=completion.usage or {},
    )


def _read_calls(calls: list[_Call]) -> Iterator[ToolCall]:
    """Compatible servers leave out ids, and give arguments as an object or not at all."""
    for call in calls:
        arguments = call.function.arguments or "{}"
        text = arguments if isinstance(arguments, str) else js.stringify(arguments)
        yield ToolCall(call.id or f"call_{uuid4().hex}", call.function.name, text)
