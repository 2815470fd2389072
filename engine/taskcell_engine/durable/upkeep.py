"""Finds the executions that need attention. Any number of processes may do so at once."""

import asyncio
from contextlib import suppress

from taskcell_engine.durable import lifecycle
from taskcell_engine.durable.error_workflows import SILENT_MODES, error_workflow_for
from taskcell_engine.durable.running import Running, Work
from taskcell_engine.durable.saved import workflow_of
from taskcell_engine.state import Failure
from taskcell_engine.store import Change, Summary, Superseded

_AT_ONCE = 200


async def queue_overdue(running: Running) -> None:
    """Queue what has waited long enough, what a dead process has left, and what lost its job."""
    store, now = running.store, running.services.clock.now()
    due = await store.due(now, _AT_ONCE)
    changes = [Change(row, lifecycle.moved(row, "queued")) for row in due]
    abandoned, own = await store.abandoned(), set(running.tasks.values())
    changes += [await _recovery(running, row) for row in abandoned if row.id not in own]
    if running.dispatch:
        changes += [Change(row, row) for row in await store.undelivered(_AT_ONCE)]
    await asyncio.gather(*(_write_unless_superseded(running, change) for change in changes))
    if len(due) == _AT_ONCE:
        running.stirred.set()


async def start_queued(running: Running, concurrency: int, claimed: set[Work]) -> None:
    """Only what was `claimed` here counts, or a stream of new executions could starve the queue."""
    # One that has been claimed stays queued until its turn comes.
    queued = await running.store.queued(concurrency + 1)
    own, room = set(running.tasks.values()), concurrency - len(claimed)
    rows = [row for row in queued if row.id not in own]
    running.has_backlog = len(rows) > room
    for row in rows[:room]:
        work = running.claim(row)
        claimed.add(work)
        work.add_done_callback(claimed.discard)


async def _recovery(running: Running, row: Summary) -> Change:
    after = lifecycle.after_crash(row, running.services.clock.now())
    if after.error is None or row.mode in SILENT_MODES:
        return Change(row, after)
    workflow = workflow_of(await running.store.version(row.workflow_version))
    failure = Failure(message=after.error, name="Crashed")
    started = error_workflow_for(running.services, workflow, row.id, row.mode, failure)
    return Change(row, after, started=started)


async def _write_unless_superseded(running: Running, change: Change) -> None:
    with suppress(Superseded):
        await running.write(change)
