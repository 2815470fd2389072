"""What an execution sent and put out, without the differences that docs/nodes/ai.md lists."""

import json
import re

from tests.ai.agents import FINAL

_FAILURE = re.compile(r'There was an error: "(.*)"|\[?\{"error":"(.*)"\}\]?')


def outcome(items, requests):
    """`items` is None for an execution that failed."""
    for step in (step for item in items or () for step in item.get("intermediateSteps", ())):
        step["action"].pop("messageLog", None)
    return {"items": items, "requests": [*map(_request, requests)]}


def _request(seen):
    headers = {name.lower(): value for name, value in seen.headers.items()}
    body = json.loads(seen.body or "null")
    return {
        "line": f"{seen.method} {seen.target}",
        "authorization": headers.get("authorization"),
        "body": _question(body) if seen.target.startswith("/v1/") else body,
    }


def _question(body):
    messages = body.pop("messages", None) or body.pop("input")
    tools = [_tool(each.get("function", each)) for each in body.pop("tools", ())]
    calls = [call for message in messages for call in message.get("tool_calls", ())]
    calls += [message for message in messages if message.get("type") == "function_call"]
    results = [m for m in messages if "tool_call_id" in m or "output" in m]
    return {
        "settings": {k: v for k, v in body.items() if v != {} and not k.startswith("stream")},
        "tools": tools,
        "said": [_said(m) for m in messages if m.get("content") and m not in results],
        "calls": [*map(_call, calls)],
        "results": [*map(_result, results)],
    }


def _tool(tool):
    # The workflows' own descriptions have one line. What follows it is in the engine's words.
    description = None if tool["name"] == FINAL else tool["description"].partition("\n")[0]
    return tool["name"], description, _schema(tool["parameters"]), tool.get("strict", False)


def _schema(schema):
    return {key: value for key, value in schema.items() if key != "$schema"}


def _said(message):
    content = message["content"]
    parts = [{"text": content}] if isinstance(content, str) else content
    return message["role"], [*map(_part, parts)]


def _part(part):
    if image := part.get("image_url"):
        image = image if isinstance(image, dict) else {**part, "url": image}
        return image["url"], image.get("detail", "auto")
    text = part["text"]
    # Each asks for the parser's format in its own words, after the workflow's.
    if FINAL in text:
        return text.rpartition("\n\n")[0], FINAL
    if "JSON Schema" in text:
        schema = re.findall(r"^\{.*", text, re.MULTILINE)[-1]
        return text.splitlines()[0], _schema(json.loads(schema))
    return text


def _call(call):
    arguments = json.loads(call.get("function", call)["arguments"])
    # From version 3, n8n's agent adds the call's id to the arguments that it shows the model.
    arguments.pop("id", None)
    return call.get("call_id") or call["id"], arguments


def _result(message):
    text = message.get("content") or message["output"]
    failure = _FAILURE.fullmatch(text)
    shown = {"error": failure[1] or failure[2]} if failure else text
    return message.get("call_id") or message["tool_call_id"], shown
