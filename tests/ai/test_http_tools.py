import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from taskcell_engine.ai import from_ai
from taskcell_engine.ai.filling import Given, fill_json
from tests.ai.agents import BEARER, AiFlow, answer
from tests.ai.provider import results
from tests.http.mock import Mock

AWKWARD = '../a?b=1&c#", "admin": true, "x": "\\n {v} {{ 1 + 1 }}\r\nX-More: 1'
ENCODED = (
    "..%2Fa%3Fb%3D1%26c%23%22%2C%20%22admin%22%3A%20true%2C%20%22x%22%3A%20%22%5Cn%20"
    "%7Bv%7D%20%7B%7B%201%20%2B%201%20%7D%7D%0D%0AX-More%3A%201"
)
JSON_BODY = {"method": "POST", "sendBody": True, "specifyBody": "json"}


def calling(provider, arguments):
    return AiFlow(provider, [[("T", arguments)], results]).agent()


def older(provider, arguments, version=1.1, **parameters):
    return calling(provider, arguments).attach("T", "toolHttpRequest", version, **parameters)


def both(provider, value, url, **parameters):
    """The two tools, for a URL with `{v}` in it."""
    newer = "=" + url.replace("{v}", "{{ $fromAI('v') }}")
    yield calling(provider, {"v": value}).http("T", url=newer, **parameters)
    yield older(provider, {"v": value}, url=url, **parameters)


@pytest.mark.parametrize(
    "url",
    [
        "=BASE/{{ $fromAI('v') }}/end",
        '=BASE/{{ /*n8n-auto-generated-fromAI-override*/ $fromAI("v", ``, "string") }}/end',
        "=BASE/{{ $fromAI('v').trim() }}/end",
        "=BASE/{{ encodeURIComponent($fromAI('v')) }}/end",
        "={{ 'BASE/' + $fromAI('v') + '/end' }}",
        "={{ `BASE/${$fromAI('v')}/end` }}",
    ],
)
def test_a_value_stays_one_part_of_the_url(provider, url):
    calling(provider, {"v": AWKWARD}).http(
        "T", url=url.replace("BASE", f"{provider.url}/echo")
    ).run()
    assert [seen.target for seen in provider.fetched] == [f"/echo/{ENCODED}/end"]


@pytest.mark.parametrize(
    "value",
    [
        "\"{{ $fromAI('v') }}\"",
        "\"{{ $fromAI('v').trim() }}\"",
        "\"{{ JSON.stringify($fromAI('v')).slice(1, -1) }}\"",
        "{{ $fromAI('v') }}",
        "{{ JSON.stringify($fromAI('v')) }}",
    ],
)
def test_a_value_stays_one_value_of_a_json_body(provider, value):
    body = f'={{"own": "{{{{ $json.chatInput }}}}", "v": {value} }}'
    flow = calling(provider, {"v": AWKWARD})
    flow.http("T", url=f"{provider.url}/echo", jsonBody=body, **JSON_BODY).run()
    assert json.loads(provider.fetched[0].body) == {"own": "Hello", "v": AWKWARD}


@pytest.mark.parametrize(
    ("kind", "sent"),
    [("text/xml", b"q=&lt;a&gt;&amp;b"), ("application/x-www-form-urlencoded", b"q=%3Ca%3E%26b")],
)
def test_a_value_stays_text_in_a_raw_body(provider, kind, sent):
    body = {"contentType": "raw", "rawContentType": kind, "body": "=q={{ $fromAI('v') }}"}
    flow = calling(provider, {"v": "<a>&b"})
    flow.http("T", url=f"{provider.url}/echo", method="POST", sendBody=True, **body).run()
    assert provider.fetched[0].body == sent


