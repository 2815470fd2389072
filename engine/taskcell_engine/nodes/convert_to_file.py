"""Convert to File: turns items, or a field of each, into files."""

import binascii
import re
from contextlib import suppress

from msgspec.structs import replace

from taskcell_engine import js_json
from taskcell_engine.expressions import js
from taskcell_engine.node import (
    Binary,
    Choice,
    Group,
    Item,
    Node,
    NodeError,
    NodeRun,
    NodeType,
    Outputs,
    Schema,
)
from taskcell_engine.nodes import _csv_write, _encodings, _paths, _xlsx
from taskcell_engine.nodes._operations import operation_schema
from taskcell_engine.nodes._tables import tabulate

_JSON = "application/json"

_TABLE = {"fileName": None, "headerRow": True}
_TEXT = {"fileName": None, "addBOM": False, "encoding": _encodings.ENCODING}
_OPERATIONS: dict[str, Schema] = {
    "csv": {"options": Group(_TABLE, delimiter=",")},
    "xlsx": {"options": Group(_TABLE, compression=False, sheetName="Sheet")},
    "toJson": {"mode": Choice("once", "each"), "options": Group(_TEXT, format=False)},
    "toText": {"sourceProperty": "", "options": Group(_TEXT)},
    "toBinary": {"sourceProperty": "", "options": Group(_TEXT, dataIsBase64=True, mimeType=None)},
}

_DATA_URL = re.compile(r"\Adata:[^,]*;base64,")
_TO_PLAIN_BASE64 = str.maketrans("-_", "+/", " \t\r\n")


class ConvertToFile(NodeType):
    name = "n8n-nodes-base.convertToFile"
    versions = (1, 1.1)

    def parameters(self, node: Node) -> Schema:
        return {**operation_schema(node, "operation", _OPERATIONS), "binaryPropertyName": "data"}

    def refusals(self, node: Node) -> list[str]:
        return ["'sourceProperty' is empty"] if _lacks_source(node) else []

    async def execute(self, run: NodeRun) -> Outputs:
        operation = run.param("operation")
        make = _FILE_OF_ITEM.get(operation)
        if make and not (operation == "toJson" and run.param("mode") == "once"):
            return [run.each(lambda item, index: _holding(run, make(run, item, index), index))]
        try:
            result = _holding(run, await _file_of_all(run, operation), 0)
        except NodeError as error:
            result = run.failed(error, 0)
        return [[result.linked(tuple(range(len(run.items))))]]


def _lacks_source(node: Node) -> bool:
    needed = node.parameters["operation"] in ("toText", "toBinary")
    return needed and not node.parameters["sourceProperty"]


def _holding(run: NodeRun, file: Binary, index: int) -> Item:
    return Item({}, {js.to_string(run.param("binaryPropertyName", index)): file}, index)


async def _file_of_all(run: NodeRun, operation: str) -> Binary:
    objects = [item.json for item in run.items]
    if operation == "toJson":
        return _store_text(run, 0, objects, _JSON)
    if operation == "xlsx":
        content = await _xlsx.write(run, objects, run.param("options"))
    else:
        columns, rows = tabulate(objects)
        table = rows if run.param("options.headerRow") is False else [columns, *rows]
        content = _csv_write.write(table, _option(run, "delimiter", 0) or ",")
    unnamed = js.is_nullish(run.param("options.fileName"))
    return run.put_binary(content, f"File.{operation}" if unnamed else _option(run, "fileName", 0))


def _json_file(run: NodeRun, item: Item, index: int) -> Binary:
    return _store_text(run, index, item.json, _JSON)


def _text_file(run: NodeRun, item: Item, index: int) -> Binary:
    return _store_text(run, index, _source(run, item, index), "text/plain", "file.txt")


def _decoded_file(run: NodeRun, item: Item, index: int) -> Binary:
    value, mime_type = _source(run, item, index), _option(run, "mimeType", index)
    if run.version == 1 and run.param("options.dataIsBase64", index) is False:
        return _store_text(run, index, value, mime_type)
    try:
        content = _from_base64(value)
    except (TypeError, ValueError) as error:
        name = run.param("sourceProperty", index)
        raise NodeError(f"The field '{name}' does not hold base64 text") from error
    return _store(run, index, content, mime_type)


_FILE_OF_ITEM = {"toJson": _json_file, "toText": _text_file, "toBinary": _decoded_file}


def _from_base64(text: str) -> bytes:
    """Either alphabet, with or without padding and line breaks, or a `data:` URL."""
    with suppress(binascii.Error):
        # The usual form needs no copy of what may be a large text.
        return binascii.a2b_base64(text, strict_mode=True)
    bare = _DATA_URL.sub("", text).translate(_TO_PLAIN_BASE64).rstrip("=")
    return binascii.a2b_base64(bare + "=" * (-len(bare) % 4), strict_mode=True)


def _source(run: NodeRun, item: Item, index: int) -> js.Value:
    path = run.param("sourceProperty", index)
    value = _paths.get(item.json, js.to_string(path)) if js.truthy(path) else item.json
    if value is js.UNDEFINED:
        raise NodeError(
            f"The item has no field named '{js.to_string(path)[:80]}'",
            description="'sourceProperty' takes the name of a field, not its value.",
        )
    return value


def _store_text(
    run: NodeRun, index: int, value: js.Value, mime_type: str | None, name: str | None = None
) -> Binary:
    if js.type_of(value) == "object":
        indented = js.truthy(run.param("options.format", index))
        text, mime_type = js_json.write(value, indented=indented), _JSON
    else:
        text = js.to_string(value)
    encoding = _option(run, "encoding", index)
    # n8n offers the mark only once one of these has been chosen, and ignores it otherwise.
    mark = encoding in ("utf8", "ucs2") and js.truthy(run.param("options.addBOM", index))
    return _store(run, index, _encodings.encode(text, encoding, mark=mark), mime_type, name)


def _store(
    run: NodeRun, index: int, content: bytes, mime_type: str | None, name: str | None = None
) -> Binary:
    file = run.put_binary(content, _option(run, "fileName", index) or name, mime_type)
    if file.file_name:
        return file
    return replace(file, file_name=f"file.{file.file_extension}" if file.file_extension else "file")


def _option(run: NodeRun, name: str, index: int) -> str | None:
    value = run.param(f"options.{name}", index)
    return None if js.is_nullish(value) else js.to_string(value) or None


NODE = ConvertToFile()
