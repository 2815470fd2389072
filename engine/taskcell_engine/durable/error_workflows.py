"""The execution that a failure sets off."""

import logging
from datetime import datetime

from msgspec.structs import replace

from taskcell_engine.binary import BinaryStore
from taskcell_engine.durable.saved import Saved, new_id
from taskcell_engine.errors import WorkflowError
from taskcell_engine.items import Item, JsonObject
from taskcell_engine.plan import make_plan
from taskcell_engine.registry import BUILT_IN
from taskcell_engine.services import Services
from taskcell_engine.state import TIMED_OUT, Execution, Failure
from taskcell_engine.store import Change
from taskcell_engine.workflow import Workflow

# Someone is watching the first. The second is an error workflow, or something that one has called.
SILENT_MODES = ("manual", "error")

log = logging.getLogger("taskcell")


def failure_of(execution: Execution) -> Failure | None:
    """As in n8n, running out of time is a failure, and being cancelled is none."""
    failure, stack = execution.data.result_data.error, execution.data.execution_data.stack
    if not failure or (execution.status != "error" and failure.name != TIMED_OUT):
        return None
    return replace(failure, node_name=stack[0].node) if stack and not failure.node_name else failure


def error_workflow_for(
    services: Services, failed: Workflow, execution_id: str, mode: str, failure: Failure
) -> list[Change]:
    """The queued execution of the error workflow, if there is one."""
    if not failed.error_workflow and _error_trigger(failed) is None:
        return []
    try:
        handler = _handler(services, failed)
        if (trigger := _error_trigger(handler)) is None:
            raise WorkflowError("it has no Error Trigger")
        plan = make_plan(handler, start=trigger, pins={})
    except WorkflowError as error:
        details = {"execution": execution_id, "workflow": failed.error_workflow or failed.id}
        log.error("The error workflow cannot start: %s", error, extra=details)
        return []
    now = services.clock.now()
    report = _report(failed, execution_id, mode, failure, now)
    execution = plan.new_execution([Item(report)], "error")
    execution.id = new_id()
    return [Saved.new(plan, execution, BinaryStore(), now).change()]


def _handler(services: Services, failed: Workflow) -> Workflow:
    if failed.error_workflow in ("", "DEFAULT", failed.id):
        return failed
    if (found := services.find_workflow(failed.error_workflow)) is None:
        raise WorkflowError(f"no workflow has the id '{failed.error_workflow}'")
    return found


def _error_trigger(workflow: Workflow) -> str | None:
    nodes = (node for node in workflow.nodes.values() if not node.disabled)
    return next((node.name for node in nodes if node.type == f"{BUILT_IN}errorTrigger"), None)


def _report(
    failed: Workflow, execution_id: str, mode: str, failure: Failure, now: datetime
) -> JsonObject:
    """What n8n gives to an Error Trigger."""
    message = failure.message.encode(errors="replace").decode()
    error: JsonObject = {
        "name": failure.name,
        "message": message,
        "description": failure.description,
        "timestamp": round(now.timestamp() * 1000),
        "stack": f"{failure.name}: {message}",
    }
    if node := failed.nodes.get(failure.node_name or ""):
        error["node"] = {
            "id": node.id,
            "name": node.name,
            "type": node.type,
            "typeVersion": node.version,
        }
    return {
        "execution": {
            "id": execution_id,
            "error": error,
            "lastNodeExecuted": failure.node_name,
            "mode": mode,
        },
        "workflow": {"id": failed.id, "name": failed.name},
    }
