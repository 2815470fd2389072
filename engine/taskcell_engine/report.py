"""Executions and items as JSON for use elsewhere, so with each file's content inside."""

import msgspec
from msgspec.structs import replace

from taskcell_engine.binary import BinaryStore
from taskcell_engine.items import Item, JsonObject
from taskcell_engine.lineage import spelled_out
from taskcell_engine.state import Failure, RunRecord
from taskcell_engine.surroundings import Scene


def run_json(scene: Scene) -> bytes:
    """n8n's run shape."""
    execution, result = scene.execution, scene.execution.data.result_data
    result_data: JsonObject = {
        "runData": {
            node: [_exported_run(record, scene.binaries) for record in records]
            for node, records in result.run_data.items()
        },
        "lastNodeExecuted": result.last_node_executed,
        "error": result.error,
        "metadata": result.custom_data,
    }
    return msgspec.json.encode(
        {
            "id": execution.id,
            "workflowId": scene.workflow.id,
            "status": execution.status,
            "finished": execution.status == "success",
            "mode": execution.mode,
            "startedAt": execution.started_at,
            "stoppedAt": execution.stopped_at,
            "waitTill": execution.data.wait_till,
            "data": {"resultData": {k: v for k, v in result_data.items() if v is not None}},
        }
    )


def refusal_json(message: str) -> bytes:
    """The same shape, for a workflow that did not start."""
    result_data = {"runData": {}, "error": Failure(message=message, name="WorkflowError")}
    return msgspec.json.encode(
        {"status": "error", "finished": False, "data": {"resultData": result_data}}
    )


def last_items_json(scene: Scene) -> bytes:
    """The last node's items, in the form that `--input` and `--pin` read."""
    items = scene.execution.last_items()
    return msgspec.json.encode([_with_content(i, scene.binaries).linked(None) for i in items])


def _exported_run(record: RunRecord, binaries: BinaryStore) -> RunRecord:
    if record.data is None:
        return record
    outputs = [
        items and [spelled_out(_with_content(item, binaries)) for item in items]
        for items in record.data.main
    ]
    return replace(record, data=replace(record.data, main=outputs))


def _with_content(item: Item, binaries: BinaryStore) -> Item:
    if not item.binary:
        return item
    return replace(item, binary={name: binaries.inline(f) for name, f in item.binary.items()})
