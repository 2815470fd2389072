"""Wait: sleeps through a short pause, and suspends the execution for a long one."""

from datetime import UTC, datetime, timedelta

from taskcell_engine.expressions import js
from taskcell_engine.node import (
    Choice,
    Node,
    NodeError,
    NodeRun,
    NodeType,
    Outputs,
    Schema,
    Verbatim,
)
from taskcell_engine.nodes._convert import WrongType, to_millis
from taskcell_engine.nodes._questions import Questions
from taskcell_engine.waiting import INDEFINITELY, wait_for_call

SUSPEND_FROM_SECONDS = 65
BY_CALL = ("webhook", "form")

_UNITS = ("seconds", "minutes", "hours", "days")
# These describe the call that resumes the execution, so they do not bear on suspending it.
_RESUMING = (
    "incomingAuthentication",
    "httpMethod",
    "responseCode",
    "responseMode",
    "responseData",
    "responseBinaryPropertyName",
    "formTitle",
    "formDescription",
    "formFields",
    "options",
)


class Wait(NodeType):
    name = "n8n-nodes-base.wait"
    versions = (1, 1.1)
    per_item = False
    any_json = True

    def parameters(self, node: Node) -> Schema:
        return {
            "resume": Choice("timeInterval", "specificTime", *BY_CALL),
            "amount": 1 if node.version == 1 else 5,
            "unit": "hours" if node.version == 1 else "seconds",
            "dateTime": "",
            "limitWaitTime": False,
            "limitType": Choice("afterTimeInterval", "atSpecifiedTime"),
            "resumeAmount": 1,
            "resumeUnit": "hours",
            "maxDateAndTime": "",
            **dict.fromkeys(_RESUMING, Verbatim()),
        }

    async def execute(self, run: NodeRun) -> Outputs:
        resume, clock = run.param("resume"), run.services.clock
        if resume in BY_CALL:
            wait_for_call(run, await _time_limit(run), await _suffix(run))
            return [run.items]
        now = clock.now()
        if resume == "timeInterval":
            moment = _after(run, now, "amount", "unit")
        else:
            moment = await _at(run, "dateTime")
        seconds = (moment - now).total_seconds()
        if seconds >= SUSPEND_FROM_SECONDS:
            run.wait_until(moment)
        else:
            await clock.sleep(max(seconds, 0))
        return [run.items]


async def _suffix(run: NodeRun) -> str:
    written = (run.node.parameters.get("options") or {}).get("webhookSuffix", "")
    suffix = (await run.evaluate({"suffix": written}, only=0)).get("suffix", 0)
    return "" if js.is_nullish(suffix) else js.to_string(suffix)


async def _time_limit(run: NodeRun) -> datetime:
    if run.param("limitWaitTime") is not True:
        return INDEFINITELY
    if run.param("limitType") == "afterTimeInterval":
        return _after(run, run.services.clock.now(), "resumeAmount", "resumeUnit")
    return await _at(run, "maxDateAndTime")


def _after(run: NodeRun, now: datetime, amount_name: str, unit_name: str) -> datetime:
    written, unit = run.param(amount_name), run.param(unit_name)
    if unit not in _UNITS:
        raise NodeError(f"The unit must be one of {', '.join(_UNITS)}, not {js.stringify(unit)}")
    amount = js.to_number(written)
    if not amount >= 0:
        raise NodeError(f"The time to wait must be 0 or more, not {js.stringify(written)}")
    try:
        return now + timedelta(**{unit: amount})
    except OverflowError:
        return INDEFINITELY


async def _at(run: NodeRun, name: str) -> datetime:
    written, questions = run.param(name), Questions(run)
    if js.is_nullish(written):
        raise WrongType(written, "a date")
    millis = to_millis(questions, written)
    if await questions.fetch():
        millis = to_millis(questions, written)
    # JavaScript's dates reach further than Python's.
    return datetime.fromtimestamp(min(max(millis / 1000, 0), INDEFINITELY.timestamp()), UTC)


NODE = Wait()
