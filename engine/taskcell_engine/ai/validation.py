"""Holds what a model wrote against a schema, without holding up other executions."""

import asyncio

import msgspec

from taskcell import Limits
from taskcell_engine.expressions import js
from taskcell_engine.node import JsonObject, NodeError, NodeRun

_MATCH = "return pairs.map(([pattern, text]) => new RegExp(pattern).test(text))"
_MATCH_LIMITS = Limits(cpu_seconds=0.5)


async def conformed(run: NodeRun, value: js.Value, schema: JsonObject, subject: str) -> js.Value:
    """The value with the schema's defaults, without the fields that it does not name."""
    # It needs the `ai` extra, and nodes must load without that in order to say so.
    from taskcell_engine.ai.schema_check import Check

    check = await asyncio.to_thread(Check, value, schema, run.node.name)
    problems = await asyncio.to_thread(check.problems)
    while pairs := [pair for pair, found in check.matches.items() if found is None]:
        # A regular expression can run for ever, so it runs in a cell.
        output = await run.script(
            _MATCH, [], mode="value", variables={"pairs": pairs}, limits=_MATCH_LIMITS
        )
        check.matches.update(zip(pairs, msgspec.json.decode(output, type=list[bool]), strict=True))
        problems = await asyncio.to_thread(check.problems)
    if problems:
        raise NodeError(f"{subject}: {'; '.join(problems)}")
    return check.value
