"""Optimize Response, in the HTTP tools: keeps only the part of a response that a model needs."""

from taskcell_engine.expressions import js
from taskcell_engine.node import Choice, NodeError, NodeRun, Schema
from taskcell_engine.nodes import _paths
from taskcell_engine.nodes._formats import Converter
from taskcell_engine.nodes._parameters import amount

PARAMETERS: Schema = {
    "optimizeResponse": False,
    "responseType": Choice("json", "html"),
    "dataField": "",
    "fieldsToInclude": Choice("all", "selected", "except"),
    "fields": "",
    "cssSelector": "body",
    "onlyContent": False,
    "elementsToOmit": "",
    "truncateResponse": False,
    "maxLength": 1000,
}

_EXTRACT = Converter("html.extractLaidOut", "Nothing can be extracted from the page")


async def shortened(run: NodeRun, body: js.Value) -> js.Value:
    """A list of records for JSON, text for HTML, or without the option the body as it is."""
    if not js.truthy(run.param("optimizeResponse")):
        return body
    return (
        await _from_html(run, body)
        if run.param("responseType") == "html"
        else _from_json(run, body)
    )


def _from_json(run: NodeRun, body: js.Value) -> list[js.Value]:
    if not isinstance(body, dict | list):
        raise NodeError("The response is not a JSON object or list")
    records = body if isinstance(body, list) else [body]
    if field := run.param("dataField"):
        records = [_paths.get(each, field) if isinstance(each, dict) else None for each in records]
        if js.UNDEFINED in records:
            raise NodeError(f"The response has no field '{field}'")
        records = records[0] if isinstance(body, dict) and isinstance(records[0], list) else records
    mode, names = run.param("fieldsToInclude"), _paths.names(run.param("fields"))
    return [_with_fields(each, mode, names) for each in records]


def _with_fields(record: js.Value, mode: str, names: list[str]) -> js.Value:
    if mode == "all" or not isinstance(record, dict):
        return record
    kept = dict(record) if mode == "except" else {}
    for name in names:
        if mode == "except":
            _paths.remove(kept, name)
        elif (value := _paths.get(record, name)) is not js.UNDEFINED:
            _paths.put(kept, name, value)
    return kept


async def _from_html(run: NodeRun, body: js.Value) -> str:
    if not isinstance(body, str):
        raise NodeError("The response is not HTML")
    wanted = {
        "key": "found",
        "cssSelector": run.param("cssSelector"),
        "returnValue": "text" if js.truthy(run.param("onlyContent")) else "html",
        "skipSelectors": run.param("elementsToOmit"),
        "returnArray": True,
    }
    job = {"pages": [body], "extractionValues": {"values": [wanted]}}
    (page,) = await _EXTRACT.once(run, job, {})
    text = js.stringify([" ".join((each or "").split()) for each in page["found"]], 2)
    limit = amount(run.param("maxLength"), "maxLength") if run.param("truncateResponse") else 0
    return text[: int(limit) or None]
