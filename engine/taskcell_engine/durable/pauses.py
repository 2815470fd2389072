"""Finds the node that a call to a resume URL is meant for."""

import asyncio
from dataclasses import dataclass
from hmac import compare_digest

from taskcell_engine.durable.lifecycle import NotFound, NotWaiting, resume_key
from taskcell_engine.durable.saved import Saved, load_row
from taskcell_engine.errors import WorkflowError
from taskcell_engine.items import Item, Outputs
from taskcell_engine.node import NodeType
from taskcell_engine.plan import prepare
from taskcell_engine.state import UNDER_WAY, topmost_id
from taskcell_engine.store import Store, Summary
from taskcell_engine.waiting import Confirm, Resumable
from taskcell_engine.workflow import Node, Workflow

# A service that was given the URL may call back before the execution has reached its Wait.
_EARLY_CALL_PAUSES = (0.025,) * 8 + (0.2,) * 24


@dataclass(frozen=True)
class Pause:
    """A node that waits for a call. It may be in a sub-workflow of `saved`."""

    saved: Saved
    workflow: Workflow
    node: Node
    type: NodeType
    items: list[Item]

    def answer(self, method: str, request: Item) -> Outputs | Confirm:
        if isinstance(self.type, Resumable):
            return self.type.answer(self.node, self.items, method, request)
        return [[request]]


async def find_pause(store: Store, token: str, suffix: str) -> Pause:
    execution_id, key = topmost_id(token.partition(".")[0]), resume_key(token, suffix.strip("/"))
    row = await _waiting_row(store, execution_id, key)
    saved = await load_row(store, row)
    sleeper = saved.calls[saved.execution.with_callees()[-1].id]
    waiting_step = sleeper.execution.data.execution_data.stack[0]
    prepared = prepare(sleeper.workflow.nodes[waiting_step.node])
    if prepared.type is None:
        raise WorkflowError(f"'{prepared.node.name}' cannot be resumed: {prepared.refusals[0]}")
    items = waiting_step.linked_inputs()[0]
    return Pause(saved, sleeper.workflow, prepared.node, prepared.type, items)


async def _waiting_row(store: Store, execution_id: str, key: str) -> Summary:
    """A call that is early is held. One that repeats the last is not, as it could end the next."""
    for seconds in _EARLY_CALL_PAUSES:
        row = await store.summary(execution_id)
        is_its_key = row and compare_digest(row.resume_key or "", key)
        if row is None or (row.status == "waiting" and not is_its_key):
            raise NotFound("Nothing waits at this URL")
        if row.status == "waiting":
            return row
        if is_its_key or row.status not in UNDER_WAY:
            break
        await asyncio.sleep(seconds)
    raise NotWaiting
