"""HTTP Request as an agent's tool, with `$fromAI` in its parameters."""

import re
from dataclasses import replace
from html import escape

from taskcell_engine.ai import filling, from_ai, shortening
from taskcell_engine.ai.filling import Given, Piece
from taskcell_engine.ai.messages import Offer
from taskcell_engine.ai.sub_nodes import SubRun
from taskcell_engine.ai.tools import ToolResult, ToolType, offer_of
from taskcell_engine.expressions import is_template, js
from taskcell_engine.expressions.templates import Template, split
from taskcell_engine.node import JsonObject, Node, NodeError, Schema, Verbatim
from taskcell_engine.nodes import http_request

_ENCODED = "$encodedToolArguments"
_LOOK_UP = re.compile(rf"\s*{re.escape(from_ai.VARIABLE)}\['[\w-]+'\]\s*")
_ENCODES = re.compile(r"encodeURI|urlEncode")
_BUILDS_TEXT = re.compile(r"\+|\$\{|://")


class HttpRequestTool(ToolType):
    name = "n8n-nodes-base.httpRequestTool"
    versions = tuple(version for version in http_request.NODE.versions if version >= 3)
    described_by = ("toolDescription",)

    def parameters(self, node: Node) -> Schema:
        return {
            **http_request.NODE.parameters(node),
            **shortening.PARAMETERS,
            "toolDescription": "Sends an HTTP request, and gives the response",
            "descriptionType": Verbatim(),
        }

    def offer(self, run: SubRun) -> Offer:
        return offer_of(run, "toolDescription", from_ai.schema_of(run.node.parameters))

    async def call(self, run: SubRun, arguments: JsonObject) -> ToolResult:
        filled = await _filled_texts(run)
        if template := _with_arguments(run, "url"):
            filled["url"] = await _filled_url(run, template, arguments)
        run = replace(run, parameters=run.parameters.with_values(filled))
        (items,) = await http_request.NODE.execute(run)
        if any(item.binary for item in items):
            raise NodeError("The response is a file, which a tool cannot give to a model")
        return ToolResult.of_items(await _shortened(run, [item.json for item in items]))


async def _shortened(run: SubRun, data: list[JsonObject]) -> list[JsonObject]:
    if not js.truthy(run.param("optimizeResponse")):
        return data
    if run.param("responseType") == "html":
        return [{"data": await shortening.shortened(run, each.get("data"))} for each in data]
    records = [record for each in data for record in await shortening.shortened(run, each)]
    return [each if isinstance(each, dict) else {"data": each} for each in records]


def _with_arguments(run: SubRun, parameter: str) -> Template | None:
    written = run.node.parameters[parameter]
    return split(written) if is_template(written) and from_ai.VARIABLE in written else None


async def _filled_texts(run: SubRun) -> JsonObject:
    """The parameters in which the model's values stand among text that has a syntax."""
    filled = {}
    for name in ("jsonQuery", "jsonHeaders", "jsonBody", "body"):
        if (template := _with_arguments(run, name)) and not template.keeps_type:
            pieces = await _pieces(run, template, [from_ai.VARIABLE in b for b in template.blocks])
            filled[name] = _fill_body(run, pieces) if name == "body" else filling.fill_json(pieces)
    return filled


def _fill_body(run: SubRun, pieces: list[Piece]) -> str:
    is_raw = run.param("contentType") == "raw"
    kind = js.to_string(run.param("rawContentType")).lower() if is_raw else "urlencoded"
    if "json" in kind:
        return filling.fill_json(pieces)
    if "urlencoded" in kind:
        return filling.fill(pieces, filling.percent_encoded)
    return filling.fill(pieces, escape if "xml" in kind or "html" in kind else str)


async def _filled_url(run: SubRun, template: Template, arguments: JsonObject) -> str:
    before, _, _ = run.node.parameters["url"].partition(from_ai.VARIABLE)
    opens = not template.texts[0].strip()
    blocks = [_for_url(code, opens and not n) for n, code in enumerate(template.blocks)]
    encoded = {key: filling.percent_encoded(Given(value).text) for key, value in arguments.items()}
    pieces = await _pieces(
        run,
        Template(template.texts, tuple(code for code, _ in blocks)),
        [is_value for _, is_value in blocks],
        {_ENCODED: encoded},
    )
    url = filling.fill(pieces, filling.percent_encoded)
    return filling.checked_url(url, before, http_request.find_auth(run))


def _for_url(code: str, opens_url: bool) -> tuple[str, bool]:
    """The code to run for a block, and whether its result is a value that needs encoding."""
    is_models_url = opens_url and _LOOK_UP.match(code)
    if from_ai.VARIABLE not in code or is_models_url or _ENCODES.search(code):
        return code, False
    if _BUILDS_TEXT.search(code):
        return code.replace(from_ai.VARIABLE, _ENCODED), False
    return code, not opens_url


async def _pieces(
    run: SubRun, template: Template, are_given: list[bool], variables: JsonObject | None = None
) -> list[Piece]:
    sources = ["={{" + code.replace("}}", "\\}}", 1) + "}}" for code in template.blocks]
    values = (await run.evaluate({"blocks": sources}, variables=variables)).get("blocks", 0)
    pieces: list[Piece] = [template.texts[0]]
    for number, (code, value) in enumerate(zip(template.blocks, values, strict=True)):
        if are_given[number]:
            pieces.append(Given(value, computed=not _LOOK_UP.fullmatch(code)))
        elif not js.is_nullish(value):
            pieces.append(js.to_string(value))
        pieces.append(template.texts[number + 1])
    return pieces


NODE = HttpRequestTool()
