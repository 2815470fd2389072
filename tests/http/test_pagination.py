import json

import pytest

from taskcell_engine.http import Network
from taskcell_engine.nodes.http_request import pagination as module
from tests.engine.flows import JumpingClock
from tests.http.support import CONTINUE, fetch, pagination, rows

BY_NUMBER = {"parameters": rows(("page", "={{ $pageCount }}"))}
BY_LINK = {"paginationMode": "responseContainsNextURL", "nextURL": "={{ $response.body.next }}"}
ON_STATUS = {"paginationCompleteWhen": "receiveSpecificStatusCodes"}


def until(condition):
    return {"paginationCompleteWhen": "other", "completeExpression": f"={{{{ {condition} }}}}"}


@pytest.mark.parametrize(
    ("query", "settings", "count"),
    [
        ("", {}, 6),
        ("", {"paginationMode": "off"}, 2),
        ("", {"limitPagesFetched": True, "maxRequests": 2}, 4),
        ("", {"maxRequests": 2}, 6),
        ("?end=404", {**ON_STATUS, "statusCodesWhenComplete": "400, 404"}, 6),
        ("", until("$response.body[0].n >= $json.stop"), 4),
    ],
)
def test_each_item_has_its_own_series(server, query, settings, count):
    options = pagination(**BY_NUMBER, **settings)
    ran = fetch(f"{server.url}/pages{query}", items=[{"stop": 2}] * 2, options=options)
    assert [(item.paired, item.json["n"]) for item in ran.items()] == [
        (index, n) for index in range(2) for n in range(count)
    ]


def test_a_next_url_wins_over_the_nodes_query(server, broker_env):
    clock = JumpingClock()
    options = pagination(
        **BY_LINK, **until("[$response.body.next].includes(null)"), requestInterval=250
    )
    query = {"sendQuery": True, "queryParameters": rows(("page", "0"), ("k", "v"))}
    ran = fetch(f"{server.url}/linked", options=options, clock=clock, **query)
    assert [item["at"] for item in ran.json()] == [f"/linked?page={n}&k=v" for n in range(3)]
    assert (clock.sleeps, ran.warnings()) == ([0.25, 0.25], [])


def test_body_and_header_parameters(server, broker_env):
    changing = rows(
        {"type": "body", "name": "cursor", "value": "={{ $response.body.method }}"},
        {"type": "headers", "name": "X-Page", "value": "={{ $pageCount + 1 }}"},
    )
    options = pagination(parameters=changing, limitPagesFetched=True, maxRequests=2)
    body = {"sendBody": True, "bodyParameters": rows(("cursor", "start"), ("a", "1"))}
    fetch(f"{server.url}/echo", method="POST", options=options, **body)
    assert [(json.loads(seen.body), seen.headers["X-Page"]) for seen in server.seen] == [
        ({"cursor": "start", "a": "1"}, "1"),
        ({"cursor": "POST", "a": "1"}, "2"),
    ]


def test_a_failed_page_fails_the_item(server):
    options = pagination(**BY_NUMBER, **until("false"))
    [item] = fetch(f"{server.url}/pages?end=500", options=options, settings=CONTINUE).json()
    assert (item["error"]["statusCode"], item["error"]["error"]) == (500, "[]")


def test_a_series_that_stands_still_ends(server):
    ran = fetch(server.reply("{}"), options=pagination(**BY_NUMBER))
    assert ("same page" in ran.error.message, len(server.seen)) == (True, 5)


def test_an_endless_series_ends(server, monkeypatch):
    monkeypatch.setattr(module, "MAX_PAGES", 7)
    url = f"{server.url}/pages?total=1000"
    assert "after 7 pages" in fetch(url, options=pagination(**BY_NUMBER)).error.message
    higher = pagination(**BY_NUMBER, limitPagesFetched=True, maxRequests=30)
    assert len(fetch(url, options=higher).json()) == 60
    small = Network(["127.0.0.1"], max_response_bytes=25)
    assert "together exceed" in fetch(url, options=higher, network=small).error.message


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({}, "needs a name"),
        ({**BY_NUMBER, "paginationCompleteWhen": "other"}, "must be an expression"),
        (BY_LINK, "has no URL"),
    ],
)
def test_incomplete_settings(server, settings, cause, broker_env):
    assert cause in fetch(f"{server.url}/linked", options=pagination(**settings)).error.message
