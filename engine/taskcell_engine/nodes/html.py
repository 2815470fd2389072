"""HTML: fills in a template, extracts values from pages, or lays items out as a table."""

import re

from taskcell_engine.expressions import js
from taskcell_engine.node import (
    Choice,
    Group,
    Item,
    JsonObject,
    Node,
    NodeError,
    NodeRun,
    NodeType,
    Outputs,
    Rows,
    Schema,
    Verbatim,
)
from taskcell_engine.nodes import _html_table, _paths
from taskcell_engine.nodes._formats import Converter
from taskcell_engine.nodes._operations import operation_schema

_TEMPLATE = "generateHtmlTemplate"

_FIELD = Rows(
    key="",
    cssSelector="",
    returnValue=Choice("text", "attribute", "html", "value"),
    attribute="",
    skipSelectors="",
    returnArray=False,
)
_OPERATIONS: dict[str, Schema] = {
    _TEMPLATE: {"html": Verbatim(), "notice": Verbatim()},
    "extractHtmlContent": {
        "sourceData": Choice("json", "binary"),
        "dataPropertyName": "data",
        "extractionValues": Group(values=_FIELD),
        "options": Group(trimValues=False, cleanUpText=False),
    },
    "convertToHtmlTable": {"options": _html_table.OPTIONS},
}

_QUOTED_NAME = re.compile(r"""\[(['"])(.*)\1\]""")


class Html(NodeType):
    name = "n8n-nodes-base.html"
    versions = (1, 1.1, 1.2)

    def parameters(self, node: Node) -> Schema:
        return operation_schema(node, "operation", _OPERATIONS)

    def refusals(self, node: Node) -> list[str]:
        if node.parameters["operation"] == _TEMPLATE and "html" not in node.parameters:
            return ["'html' is not set, and the editor's sample page is not implemented"]
        return []

    async def execute(self, run: NodeRun) -> Outputs:
        operation = run.param("operation")
        if operation == "convertToHtmlTable":
            table = _html_table.render(run)
            return [[Item({"table": table}, paired=tuple(range(len(run.items))))]]
        return [await (_fill_template(run) if operation == _TEMPLATE else _extract(run))]


async def _fill_template(run: NodeRun) -> list[Item]:
    """Unlike other parameters, this needs no leading `=`, and writes null and undefined out."""
    template = js.to_string(run.node.parameters["html"]).removeprefix("=")
    *pieces, rest = template.split("}}")
    texts, blocks = [[""]], []
    for piece in pieces:
        text, opened, code = piece.partition("{{")
        texts[-1].append(text if opened else text + "}}")
        if opened:
            blocks.append("={{" + code + "}}")
            texts.append([])
    texts[-1].append(rest)
    first, *following = map("".join, texts)
    values = (await run.evaluate({"html": blocks})).reader("html")

    def fill(item: Item, index: int) -> Item:
        pairs = zip(values(index), following, strict=True)
        page = first + "".join([js.to_string(value) + text for value, text in pairs])
        return Item({"html": page}, paired=index)

    return run.each(fill)


async def _extract(run: NodeRun) -> list[Item]:
    function = "extractLaidOut" if run.version >= 1.2 else "extract"
    return await Converter(f"html.{function}", "Nothing can be extracted from the page").each(
        run,
        lambda item, index, found: [Item(values, paired=index) for values in found],
        parameters=["extractionValues", "options"],
        arguments=lambda item, index: {"pages": _pages(run, item, index)},
    )


def _pages(run: NodeRun, item: Item, index: int) -> list[str]:
    if not run.param("extractionValues.values", index):
        raise NodeError("'extractionValues' names nothing to extract")
    name = js.to_string(run.param("dataPropertyName", index))
    if run.param("sourceData", index) == "binary":
        return [run.get_binary(run.file(item, name)).decode("utf-8-sig", "replace")]
    value = _paths.get(item.json, name) if run.version > 1 else _own_field(item.json, name)
    if value is js.UNDEFINED:
        raise NodeError(f"The item has no field named '{name[:80]}' to read HTML from")
    pages = value if isinstance(value, list) else [value]
    if not all(isinstance(page, str) for page in pages):
        raise NodeError(f"The field '{name}' holds neither text nor a list of texts")
    return pages


def _own_field(data: JsonObject, name: str) -> js.Value:
    """Version 1 has no dot notation, but takes a name in the form `["name"]`."""
    if name not in data and (quoted := _QUOTED_NAME.fullmatch(name)):
        name = quoted[2]
    return data.get(name, js.UNDEFINED)


NODE = Html()
