"""Waits for executions that other processes run. One query looks at them all."""

import asyncio
from contextlib import suppress

from taskcell_engine.durable.saved import Saved, find, load_row
from taskcell_engine.state import UNDER_WAY
from taskcell_engine.store import Store, StoreUnavailable

_POLL_SECONDS = 0.1


class Following:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._wanted: set[str] = set()
        self._next_look: asyncio.Task[set[str]] | None = None
        self._has_given_up = False

    def give_up(self) -> None:
        """Have every wait end with the execution as it stands."""
        self._has_given_up = True

    async def until_stopped(self, execution_id: str) -> Saved:
        while True:
            self._wanted.add(execution_id)
            self._next_look = self._next_look or asyncio.create_task(self._still_under_way())
            if execution_id in await asyncio.shield(self._next_look) and not self._has_given_up:
                continue
            # It has been accepted, so a lost database is no reason to refuse its caller.
            with suppress(StoreUnavailable):
                row = await find(self._store, execution_id)
                if row.status not in UNDER_WAY or self._has_given_up:
                    return await load_row(self._store, row)

    async def _still_under_way(self) -> set[str]:
        await asyncio.sleep(_POLL_SECONDS)
        ids, self._wanted, self._next_look = self._wanted, set(), None
        with suppress(StoreUnavailable):
            return {row.id for row in await self._store.summaries(ids) if row.status in UNDER_WAY}
        return ids
