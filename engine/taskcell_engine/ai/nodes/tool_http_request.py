"""HTTP Request Tool, the older one: the model fills in its `{placeholders}` and chosen rows."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from taskcell_engine.ai import filling, from_ai, shortening
from taskcell_engine.ai.filling import Given, Piece
from taskcell_engine.ai.json_schema import closed, object_of
from taskcell_engine.ai.messages import Offer
from taskcell_engine.ai.sub_nodes import SubRun
from taskcell_engine.ai.tools import ONE_TEXT, ToolResult, ToolType, offer_of
from taskcell_engine.ai.validation import conformed
from taskcell_engine.expressions import js
from taskcell_engine.http import Network
from taskcell_engine.http.auth import Auth
from taskcell_engine.http.request import Request
from taskcell_engine.http.response import StatusError
from taskcell_engine.http.urls import Url
from taskcell_engine.js_json import json_or_text, json_parameter
from taskcell_engine.node import Choice, Group, JsonObject, Node, NodeError, NodeRun, Rows, Schema
from taskcell_engine.nodes import http_request
from taskcell_engine.nodes.http_request.call import json_fields
from taskcell_engine.nodes.http_request.schemas import url_and_credential

_PLACEHOLDER = re.compile(r"\{([A-Za-z0-9_-]+)\}")
# The parts of a request, each with the name of the argument that can give the whole of it.
_PARTS = {"Query": "qs", "Headers": "headers", "Body": "body"}
_TYPES = {"number": "number", "boolean": "boolean", "json": "object"}
_ROW = Rows(name="", value="", valueProvider=Choice("modelRequired", "modelOptional", "fieldValue"))
_DEFINITION = Rows(name="", description="", type=Choice("not specified", "string", *_TYPES))


class PlaceholderHttpTool(ToolType):
    name = "@n8n/n8n-nodes-langchain.toolHttpRequest"
    versions = (1, 1.1)

    def parameters(self, node: Node) -> Schema:
        schema = {"toolDescription": "", "method": "GET", **url_and_credential(node)}
        for part in _PARTS:
            schema |= {
                f"send{part}": False,
                f"specify{part}": Choice("keypair", "json", "model"),
                f"parameters{part}": Group(values=_ROW),
                f"json{part}": "",
            }
        definitions = Group(values=_DEFINITION)
        return {**schema, **shortening.PARAMETERS, "placeholderDefinitions": definitions}

    def refusals(self, node: Node) -> list[str]:
        if from_ai.is_in(node.parameters):
            return ["it takes {placeholders}, and $fromAI only works in the newer HTTP tool"]
        return []

    def offer(self, run: SubRun) -> Offer:
        offer = offer_of(run, "toolDescription", _Form(run).schema())
        if run.version > 1:
            return offer
        advice = f"\nIts input is JSON by this schema: {js.stringify(closed(offer.parameters))}"
        return Offer(offer.name, offer.description + advice, ONE_TEXT)

    async def call(self, run: SubRun, arguments: JsonObject) -> ToolResult:
        form = _Form(run)
        request = form.request(arguments if run.version > 1 else await form.read(arguments))
        response = await run.services.get(Network).send(request)
        if not response.ok:
            raise StatusError(response, request.auth)
        if b"\0" in response.content:
            raise NodeError("The response is a file, which a tool cannot give to a model")
        body = await shortening.shortened(run, json_or_text(response.text))
        return ToolResult.of_text(body if isinstance(body, str) else js.stringify(body, 2))


@dataclass
class _Form:
    """The request, with gaps."""

    run: NodeRun

    def __post_init__(self) -> None:
        rows = self.run.param("placeholderDefinitions.values")
        self._definitions = {row["name"].strip("{}"): row for row in rows}

    def schema(self) -> JsonObject:
        gaps = list(self._gaps())
        fields = {name: self._field(name, kind) for name, kind, _ in gaps}
        return object_of(fields, [*dict.fromkeys(name for name, _, needed in gaps if needed)])

    async def read(self, arguments: JsonObject) -> JsonObject:
        """Version 1 takes all its arguments in one text."""
        schema, text = self.schema(), arguments.get("input", "")
        given = json_or_text(text)
        if not isinstance(given, dict):
            names = [*schema["properties"]]
            is_text = len(names) == 1 and schema["properties"][names[0]]["type"] == "string"
            given = dict.fromkeys(names if len(names) == 1 else (), text if is_text else given)
        return dict(await conformed(self.run, given, schema, "The input does not fit the tool"))

    def request(self, arguments: JsonObject) -> Request:
        auth = http_request.find_auth(self.run)
        query, headers, body = (self._part(part, arguments) for part in _PARTS)
        return Request(
            js.to_string(self.run.param("method")).upper(),
            Url.parse(self._url(arguments, auth)),
            query=json_fields(query, "jsonQuery"),
            headers={"Accept": "application/json, */*"} | json_fields(headers, "jsonHeaders"),
            body=body or None,
            auth=auth,
        )

    def _url(self, arguments: JsonObject, auth: Auth) -> str:
        template = js.to_string(self.run.param("url")).strip()
        pieces = list(self._pieces(template, arguments))
        if len(pieces) == 1:
            return template
        if not (before := filling.fill(pieces[:1])):
            # The value opens the URL, so it is one.
            pieces[1] = filling.fill(pieces[1:2])
        return filling.checked_url(filling.fill(pieces, filling.percent_encoded), before, auth)

    def _gaps(self) -> Iterator[tuple[str, str, bool]]:
        """The name of each, its type unless it is defined, and whether it is required."""
        yield from _gaps_in(self.run.param("url"))
        for part, whole in _PARTS.items():
            match self._way(part):
                case "model":
                    yield whole, "object", True
                case "json":
                    yield from _gaps_in(self.run.param(f"json{part}"))
                case "keypair":
                    for row in self.run.param(f"parameters{part}.values"):
                        if row["valueProvider"] == "fieldValue":
                            yield from _gaps_in(row["value"])
                        elif row["name"]:
                            yield row["name"], "string", row["valueProvider"] == "modelRequired"

    def _field(self, name: str, kind: str) -> JsonObject:
        definition = self._definitions.get(name, {})
        field = {"type": _TYPES.get(definition.get("type"), kind)}
        return field | {key: definition[key] for key in ("description",) if definition.get(key)}

    def _way(self, part: str) -> js.Value:
        return js.truthy(self.run.param(f"send{part}")) and self.run.param(f"specify{part}")

    def _part(self, part: str, arguments: JsonObject) -> js.Value:
        match self._way(part):
            case "model":
                return arguments[_PARTS[part]]
            case "json":
                written = self.run.param(f"json{part}") or {}
                if isinstance(written, str):
                    written = filling.fill_json(self._pieces(written, arguments))
                return json_parameter(written, f"'json{part}'")
            case "keypair":
                return dict(self._rows(part, arguments))
        return {}

    def _rows(self, part: str, arguments: JsonObject) -> Iterator[tuple[str, js.Value]]:
        for row in self.run.param(f"parameters{part}.values"):
            name, value = row["name"], row["value"]
            if row["valueProvider"] != "fieldValue":
                value = arguments.get(name, js.UNDEFINED)
            elif isinstance(value, str):
                value = filling.fill(self._pieces(value, arguments))
            if name and value is not js.UNDEFINED:
                yield name, js.to_json(value)

    def _pieces(self, text: str, arguments: JsonObject) -> Iterator[Piece]:
        for number, piece in enumerate(_PLACEHOLDER.split(text)):
            typed = self._definitions.get(piece, {}).get("type") == "string"
            yield Given(arguments.get(piece), typed) if number % 2 else piece


def _gaps_in(text: js.Value) -> list[tuple[str, str, bool]]:
    names = _PLACEHOLDER.findall(text) if isinstance(text, str) else []
    return [(name, "string", True) for name in names]


NODE = PlaceholderHttpTool()
