"""When a Schedule Trigger, Cron or Interval node fires.

Every moment follows from the node and the calendar alone, never from when a server started or
last fired. So all servers agree on them, and a restart does not shift them.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from typing import Protocol
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

from taskcell_engine.errors import NodeError
from taskcell_engine.expressions import js
from taskcell_engine.items import JsonObject
from taskcell_engine.nodes._parameters import unused
from taskcell_engine.registry import BUILT_IN
from taskcell_engine.schema import Choice, Group, Rows
from taskcell_engine.server.settings import fixed, implemented
from taskcell_engine.workflow import Node

MAX_INTERVAL = 1000

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_SECONDS_IN = {"seconds": 1, "minutes": 60, "hours": 3600}
_ALIASES = {
    "@yearly": "0 0 1 1 *",
    "@monthly": "0 0 1 * *",
    "@weekly": "0 0 * * 0",
    "@daily": "0 0 * * *",
    "@hourly": "0 * * * *",
}
# Each numbers the periods since the start of the calendar. Weeks begin on Sunday.
_PERIODS: dict[str, Callable[[date], int]] = {
    "days": lambda day: day.toordinal(),
    "weeks": lambda day: day.toordinal() // 7,
    "months": lambda day: day.year * 12 + day.month - 1,
}

_SCHEDULE = {
    **unused("notice", "misfireGraceSeconds", "skipDurableScheduler"),
    "misfirePolicy": Choice("skip"),
    "rule": Group(
        interval=Rows(
            unused("notice"),
            field=Choice("days", *_SECONDS_IN, "weeks", "months", "cronExpression"),
            secondsInterval=30,
            minutesInterval=5,
            hoursInterval=1,
            daysInterval=1,
            weeksInterval=1,
            monthsInterval=1,
            triggerAtDayOfMonth=1,
            triggerAtDay=[0],
            triggerAtHour=0,
            triggerAtMinute=0,
            expression="",
        )
    ),
}
_CRON_MODES = {
    "everyDay": "{minute} {hour} * * *",
    "everyMinute": "* * * * *",
    "everyHour": "{minute} * * * *",
    "everyWeek": "{minute} {hour} * * {weekday}",
    "everyMonth": "{minute} {hour} {dayOfMonth} * *",
    "everyX": "0 */{value} * * *",
    "custom": "{cronExpression}",
}
_CRON = {
    **unused("notice"),
    "triggerTimes": Group(
        item=Rows(
            mode=Choice(*_CRON_MODES),
            hour=14,
            minute=0,
            dayOfMonth=1,
            weekday="1",
            cronExpression="* * * * * *",
            value=2,
            unit=Choice("hours", "minutes"),
        )
    ),
}
_INTERVAL = {**unused("notice"), "interval": 1, "unit": Choice(*_SECONDS_IN)}


class Rule(Protocol):
    def after(self, moment: datetime) -> datetime | None:
        """The next time to fire, in UTC, if there is one."""


@dataclass(frozen=True)
class Every:
    """A steady beat, whatever the clocks do."""

    period: timedelta
    offset: timedelta = timedelta()

    def after(self, moment: datetime) -> datetime:
        start = _EPOCH + self.offset
        return start + ((moment - start) // self.period + 1) * self.period


class OnTheClock:
    """A cron expression, with or without seconds, on every `count`th day, week or month.

    A time of day that daylight saving skips fires when the gap ends, and one that it repeats fires
    once. cronsim sees to that only without seconds, so they are added here.
    """

    def __init__(self, expression: str, zone: str, unit: str = "days", count: int = 1) -> None:
        expression = _ALIASES.get(expression.strip().lower(), expression)
        try:
            self._seconds = sorted(CronSim(expression, _EPOCH).seconds)
        except CronSimError as error:
            raise NodeError(f"{expression!r} is not a cron expression: {error}") from None
        self._minutes = " ".join(expression.split()[-5:])
        self._zone, self._period_of, self._count = ZoneInfo(zone), _PERIODS[unit], count

    def after(self, moment: datetime) -> datetime | None:
        just_before = (moment - timedelta(minutes=1)).astimezone(self._zone)
        times = (
            minute.astimezone(UTC) + timedelta(seconds=second)
            for minute in CronSim(self._minutes, just_before)
            if self._period_of(minute.date()) % self._count == 0
            for second in self._seconds
        )
        return next((time for time in times if time > moment), None)


def _schedule_rules(node: Node, zone: str) -> Iterator[Rule]:
    # An export leaves out a rule that is at its default: daily, at midnight.
    written = {"rule": node.parameters.get("rule") or {"interval": [{}]}}
    for row in implemented(_SCHEDULE, node.parameters | written)["rule"]["interval"]:
        unit = fixed(row, "field")
        if unit == "cronExpression":
            yield OnTheClock(str(fixed(row, "expression")), zone)
        elif unit in _SECONDS_IN:
            yield _within_a_day(row, unit, zone)
        else:
            yield _on_days(row, unit, zone)


def _within_a_day(row: JsonObject, unit: str, zone: str) -> Rule:
    count = _whole(row, f"{unit}Interval", 1, MAX_INTERVAL)
    minute = _whole(row, "triggerAtMinute", 0, 59) if unit == "hours" else 0
    if unit == "hours" and 24 % count == 0:
        # Without a star, these count as times of day when daylight saving skips or repeats one.
        return OnTheClock(f"{minute} {'*' if count == 1 else f'0/{count}'} * * *", zone)
    return Every(timedelta(seconds=count * _SECONDS_IN[unit]), timedelta(minutes=minute))


def _on_days(row: JsonObject, unit: str, zone: str) -> Rule:
    time = f"{_whole(row, 'triggerAtMinute', 0, 59)} {_whole(row, 'triggerAtHour', 0, 23)}"
    day = _whole(row, "triggerAtDayOfMonth", 1, 31) if unit == "months" else "*"
    weekdays = js.to_string(fixed(row, "triggerAtDay")) if unit == "weeks" else ""
    count = _whole(row, f"{unit}Interval", 1, MAX_INTERVAL)
    return OnTheClock(f"{time} {day} * {weekdays or '*'}", zone, unit, count)


def _cron_rules(node: Node, zone: str) -> Iterator[Rule]:
    for row in implemented(_CRON, node.parameters)["triggerTimes"]["item"]:
        values = {name: fixed(row, name) for name in row}
        by_minutes = row["mode"] == "everyX" and row["unit"] == "minutes"
        pattern = "*/{value} * * * *" if by_minutes else _CRON_MODES[row["mode"]]
        yield OnTheClock(pattern.format_map(values), zone)


def _interval_rules(node: Node, zone: str) -> Iterator[Rule]:
    values = implemented(_INTERVAL, node.parameters)
    count = _whole(values, "interval", 1, MAX_INTERVAL**2)
    yield Every(timedelta(seconds=count * _SECONDS_IN[fixed(values, "unit")]))


def _whole(values: JsonObject, name: str, least: int, most: int) -> int:
    number = js.to_number(fixed(values, name))
    if not (least <= number <= most and number == int(number)):
        raise NodeError(f"'{name}' must be a whole number from {least} to {most:,}")
    return int(number)


# By node type: its rules, given the workflow's timezone. They raise `NodeError`.
RULES_OF = {
    BUILT_IN + "scheduleTrigger": _schedule_rules,
    BUILT_IN + "cron": _cron_rules,
    BUILT_IN + "interval": _interval_rules,
}
