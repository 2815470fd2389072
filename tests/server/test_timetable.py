from datetime import UTC, datetime, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from taskcell_engine.errors import NodeError
from taskcell_engine.server.timetable import RULES_OF
from taskcell_engine.workflow import Node

BERLIN = "Europe/Berlin"
# In Berlin, 02:00 to 03:00 is skipped on 31 March 2030, and comes twice on 27 October.
SPRING, AUTUMN = "2030-03-30T12:00", "2030-10-26T12:00"


def rule_of(kind="scheduleTrigger", zone=BERLIN, **row):
    parameters = {
        "scheduleTrigger": {"rule": {"interval": [row]}},
        "cron": {"triggerTimes": {"item": [row]}},
    }
    node = Node(name="N", type=f"n8n-nodes-base.{kind}", parameters=parameters.get(kind, row))
    (rule,) = RULES_OF[node.type](node, zone)
    return rule


def moments(rule, start, count):
    moment = datetime.fromisoformat(start).replace(tzinfo=ZoneInfo(BERLIN)).astimezone(UTC)
    return [moment := rule.after(moment) for _ in range(count)]


def times(rule, start, count=2):
    local = [moment.astimezone(ZoneInfo(BERLIN)) for moment in moments(rule, start, count)]
    return [f"{moment:%m-%d %H:%M:%S%z}"[:-2] for moment in local]


def cron(expression):
    return rule_of(field="cronExpression", expression=expression)


@pytest.mark.parametrize(
    "rule", [rule_of(triggerAtHour=2, triggerAtMinute=30), cron("30 2 * * *"), cron("0 30 2 * * *")]
)
def test_a_time_of_day_fires_once_on_the_days_that_clocks_change(rule):
    assert times(rule, SPRING) == ["03-31 03:00:00+02", "04-01 02:30:00+02"]
    assert times(rule, AUTUMN) == ["10-27 02:30:00+02", "10-28 02:30:00+01"]


@pytest.mark.parametrize("start", [SPRING, AUTUMN])
@pytest.mark.parametrize(
    ("rule", "minutes"),
    [
        (rule_of(field="hours"), 60),
        (rule_of(field="hours", hoursInterval=5), 300),
        (rule_of(field="minutes", minutesInterval=50), 50),
        (cron("*/30 * * * *"), 30),
        (rule_of("interval", interval=90, unit="minutes"), 90),
    ],
)
def test_an_interval_keeps_its_beat_while_clocks_change(rule, minutes, start):
    gaps = {later - earlier for earlier, later in pairwise(moments(rule, start, 50))}
    assert gaps == {timedelta(minutes=minutes)}


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        (rule_of(), ["01-02 00:00:00+01", "01-03 00:00:00+01"]),
        (rule_of(field="seconds"), ["01-01 12:00:30+01", "01-01 12:01:00+01"]),
        (
            rule_of(field="hours", hoursInterval=8, triggerAtMinute=5),
            ["01-01 16:05:00+01", "01-02 00:05:00+01"],
        ),
        (rule_of(field="weeks", triggerAtDay=[1, 5]), ["01-04 00:00:00+01", "01-07 00:00:00+01"]),
        (rule_of(field="months", monthsInterval=3), ["04-01 00:00:00+02", "07-01 00:00:00+02"]),
        (cron("=10,20 0 9 * * MON"), ["01-07 09:00:10+01", "01-07 09:00:20+01"]),
        (rule_of("cron"), ["01-01 14:00:00+01", "01-02 14:00:00+01"]),
        (rule_of("cron", mode="everyWeek", hour=8), ["01-07 08:00:00+01", "01-14 08:00:00+01"]),
        (
            rule_of("cron", mode="everyX", unit="minutes"),
            ["01-01 12:02:00+01", "01-01 12:04:00+01"],
        ),
    ],
)
def test_rules(rule, expected):
    assert times(rule, "2030-01-01T12:00") == expected


def test_every_other_week_fires_on_each_of_its_days():
    rule = rule_of(field="weeks", weeksInterval=2, triggerAtDay=[1, 2], zone="UTC")
    gaps = [(b - a).days for a, b in pairwise(moments(rule, "2030-12-01T12:00", 7))]
    assert sorted(gaps) == [1, 1, 1, 13, 13, 13]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"field": "cronExpression", "expression": "61 * * * *"}, "Bad minute"),
        ({"field": "seconds", "secondsInterval": 0}, "'secondsInterval' must be"),
        ({"triggerAtHour": "={{ $env.HOUR }}"}, "expression in 'triggerAtHour'"),
        ({"field": "years"}, "'years' is not implemented"),
    ],
)
def test_a_bad_rule_names_its_cause(row, cause):
    with pytest.raises(NodeError, match=cause):
        rule_of(**row)


@given(
    st.sampled_from(["30 2 * * *", "15 */20 * * * *", "5,50 0,30 1-3 * * *", "0 0/2 * * *"]),
    st.sampled_from([SPRING, AUTUMN]),
    st.integers(0, 12),
    st.floats(0, 0.999),
)
def test_servers_agree_whenever_they_started(expression, start, skipped, share):
    rule = cron(expression)
    *_, earlier, later = moments(rule, start, skipped + 2)
    assert rule.after(earlier + (later - earlier) * share) == later > earlier
