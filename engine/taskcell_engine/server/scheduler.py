"""Starts scheduled executions. Every server tries each moment, and the store lets one through."""

import logging
from datetime import datetime

from taskcell_engine.durable import Executor
from taskcell_engine.items import Item
from taskcell_engine.server.site import Schedule, Site
from taskcell_engine.services import Clock
from taskcell_engine.store import Firing, StoreUnavailable

log = logging.getLogger("taskcell.serve")

# Sleeping no longer than this, it follows changes to the folder and to the system's clock.
_LONGEST_SLEEP = 1.0


class Scheduler:
    def __init__(self, site: Site, executor: Executor, clock: Clock) -> None:
        self._site, self._executor, self._clock = site, executor, clock
        self._looked_at = clock.now()
        self._due: dict[Schedule, datetime | None] = {}

    async def run(self) -> None:
        while True:
            await self.fire_due()
            now = self._clock.now()
            # One that is overdue has just failed to start.
            gaps = [(due - now).total_seconds() for due in self._due.values() if due]
            await self._clock.sleep(min([_LONGEST_SLEEP, *(gap for gap in gaps if gap > 0)]))

    async def fire_due(self) -> None:
        """A schedule that has fallen behind, as on a machine that slept, fires only once."""
        since, now = self._looked_at, self._clock.now()
        self._looked_at = now
        self._due = {
            schedule: self._due[schedule] if schedule in self._due else _next(schedule, since)
            for schedule in self._site.schedules
        }
        for schedule, due in self._due.items():
            if due and due <= now and await self._fire(schedule, due):
                self._due[schedule] = _next(schedule, now)

    async def _fire(self, schedule: Schedule, due: datetime) -> bool:
        try:
            await self._executor.fire(schedule.plan, [Item({})], Firing(key=schedule.key, at=due))
        except StoreUnavailable as error:
            log.error("schedule delayed", extra={"schedule": schedule.key, "reason": str(error)})
            return False
        return True


def _next(schedule: Schedule, moment: datetime) -> datetime | None:
    return min(filter(None, (rule.after(moment) for rule in schedule.rules)), default=None)
