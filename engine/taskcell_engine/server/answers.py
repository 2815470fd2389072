"""The reply that a caller is still owed when its execution ends."""

from taskcell_engine.binary import file_of
from taskcell_engine.errors import NodeError
from taskcell_engine.expressions import js
from taskcell_engine.hooks import Hooks
from taskcell_engine.items import JsonObject
from taskcell_engine.nodes import _paths
from taskcell_engine.replies import OWED, Replies, Reply, content_type
from taskcell_engine.surroundings import Scene

# The caller may be anyone, so it is not told why.
_FAILED = Reply.saying("Error in workflow", 500)
_UNFINISHED = Reply.saying("The execution is saved and will go on, but cannot answer now", 202)


class Answering(Hooks):
    """Answers for an execution that has succeeded, without waiting for its last save.

    It needs only the execution, so it works in whichever process runs that. Any other outcome is
    told once it is saved: an execution that looks cancelled here may only be changing hands.
    """

    async def execution_finished(self, scene: Scene) -> None:
        owed = scene.execution.data.execution_data.context_data.get(OWED)
        if owed and scene.execution.status == "success":
            await scene.services.get(Replies).send(owed["call"], final_reply(scene, owed))


def final_reply(scene: Scene, owed: JsonObject) -> Reply:
    status = scene.execution.status
    if status in ("error", "canceled", "crashed"):
        return _FAILED
    if owed["mode"] == "responseNode":
        return Reply.of(js.UNDEFINED) if status == "success" else _UNFINISHED
    if status not in ("success", "waiting"):
        return _UNFINISHED
    try:
        body, kind = _from_last_node(scene, owed)
        return Reply.of(body, owed["status"], content_type(kind))
    except (NodeError, RecursionError) as error:
        return Reply.saying(str(error), 500)


def _from_last_node(scene: Scene, owed: JsonObject) -> tuple[js.Value, str | None]:
    """The body, and its type if that is not the usual one."""
    last_run = scene.execution.data.last_run
    items = last_run.output(0) if last_run else []
    if owed["data"] == "noData":
        return js.UNDEFINED, None
    if owed["data"] == "allEntries":
        return [item.json for item in items], None
    if not items:
        raise NodeError("The last node gave no item to respond with")
    if owed["data"] == "firstEntryBinary":
        file = file_of(items[0], owed["file"])
        return scene.binaries.get(file), file.mime_type
    first, name = items[0], owed["property"]
    return _paths.get(first.fields, name) if name else first.json, owed["contentType"]
