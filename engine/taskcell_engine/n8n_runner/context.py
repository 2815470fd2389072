"""A task's context (docs/host-calls.md) from n8n's data, and whether a script needs that data."""

import re
from urllib.parse import quote_plus

from taskcell_engine.items import JsonObject
from taskcell_engine.n8n_runner.messages import TaskData
from taskcell_engine.n8n_runner.stored_runs import source_of
from taskcell_engine.surroundings import previous_node

# Both err on the side of asking: a name in a comment counts, and so does any way to the globals.
_JAVASCRIPT_INPUT = re.compile(
    r"\$(input|json|data|binary|evaluate|from)|[iI]tem|\\u"
    r"|\b(global|globalThis|eval|Function|constructor|this(?!\.helpers))\b"
)
_PYTHON_CONTEXT = re.compile(
    r"\b_(execution|mode|node(Id|Version)|now|parameter|prevNode|runIndex|today|vars|webhookId"
    r"|workflow)\b|\.\s*(params|context)\b|\bgetattr\b"
)


def may_read_input(javascript: str) -> bool:
    return bool(_JAVASCRIPT_INPUT.search(javascript))


def may_read_context(python: str) -> bool:
    return bool(_PYTHON_CONTEXT.search(python))


def context_of(data: TaskData, default_timezone: str) -> JsonObject:
    workflow, node, more = data.workflow, data.node, data.additional_data
    timezone = workflow.settings.timezone if workflow.settings else None
    context: JsonObject = {
        "timezone": timezone if timezone and timezone != "DEFAULT" else default_timezone,
        "workflow": {"active": workflow.active, "id": workflow.id, "name": workflow.name},
        "execution": {
            "id": more.execution_id,
            "mode": "test" if data.mode == "manual" else "production",
            "resumeUrl": _resume_url(more.webhook_waiting_base_url, data),
            "resumeFormUrl": _resume_url(more.form_waiting_base_url, data),
        },
        "mode": data.mode,
        "node": {
            "name": node.name,
            "id": node.id,
            "version": node.type_version,
            "webhookId": node.webhook_id,
        },
        "runIndex": data.run_index,
        "vars": more.variables,
    }
    if more.evaluation_run_id:
        context["evaluation"] = {"runId": more.evaluation_run_id}
    if source := source_of(data.origin):
        context["prevNode"] = previous_node(source)
    return context


def _resume_url(base: str, data: TaskData) -> str:
    url, token = f"{base}/{data.additional_data.execution_id}", data.run_execution_data.resume_token
    return f"{url}?signature={quote_plus(token)}" if token else url
