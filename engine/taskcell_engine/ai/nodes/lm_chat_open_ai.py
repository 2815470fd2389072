"""OpenAI Chat Model: any server that speaks OpenAI's Chat Completions or Responses API."""

import asyncio
import math
from collections.abc import Sequence
from importlib import import_module
from importlib.util import find_spec

import msgspec
from msgspec.structs import replace

from taskcell_engine.ai import completions, responses
from taskcell_engine.ai.messages import Message, Offer, Reply
from taskcell_engine.ai.sub_nodes import Attached, SubNodeType, SubRun
from taskcell_engine.errors import Halt
from taskcell_engine.expressions import js
from taskcell_engine.http import Credentials, Network
from taskcell_engine.http.auth import Auth, basic_header, check_header_names
from taskcell_engine.http.request import DEFAULT_TIMEOUT_MS
from taskcell_engine.http.urls import Url
from taskcell_engine.js_json import json_parameter
from taskcell_engine.node import Choice, Group, JsonObject, Node, NodeError, NodeRun, Schema
from taskcell_engine.nodes._parameters import amount

MAX_RETRIES = 10

_DEFAULT_URL = "https://api.openai.com/v1"
_LIBRARIES = ("openai", "httpx2", "jsonschema")
_NUMBERS = ("temperature", "topP", "frequencyPenalty", "presencePenalty", "maxTokens")


class OpenAiChatModel(SubNodeType):
    name = "@n8n/n8n-nodes-langchain.lmChatOpenAi"
    versions = (1, 1.1, 1.2, 1.3)
    role = "ai_language_model"

    def parameters(self, node: Node) -> Schema:
        options: dict[str, object] = {
            **dict.fromkeys((*_NUMBERS, "baseURL", "reasoningEffort", "extraBody")),
            "responseFormat": Choice(None, "text", "json_object"),
            "timeout": DEFAULT_TIMEOUT_MS,
            "maxRetries": 2,
        }
        if node.version < 1.3:
            return {"model": "gpt-5-mini", "options": Group(options)}
        text = Group(
            dict.fromkeys(("verbosity", "description", "strict")),
            type=Choice(None, "", "text", "json_object", "json_schema"),
            name="my_schema",
            schema="",
        )
        options |= dict.fromkeys(("promptCacheKey", "safetyIdentifier", "serviceTier"))
        return {
            "model": "gpt-5-mini",
            "responsesApiEnabled": True,
            "builtInTools": Group(),
            "options": Group(options, textFormat=Group(textOptions=text)),
        }

    def refusals(self, node: Node) -> list[str]:
        if all(map(find_spec, _LIBRARIES)):
            return []
        return ["it needs the 'ai' extra: pip install 'taskcell[ai]'"]


async def ask(
    models: Sequence[Attached],
    messages: Sequence[Message],
    offers: Sequence[Offer] = (),
    *,
    must_call: bool = False,
) -> Reply:
    """The reply of the first of the models that gives one."""

    async def work(run: SubRun) -> Reply:
        return await _ask(run, messages, offers, must_call)

    # The earlier ones are in the runs before this one.
    start = max((n + 1 for n, each in enumerate(messages) if isinstance(each, Reply)), default=0)
    asked = {"messages": [message.summary() for message in messages[start:]]}
    for model in models[:-1]:
        try:
            return await model.run(asked, work, _shown)
        except Halt:
            raise
        except NodeError as error:
            model.parent.warn(f"'{model.name}' failed, so the fallback was asked: {error.message}")
    return await models[-1].run(asked, work, _shown)


def _shown(reply: Reply) -> list[JsonObject]:
    return [{"response": reply.summary(), "tokenUsage": reply.usage}]


async def _ask(
    run: SubRun, messages: Sequence[Message], offers: Sequence[Offer], must_call: bool
) -> Reply:
    # The first import takes half a second, which other executions must not wait for.
    await asyncio.to_thread(import_module, "openai")
    from taskcell_engine.ai.provider import Provider

    options, name = _options(run), run.node.name
    api = responses if js.truthy(run.param("responsesApiEnabled")) else completions
    own = [m.plain() if isinstance(m, Reply) and m.author != name else m for m in messages]
    body = api.write(_model_name(run), own, offers, options)
    if must_call and offers:
        body["tool_choice"] = "required"
    body |= _extra_body(options)
    provider = Provider(
        run.services.get(Network),
        *_destination(run, options),
        timeout_ms=amount(options.get("timeout"), "timeout") or DEFAULT_TIMEOUT_MS,
        retries=min(int(amount(options.get("maxRetries"), "maxRetries")), MAX_RETRIES),
    )
    try:
        reply: Reply = api.read(await provider.post(api.PATH, body))
    except msgspec.ValidationError as error:
        raise NodeError(f"The answer of '{name}' is not in OpenAI's format: {error}") from None
    if reply.cut_short and not (reply.text or reply.calls):
        raise NodeError(f"'{name}' stopped before it had said anything ({reply.cut_short})")
    if reply.cut_short:
        run.warn(f"The answer of '{name}' is incomplete ({reply.cut_short})")
    return replace(reply, author=name, is_json=options.get("responseFormat") == "json_object")


def _model_name(run: NodeRun) -> str:
    model = run.param("model")
    model = model.get("value") if isinstance(model, dict) else model
    if not js.truthy(model):
        raise NodeError(f"'{run.node.name}' names no model")
    return js.to_string(model)


def _options(run: NodeRun) -> JsonObject:
    """Those that are set."""
    options = {k: v for k, v in run.param("options").items() if not js.is_nullish(v) and v != ""}
    for name in options.keys() & _NUMBERS:
        options[name] = js.to_number(options[name])
        if not math.isfinite(options[name]):
            raise NodeError(f"'{name}' must be a number")
    if options.get("maxTokens") == -1:
        del options["maxTokens"]
    return options


def _extra_body(options: JsonObject) -> JsonObject:
    extra = json_parameter(options.get("extraBody", {}), "'extraBody'")
    if isinstance(extra, dict):
        return extra
    raise NodeError("'extraBody' must be a JSON object")


def _destination(run: NodeRun, options: JsonObject) -> tuple[Url, Auth]:
    credential = run.services.get(Credentials).find(run.node, "openAiApi")
    home = Url.parse(credential.text("url") or _DEFAULT_URL)
    url = Url.parse(options["baseURL"]) if "baseURL" in options else home
    headers = {}
    if url.login:
        headers["Authorization"] = basic_header(url.login)
    elif key := credential.text("apiKey").strip():
        headers["Authorization"] = f"Bearer {key}"
    if organization := credential.text("organizationId"):
        headers["OpenAI-Organization"] = organization
    if credential.text("header") == "true":
        headers[credential.required("headerName")] = credential.text("headerValue")
    check_header_names(headers, credential)
    # Its restriction to certain domains is about where a workflow may send it.
    return url, Auth(headers, credential=None if url.origin == home.origin else credential)


NODE = OpenAiChatModel()