def test_placeholders_stay_values_everywhere(provider):
    header = {"name": "X-V", "valueProvider": "fieldValue", "value": "{v}"}
    older(
        provider,
        {"v": AWKWARD, "n": 2},
        url=provider.url + "/echo/{v}",
        sendQuery=True,
        parametersQuery={
            "values": [{"name": "v"}, {"name": "o", "valueProvider": "modelOptional"}]
        },
        sendHeaders=True,
        parametersHeaders={"values": [header]},
        jsonBody='{"in": "<{v}>", "bare": {v}, "n": {n}}',
        placeholderDefinitions={"values": [{"name": "n", "type": "number"}]},
        **JSON_BODY,
    ).run()
    (seen,) = provider.fetched
    assert seen.target == f"/echo/{ENCODED}?v={ENCODED}"
    assert json.loads(seen.body) == {"in": f"<{AWKWARD}>", "bare": AWKWARD, "n": 2}
    assert seen.headers["X-V"] == AWKWARD.replace("\r\n", "")
    assert provider.asked[0]["tools"][0]["function"]["parameters"]["required"] == ["v", "n"]


@pytest.mark.parametrize("text", ["7", '{"v": "7"}'])
def test_the_first_version_takes_one_text(provider, text):
    older(provider, {"input": text}, 1, url=provider.url + "/echo/{v}").run()
    assert provider.fetched[0].target == "/echo/7"


def test_a_value_cannot_climb_the_path(provider):
    for flow in both(provider, "..", provider.url + "/echo/{v}/echo"):
        assert "cannot be '.' or '..'" in answer(flow.run())[0]
    assert not provider.fetched


def test_a_url_from_the_model_is_held_to_the_address_rules(provider):
    with Mock() as other:
        for flow in both(provider, f"{other.url}/echo?a=1", "{v}"):
            assert "not a public address" in answer(flow.run(extras=flow.extras([provider.url])))[0]
            assert not other.seen
            flow.run()
            assert other.seen.pop().target == "/echo?a=1"


def test_the_model_cannot_choose_where_a_credential_goes(provider):
    for flow in both(provider, f"{provider.url}/echo", "{v}", **BEARER):
        assert "needs allowed domains" in answer(flow.run())[0]
    assert not provider.fetched
    for flow in both(provider, "a", provider.url + "/echo/{v}", **BEARER):
        flow.run()
    assert [seen.headers["Authorization"] for seen in provider.fetched] == ["Bearer shop-token"] * 2


def test_a_failed_request_tells_the_model_why_but_not_the_key(provider):
    for flow in both(provider, "", provider.reply("No shop-token here", status=403), **BEARER):
        error = json.loads(*answer(flow.run()))["error"]
        assert error.endswith("status 403 Forbidden: No [hidden] here")


def test_a_file_is_no_result(provider):
    for flow in both(provider, "", provider.reply(b"\x89PNG\0", "image/png")):
        assert "is a file" in answer(flow.run())[0]


def test_a_response_can_be_shortened(provider):
    url = provider.reply('{"rows": [{"a": 1, "b": {"c": 2, "d": 3}}]}')
    fields = {"dataField": "rows", "fieldsToInclude": "selected", "fields": "b.c"}
    for flow in both(provider, "", url, optimizeResponse=True, **fields):
        assert json.loads(*answer(flow.run())) == [{"b": {"c": 2}}]
    page = {"responseType": "html", "cssSelector": "p", "onlyContent": True}
    url = provider.reply("<h1>No</h1><p>One\n<b>two</b></p>", "text/html")
    flow = older(provider, {}, url=url, optimizeResponse=True, **page)
    assert json.loads(*answer(flow.run())) == ["One two"]


def test_from_ai_declares_arguments():
    tree = {
        "a": "={{ $fromAI('a', 'It\\'s (one, two)') }} {{ $fromai(\"n\", `N`, 'number', 2) }}",
        "b": ["={{ f($fromAI('j', '', 'json', [1, 2]), $fromAI('a')) }}", "$fromAI('plain')"],
    }
    assert from_ai.schema_of(tree) == {
        "type": "object",
        "properties": {
            "a": {"type": "string", "description": "It's (one, two)"},
            "n": {"type": "number", "description": "N", "default": 2},
            "j": {"default": [1, 2]},
        },
        "required": ["a"],
    }


@given(st.text(), st.text(), st.booleans())
def test_no_text_changes_the_shape_of_json(own, text, computed):
    start = json.dumps({"own": own, "in": own})[:-2]
    pieces = [start, Given(text, computed=computed), '", "bare": ', Given(text, typed=True), "}"]
    filled = json.loads(fill_json(pieces))
    assert list(filled) == ["own", "in", "bare"]
    assert filled["bare"] == text
    assert computed or filled["in"] == own + text
