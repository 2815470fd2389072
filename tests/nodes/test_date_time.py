from datetime import UTC, datetime

import pytest

from taskcell_engine.errors import WorkflowError
from tests.engine.flows import Flow, run_node
from tests.nodes.files import continuing, holding

pytestmark = pytest.mark.usefixtures("broker_env")

DATE = "={{ $json.d }}"
PARIS = "={{ DateTime.fromISO('2024-03-10T01:30', {zone: 'Europe/Paris'}) }}"


def results(dates, version=2, **parameters):
    """The field that the node adds for each date, in a workflow set to New York."""
    flow = Flow([{"d": date} for date in dates], timezone="America/New_York")
    ran = flow.add("Node", "dateTime", version, **parameters).run()
    return [[*item.values()][-1] for item in ran.json()]


def formatted(dates, pattern="yyyy-MM-dd HH:mm ZZ", **options):
    parameters = {"format": "custom", "customFormat": pattern, "options": options}
    return results(dates, operation="formatDate", date=DATE, **parameters)


def test_the_forms_that_a_date_can_take():
    dates = ["2023-11-14T22:13:20Z", "2023-11-14 22:13:20", "Tue, 14 Nov 2023 17:13:20 -0500"]
    dates += ["11/14/2023 22:13:20", 1700000000, "1700000000123", 1700000000.5]
    assert formatted(dates) == ["2023-11-14 22:13 +00:00"] * len(dates)


def test_the_zone_of_a_formatted_date():
    east = ["2024-06-01T12:00:00+02:00"]
    assert formatted(east) == ["2024-06-01 12:00 +02:00"]
    assert formatted(east, timezone=True) == ["2024-06-01 06:00 -04:00"]
    assert formatted(["20240301"], fromFormat="yyyyMMdd") == ["2024-03-01 05:00 +00:00"]


def test_no_date_formats_as_none():
    ran = run_node("dateTime", [{"d": None}, {}], 2, operation="formatDate", date=DATE)
    assert ran.json() == [{"formattedDate": None}, {}]


@pytest.mark.parametrize(
    ("operation", "parameters", "expected"),
    [
        ("addToDate", {"magnitude": DATE, "duration": 1}, "2024-03-11T01:30:00.000-04:00"),
        ("addToDate", {"magnitude": PARIS, "duration": 1}, "2024-03-11T01:30:00.000+01:00"),
        (
            "subtractFromDate",
            {"magnitude": DATE, "duration": 1, "timeUnit": "quarters"},
            "2023-12-10T01:30:00.000-05:00",
        ),
        ("roundDate", {"date": DATE, "toNearest": "week"}, "2024-03-04T00:00:00.000-05:00"),
        ("roundDate", {"date": DATE, "mode": "roundUp"}, "2024-04-01T00:00:00.000-04:00"),
        ("extractDate", {"date": DATE, "part": "week"}, 10),
        ("extractDate", {"date": "={{ new Date(0) }}", "part": "hour"}, 19),
        (
            "getTimeBetweenDates",
            {"startDate": PARIS, "endDate": DATE, "units": ["hour", "day"]},
            {"days": 0, "hours": 6},
        ),
        (
            "getTimeBetweenDates",
            {"startDate": "2024-03-08T06:30Z", "endDate": DATE, "options": {"isoString": True}},
            "P2D",
        ),
    ],
)
def test_operations(operation, parameters, expected):
    assert results(["2024-03-10T06:30:00Z"], operation=operation, **parameters) == [expected]


def test_current_date():
    before = datetime.now(UTC).replace(microsecond=0)
    assert before <= datetime.fromisoformat(results([0])[0]) <= datetime.now(UTC)
    (day,) = results([0], includeTime=False, options={"timezone": "Asia/Kolkata"})
    assert day.endswith("T00:00:00.000+05:30")
    ran = run_node("dateTime", [{}], 2, options={"timezone": "No/Where"})
    assert "'No/Where' is not a known time zone" in ran.error.message


@pytest.mark.parametrize("include", [False, True])
def test_input_fields_and_files_stay_only_if_asked(include):
    parameters = {"operation": "extractDate", "date": DATE, "outputFieldName": "a.b"}
    options = {"includeInputFields": include}
    ran = run_node("dateTime", [holding("x", d="2024-05-15")], 2, options=options, **parameters)
    assert ran.json() == [{"d": "2024-05-15", "a.b": 5} if include else {"a.b": 5}]
    assert bool(ran.items()[0].binary) is include


def test_a_bad_date_fails_only_its_own_item():
    items = [{"d": "soon"}, {"d": "2024-02-30"}, {}, {"d": "2024-02-15"}]
    ran = continuing("dateTime", items, 2, operation="extractDate", date=DATE)
    assert "'soon' is in no known date format" in ran.json()[0]["error"]
    assert [(item.paired, *item.json) for item in ran.items()] == [
        *[(index, "error") for index in range(3)],
        (3, "datePart"),
    ]


@pytest.mark.parametrize(
    ("date", "parameters", "expected"),
    [
        (1700000000, {}, "11/14/2023"),
        ("2024-01-02T03:00Z", {"custom": True, "toFormat": "Do MMM [at] H"}, "2nd Jan at 3"),
        ("02/01/2024", {"options": {"fromFormat": "DD/MM/YYYY"}}, "01/02/2024"),
        (
            "2024-01-02 12:00",
            {"custom": True, "toFormat": "HH z", "options": {"fromTimezone": "Europe/Berlin"}},
            "06 EST",
        ),
        (
            "2024-01-31",
            {"action": "calculate", "duration": 1, "timeUnit": "months"},
            "2024-02-29T00:00:00.000Z",
        ),
        (
            "02.01.24",
            {
                "action": "calculate",
                "operation": "subtract",
                "duration": 2,
                "options": {"fromFormat": "DD.MM.YY"},
            },
            "2023-12-31T00:00:00.000Z",
        ),
    ],
)
def test_version_1(date, parameters, expected):
    assert results([date], 1, value=DATE, **parameters) == [expected]


def test_version_1_says_that_it_leaves_out_items_without_a_date():
    ran = run_node("dateTime", [{}, {"d": "soon"}], value=DATE, options={"fromFormat": "YYYY"})
    assert ran.json() == [{"d": "soon", "data": "Invalid date"}]
    assert "Left out" in ran.warnings()[0]


def test_a_duration_that_is_no_number_is_an_error():
    parameters = {"operation": "addToDate", "magnitude": "2024-01-01", "duration": "={{ 0 / 0 }}"}
    assert "NaN" in run_node("dateTime", [{}], 2, **parameters).error.message


def test_an_unknown_unit_is_refused_by_name():
    with pytest.raises(WorkflowError, match="fortnights"):
        results([0], operation="addToDate", timeUnit="fortnights")
