"""The three response modes, Respond to Webhook, and calls that resume a Wait."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.engine.flows import run_node
from tests.server.hosts import (
    BY_NODE,
    LAST_NODE,
    code,
    header_rows,
    hook,
    request,
    respond,
    setting,
)
from tests.services import eventually

JSON, HTML = "application/json; charset=utf-8", "text/html; charset=utf-8"
TWO_ITEMS = """return [
  {json: {a: {b: 'text'}}, binary: {data: {data: 'aGk=', mimeType: 'text/csv'}}}, {json: {a: 2}}]"""
FIRST, BOTH = '{"a":{"b":"text"}}', '[{"a":{"b":"text"}},{"a":2}]'
FAILED = (500, JSON, '{"message":"Error in workflow"}')
CUSTOM_CODE = {"responseCode": {"values": {"responseCode": "customCode", "customCode": 299}}}


def last_node(source=TWO_ITEMS, **parameters):
    return code(hook("", **LAST_NODE, **parameters), source)


def by_node(source=TWO_ITEMS, version=1.1, **parameters):
    return respond(code(hook("", **BY_NODE), source), version, **parameters)


# Each is hosted at its name: the workflow, and the status, type and body of its answer.
CASES = {
    "at-once": (hook(""), (200, JSON, '{"message":"Workflow was started"}')),
    "v1": (hook("", 1, responseCode=201, options={"responseData": "<b>"}), (201, HTML, "<b>")),
    "computed": (hook("", options={"responseData": "={{ $json.body }}"}), (200, JSON, '{"n":1}')),
    "no-body": (hook("", options={"noResponseBody": True, **CUSTOM_CODE}), (299, JSON, "")),
    "first": (last_node(), (200, JSON, FIRST)),
    "all": (last_node(responseData="allEntries"), (200, JSON, BOTH)),
    "file": (last_node(responseData="firstEntryBinary"), (200, "text/csv", "hi")),
    "nothing": (last_node(responseData="noData"), (200, JSON, "")),
    "property": (
        last_node(options={"responsePropertyName": "a.b", "responseContentType": "text/x"}),
        (200, "text/x; charset=utf-8", "text"),
    ),
    "no-item": (
        last_node("return []"),
        (500, JSON, '{"message":"The last node gave no item to respond with"}'),
    ),
    "fails": (last_node("throw new Error('secret')"), FAILED),
    "node-unheard": (respond(hook("", 1, **LAST_NODE, responseData="noData")), (200, JSON, "")),
    "node-first": (by_node(version=1), (200, JSON, FIRST)),
    "node-all": (
        by_node(
            respondWith="allIncomingItems", options={"responseKey": "x.y", "responseCode": 202}
        ),
        (202, JSON, '{"x":{"y":' + BOTH + "}}"),
    ),
    "node-json": (
        by_node(respondWith="json", responseBody='={"a": {{ 1 + 1 }}}'),
        (200, JSON, '{"a":2}'),
    ),
    "node-bad-json": (by_node(respondWith="json", responseBody="{a"), FAILED),
    "node-text": (by_node(respondWith="text", responseBody="é"), (200, HTML, "é")),
    "node-file": (by_node(version=1.5, respondWith="binary"), (200, "text/csv", "hi")),
    "node-nothing": (by_node(respondWith="noData"), (200, JSON, "")),
    "node-bad-code": (by_node(options={"responseCode": 100}), FAILED),
    "node-not-reached": (by_node("return []"), (200, JSON, "")),
    "node-after-failure": (by_node("throw new Error('secret')"), FAILED),
    "node-twice": (respond(by_node(), name="Again", respondWith="noData"), (200, JSON, FIRST)),
    "node-then-failure": (code(by_node(), "throw 1", "Later"), (200, JSON, FIRST)),
}


def waiting(suffix="", **parameters):
    """It answers with its resume URL once it waits."""
    flow = setting(hook("", **LAST_NODE), "Url", url="={{ $execution.resumeUrl }}")
    options = {"webhookSuffix": suffix} if suffix else {}
    return flow.add("Wait", "wait", 1.1, resume="webhook", options=options, **parameters)


FLOWS = {
    **{name: flow for name, (flow, _) in CASES.items()},
    "redirect": respond(hook("", **BY_NODE), respondWith="redirect", redirectURL="={{$json.body}}"),
    "headers": respond(
        hook("", **BY_NODE, options=header_rows(x_hook="1")),
        options=header_rows(
            x_echo="={{ $json.body }}", content_security_policy="", content_length="1"
        ),
    ),
    "wait": waiting(),
    "wait-post": waiting("go", httpMethod="POST", **LAST_NODE).add("After", "noOp"),
    "wait-keyed": respond(
        waiting(
            incomingAuthentication="headerAuth",
            settings={"credentials": {"httpHeaderAuth": "key"}},
            **BY_NODE,
        )
    ),
}
for name, flow in FLOWS.items():
    flow.document["nodes"][0]["parameters"]["path"] = name


@pytest.mark.parametrize("name", CASES)
def test_response(host, name):
    answer = host.call(name, {"n": 1})
    assert (answer.status, answer.headers["content-type"], answer.text) == CASES[name][1]
    policy = answer.headers["content-security-policy"]
    assert policy.startswith("sandbox ") and "allow-same-origin" not in policy


def test_text_in_a_header_stays_text(host):
    assert host.call("headers", "plain").headers["x-echo"] == "plain"
    answer = host.call("headers", "a\r\nSet-Cookie: b=c")
    assert (answer.headers["x-hook"], answer.json["body"]) == ("1", "a\r\nSet-Cookie: b=c")
    assert answer.headers["x-echo"] is answer.headers["set-cookie"] is None
    assert answer.headers["content-security-policy"].startswith("sandbox ")


def test_a_redirect_is_encoded(host):
    answer = host.call("redirect", "example.com/é?a=%20\r\nX: y")
    assert answer.status == 307
    assert answer.headers["location"] == "https://example.com/%C3%A9?a=%20%0D%0AX:%20y"


@pytest.mark.parametrize(("version", "more"), [(1.3, {}), (1.4, {"enableResponseOutput": True})])
def test_the_response_as_a_second_output(version, more):
    ran = run_node("respondToWebhook", [{"n": 1}], version, **more)
    assert ran.json() == [{"n": 1}]
    assert ran.json(output=1) == [
        {"response": {"body": {"n": 1}, "headers": {}, "statusCode": 200}}
    ]


def test_a_wait_resumes_once_under_racing_calls(host):
    url = host.call("wait").json["url"]
    with ThreadPoolExecutor(8) as pool:
        statuses = pool.map(lambda _: request(url, method="GET").status, range(8))
    assert sorted(statuses) == [200] + [409] * 7


def test_only_the_right_call_resumes_a_wait(host):
    url = host.call("wait-post").json["url"]
    guessed = url[:-1] + ("0" if url[-1] != "0" else "1")
    for wrong, method in ((f"{url}/go", "GET"), (url, "POST"), (f"{guessed}/go", "POST")):
        assert request(wrong, method=method).status == 404
    assert request(f"{url}/go", b"{", content_type="application/json").status == 422
    item = request(f"{url}/go?by=me", {"ok": True}).json
    assert (item["body"], item["query"]) == ({"ok": True}, {"by": "me"})


def test_fields_can_be_added_to_a_resume_url_as_to_one_that_has_a_query(host):
    url = host.call("wait-post").json["url"]
    item = request(f"{url}/go&by=a%26b&ok=1", {"n": 1}).json
    assert (item["body"], item["query"]) == ({"n": 1}, {"by": "a&b", "ok": "1"})


def test_a_wait_has_its_own_auth_and_response(host):
    url = host.call("wait-keyed").json["url"]
    assert request(url, method="GET").status == 403
    answer = request(url, method="GET", x_key="s3cret-key")
    assert answer.status == 200 and "x-key" not in answer.json["headers"]


def test_health_and_metrics(host):
    host.call("first")
    assert host.get("/healthz").json == host.get("/healthz/readiness").json == {"status": "ok"}
    assert eventually(lambda: 'executions_total{status="success"}' in host.get("/metrics").text)
    assert f'taskcell_workflow_files{{status="live"}} {len(FLOWS)}.0' in host.get("/metrics").text
