"""XML: turns XML text into an item's fields, or the fields into XML text."""

from taskcell_engine.expressions import js
from taskcell_engine.node import (
    Group,
    Item,
    JsonObject,
    Node,
    NodeError,
    NodeRun,
    NodeType,
    Outputs,
    Schema,
    Verbatim,
)
from taskcell_engine.nodes._formats import Converter
from taskcell_engine.nodes._operations import operation_schema

_READ = Converter("xml.read", "The XML cannot be read")
_WRITE = Converter("xml.write", "The item cannot be written as XML")

_MODES: dict[str, Schema] = {
    "xmlToJson": {
        "dataPropertyName": "data",
        "options": Group(
            attrkey="$",
            charkey="_",
            explicitArray=False,
            explicitRoot=True,
            ignoreAttrs=False,
            mergeAttrs=True,
            normalize=False,
            normalizeTags=False,
            trim=False,
        ),
    },
    "jsonToxml": {
        "dataPropertyName": "data",
        "options": Group(
            allowSurrogateChars=False,
            attrkey="$",
            cdata=False,
            charkey="_",
            headless=False,
            rootName="root",
        ),
    },
}


class Xml(NodeType):
    name = "n8n-nodes-base.xml"
    per_item = False

    def parameters(self, node: Node) -> Schema:
        return {**operation_schema(node, "mode", _MODES), "xmlNotice": Verbatim()}

    async def execute(self, run: NodeRun) -> Outputs:
        convert = _read if run.param("mode") == "xmlToJson" else _write
        field = js.to_string(run.param("dataPropertyName"))
        return [await convert(run, field, {"options": run.param("options")})]


async def _read(run: NodeRun, field: str, shared: JsonObject) -> list[Item]:
    def text_of(item: Item, index: int) -> JsonObject:
        if item.json.get(field) is None:
            raise NodeError(f"The item has no field named '{field[:80]}' to read XML from")
        return {"text": js.to_string(item.json[field])}

    return await _READ.each(
        run,
        lambda item, index, document: Item(document, paired=index),
        arguments=text_of,
        shared=shared,
    )


async def _write(run: NodeRun, field: str, shared: JsonObject) -> list[Item]:
    return await _WRITE.each(
        run,
        lambda item, index, text: Item({field: text}, paired=index),
        arguments=lambda item, index: {"data": item.json},
        shared=shared,
    )


NODE = Xml()
