"""Extract from File: turns a file into a field of its item, or a table into items."""

import base64

from taskcell import InvalidInput, user_json
from taskcell_engine.expressions import js
from taskcell_engine.node import (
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
from taskcell_engine.nodes import _csv_read, _encodings, _paths, _xlsx
from taskcell_engine.nodes._operations import operation_schema

# n8n's spelling.
_BASE64 = "binaryToPropery"

# In n8n, `rawData` and `readAsString` change only how other formats than these are read.
_TABLE = {"headerRow": True, "includeEmptyCells": False, "rawData": None, "readAsString": None}
_FIELD: Schema = {
    "destinationKey": "data",
    "options": Group(
        encoding=_encodings.ENCODING,
        stripBOM=True,
        keepSource=Choice(None, "json", "binary", "both"),
    ),
}
_OPERATIONS: dict[str, Schema] = {
    "csv": {
        "options": Group(
            _TABLE,
            delimiter=None,
            encoding=_encodings.ENCODING,
            enableBOM=None,
            fromLine=1,
            maxRowCount=-1,
            relaxQuotes=False,
            skipRecordsWithErrors=Group(value=Group(enabled=False, maxSkippedRecords=-1)),
        )
    },
    "xlsx": {"options": Group(_TABLE, range=None, sheetName=None)},
    **dict.fromkeys(["fromJson", "text", "xml", _BASE64], _FIELD),
}


class ExtractFromFile(NodeType):
    name = "n8n-nodes-base.extractFromFile"
    versions = (1, 1.1)

    def parameters(self, node: Node) -> Schema:
        return {**operation_schema(node, "operation", _OPERATIONS), "binaryPropertyName": "data"}

    async def execute(self, run: NodeRun) -> Outputs:
        operation = run.param("operation")
        if operation == "xlsx":
            return [await _xlsx.read(run)]
        extract = _csv_rows if operation == "csv" else _into_field
        return [run.each(lambda item, index: extract(run, item, index))]


def _into_field(run: NodeRun, item: Item, index: int) -> Item:
    name = js.to_string(run.param("binaryPropertyName", index))
    value = _value_of(run, run.get_binary(run.file(item, name)), index)
    keep = run.param("options.keepSource", index)
    data = dict(item.json) if keep in ("json", "both") else {}
    _paths.put(data, js.to_string(run.param("destinationKey", index)), value)
    if keep in ("binary", "both"):
        return Item(data, item.binary, index)
    others = {key: file for key, file in (item.binary or {}).items() if key != name}
    return Item(data, others or None, index)


def _value_of(run: NodeRun, content: bytes, index: int) -> js.Value:
    operation = run.param("operation")
    if operation == _BASE64:
        return base64.b64encode(content).decode()
    encoding = run.param("options.encoding", index)
    if operation == "fromJson":
        return _json_in(_encodings.decode(content, encoding))
    # n8n offers to keep the mark only once an encoding has been chosen.
    keep_mark = bool(encoding) and run.param("options.stripBOM", index) is False
    return _encodings.decode(content, encoding, keep_mark=keep_mark)


def _json_in(text: str) -> js.Value:
    try:
        return user_json.parse(text.encode()) if text else {}
    except InvalidInput as error:
        raise NodeError(f"The file cannot be read: {error}") from error


def _csv_rows(run: NodeRun, item: Item, index: int) -> list[Item]:
    file = run.file(item, js.to_string(run.param("binaryPropertyName", index)))
    text = _encodings.decode(run.get_binary(file), run.param("options.encoding", index))
    rows = _csv_read.read(text, _csv_options(run, index), run.warn)
    return [Item(row, None, index) for row in rows]


def _csv_options(run: NodeRun, index: int) -> _csv_read.Options:
    def option(name: str) -> js.Value:
        return run.param(f"options.{name}", index)

    def positive(name: str) -> int | None:
        number = js.to_number(option(name) or 0)
        if not isinstance(number, int):
            raise NodeError(f"The option '{name}' must be a whole number")
        return number if number > 0 else None

    delimiter = js.to_string(option("delimiter") or "")
    if not {'"', "\r", "\n"}.isdisjoint(delimiter):
        raise NodeError("The option 'delimiter' cannot hold a quote or a line break")
    skips = js.truthy(option("skipRecordsWithErrors.value.enabled"))
    return _csv_read.Options(
        delimiter=delimiter,
        header=option("headerRow") is not False,
        keep_empty=js.truthy(option("includeEmptyCells")),
        from_line=positive("fromLine") or 1,
        max_rows=positive("maxRowCount"),
        relax_quotes=js.truthy(option("relaxQuotes")),
        max_skipped=positive("skipRecordsWithErrors.value.maxSkippedRecords") if skips else 0,
    )


NODE = ExtractFromFile()
