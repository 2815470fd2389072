"""The format of OpenAI's Responses API. Nothing here touches the network."""

from collections.abc import Iterator, Sequence

import msgspec
from msgspec import Struct

from taskcell_engine.ai.messages import Document, Image, Message, Offer, Part, Reply, ToolCall
from taskcell_engine.js_json import json_parameter
from taskcell_engine.node import JsonObject

PATH = "/responses"

_SETTINGS = {
    "temperature": "temperature",
    "topP": "top_p",
    "maxTokens": "max_output_tokens",
    "promptCacheKey": "prompt_cache_key",
    "safetyIdentifier": "safety_identifier",
    "serviceTier": "service_tier",
}


class _Content(Struct):
    text: str = ""
    refusal: str = ""


class _Output(Struct):
    type: str
    content: list[_Content] | None = None
    call_id: str = ""
    name: str = ""
    arguments: str = ""


class _Incomplete(Struct):
    reason: str | None = None


class _Response(Struct):
    output: list[JsonObject]
    incomplete_details: _Incomplete | None = None
    usage: JsonObject | None = None


def write(
    model: str, messages: Sequence[Message], offers: Sequence[Offer], options: JsonObject
) -> JsonObject:
    body = {theirs: options[ours] for ours, theirs in _SETTINGS.items() if ours in options}
    if "reasoningEffort" in options:
        body["reasoning"] = {"effort": options["reasoningEffort"]}
    if text := _write_text_options(options):
        body["text"] = text
    if offers:
        # Here strict is the default, and it refuses a schema with an optional field.
        kind = {"type": "function", "strict": False}
        body["tools"] = [kind | msgspec.to_builtins(offer) for offer in offers]
    written = [entry for message in messages for entry in _write_message(message)]
    return {"model": model, "input": written, **body}


def _write_text_options(options: JsonObject) -> JsonObject:
    given = options["textFormat"]["textOptions"]
    is_set = "verbosity" in given or given.get("type")
    text = {"verbosity": given.get("verbosity", "medium")} if is_set else {}
    kind = given.get("type") or options.get("responseFormat")
    if kind == "json_schema":
        described = {key: given[key] for key in ("name", "description", "strict") if key in given}
        schema = json_parameter(given["schema"], "The schema of the response format")
        text["format"] = {"type": kind, "schema": schema, **described}
    elif kind:
        text["format"] = {"type": kind}
    return text


def _write_message(message: Message) -> Iterator[JsonObject]:
    if isinstance(message, Reply):
        yield from message.original
        return
    if message.role == "tool":
        yield {"type": "function_call_output", "call_id": message.call_id, "output": message.text}
    elif message.parts:
        parts = [_write_part(part) for part in (*message.parts, message.text) if part]
        yield {"role": message.role, "content": parts}
    elif message.text or not message.calls:
        yield {"role": message.role, "content": message.text}
    for call in message.calls:
        function = {"name": call.name, "arguments": call.arguments}
        yield {"type": "function_call", "call_id": call.id, **function}


def _write_part(part: Part) -> JsonObject:
    match part:
        case Image(url, detail):
            return {"type": "input_image", "image_url": url, "detail": detail}
        case Document(url, name):
            return {"type": "input_file", "filename": name, "file_data": url}
    return {"type": "input_text", "text": part}


def read(answer: object) -> Reply:
    """Raises `msgspec.ValidationError`."""
    response = msgspec.convert(answer, _Response)
    outputs = msgspec.convert(response.output, list[_Output])
    parts = [part for each in outputs if each.type == "message" for part in each.content or ()]
    return Reply(
        "assistant",
        "".join(part.text or part.refusal for part in parts),
        calls=tuple(
            ToolCall(each.call_id, each.name, each.arguments or "{}")
            for each in outputs
            if each.type == "function_call"
        ),
        original=tuple(response.output),
        cut_short=(response.incomplete_details or _Incomplete()).reason,
        usage=response.usage or {},
    )
