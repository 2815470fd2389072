"""Procrastinate's jobs. Each only wakes a worker and names an execution, whose row is the truth.

So a job is done with once it is taken. If it is lost, the row is given another, and if there
are two, the second finds the row claimed.
"""

import asyncio

from procrastinate import App, SyncPsycopgConnector
from procrastinate.manager import JobManager, get_channel_for_queues
from sqlalchemy import Connection, text

from taskcell_engine.queue.link import Link, refusing

_QUEUE = "taskcell"
_TASK = "taskcell.execute"
_SILENT_SECONDS = 60

# It is never opened, as it only uses the connection that it is given.
_DEFERRING = App(connector=SyncPsycopgConnector())
# The lock keeps a worker from taking the job before it can see that the row is queued.
_PENDING = text(
    "SELECT id FROM procrastinate_jobs WHERE queueing_lock = :id AND status = 'todo' FOR UPDATE"
)


def dispatch(connection: Connection, execution_id: str) -> None:
    """Enqueue within the store's transaction, which holds the lock on the execution's row."""
    # A second job would break Procrastinate's unique index, and with it the transaction.
    if connection.scalar(_PENDING, {"id": execution_id}) is None:
        own = connection.connection.driver_connection
        job = _DEFERRING.configure_task(
            _TASK, queue=_QUEUE, queueing_lock=execution_id, connection=own
        )
        with refusing():
            job.defer(execution=execution_id)


class Jobs:
    """A worker's end of the queue.

    Procrastinate's own worker stops when the database restarts, and then waits for its jobs.
    """

    def __init__(self, link: Link) -> None:
        self._link, self._manager = link, JobManager(link.connector)
        self._worker_id: int | None = None

    async def listen(self, arrived: asyncio.Event) -> None:
        [channel] = get_channel_for_queues([_QUEUE])
        await self._link.listen(channel, arrived, lambda _: True)

    async def take(self, most: int) -> list[str]:
        """The ids of the executions that have been queued for longest."""
        # If this fails, it may be because the others took us for dead. Then we register anew.
        known, self._worker_id = self._worker_id, None
        ids: list[str] = []
        with refusing():
            worker_id = known or await self._manager.register_worker()
            while len(ids) < most and (job := await self._manager.fetch_job([_QUEUE], worker_id)):
                ids.append(str(job.task_kwargs["execution"]))
        self._worker_id = worker_id
        return ids

    async def tidy(self) -> None:
        """Show that this worker lives, and clear away dead ones and the jobs that were taken."""
        with refusing():
            if self._worker_id:
                await self._manager.update_heartbeat(self._worker_id)
            await self._manager.prune_stalled_workers(_SILENT_SECONDS)
        await self._link.run(
            "DELETE FROM procrastinate_jobs WHERE queue_name = %s AND status = 'doing'", _QUEUE
        )
