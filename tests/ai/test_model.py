import sys

import pytest

from taskcell_engine.errors import WorkflowError
from taskcell_engine.http import Network
from tests.ai.agents import KEY, AiFlow, answer
from tests.ai.provider import Provider, results, transcript
from tests.http.mock import as_json


@pytest.fixture
def flow(provider):
    return AiFlow(provider, ["Hi"]).chain()


@pytest.fixture
def other():
    with Provider() as server:
        server.scripts["scripted"] = ["Elsewhere"]
        yield server


def test_a_chain_sends_its_messages_and_options(provider):
    rows = [{"message": "Be {brief}"}, {"type": "AIMessagePromptTemplate", "message": "Yes"}]
    flow = AiFlow(provider, [transcript]).chain(messages={"messageValues": rows})
    options = {"temperature": "={{ '0.5' }}", "maxTokens": 9, "extraBody": '{"seed": 1}'}
    (item,) = flow.model(options=options).run().json()
    assert item == {"text": '["system: Be {brief}", "assistant: Yes", "user: Hello"]'}
    assert provider.asked[0].items() >= {"temperature": 0.5, "max_tokens": 9, "seed": 1}.items()


def test_a_reasoning_model_gets_its_own_name_for_the_token_limit(provider):
    AiFlow(provider, ["Hi"], name="gpt-5-mini").chain().model(options={"maxTokens": 9}).run()
    assert provider.asked[0]["max_completion_tokens"] == 9


def test_a_bad_option_or_header_is_named(flow):
    ran = flow.run(extras=flow.extras(header=True, headerName="Key: secret", headerValue="x"))
    assert "name is not valid" in ran.error.message and "secret" not in ran.error.message
    ran = flow.model(options={"temperature": "warm"}).run()
    assert ran.error.message == "'temperature' must be a number"


@pytest.mark.parametrize("text", ['{"n": 1}', '```json\n{"n": 1}\n```'])
def test_json_mode_gives_the_fields(provider, text):
    flow = AiFlow(provider, [text]).chain().model(options={"responseFormat": "json_object"})
    assert flow.run().json() == [{"n": 1}]


def test_the_environment_has_no_say(flow, provider, other, monkeypatch):
    for name in ("OPENAI_BASE_URL", "HTTP_PROXY", "http_proxy", "ALL_PROXY"):
        monkeypatch.setenv(name, other.url)
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "ambient")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "Authorization: ambient\nX-More: ambient")
    assert flow.run().json() == flow.run(extras=flow.extras(apiKey="")).json() == [{"text": "Hi"}]
    assert [seen.headers.get("Authorization") for seen in provider.seen] == [f"Bearer {KEY}", None]
    assert "ambient" not in str(provider.seen)
    assert not other.seen


@pytest.mark.parametrize("host", ["127.0.0.1", "0x7f.1", "localhost"])
def test_a_private_address_must_be_allowed(flow, provider, host):
    url = f"http://{host}:{provider.server_port}/v1"
    assert "--allow-host" in flow.run(extras=flow.extras([], url=url)).error.message
    assert not provider.seen
    assert flow.run(extras=flow.extras(url=url)).status == "success"


def test_a_redirect_is_checked_and_loses_the_key(flow, provider, other):
    provider.faults += [(307, [("Location", f"{other.base_url}/chat/completions")], b"")] * 2
    assert "--allow-host" in flow.run(extras=flow.extras([provider.url])).error.message
    assert not other.seen
    assert flow.run().json() == [{"text": "Elsewhere"}]
    assert "Authorization" not in other.seen[0].headers


def test_a_restricted_credential_stays_with_its_own_url(flow, other):
    restricted = {"allowedHttpRequestDomains": "none"}
    assert flow.run(extras=flow.extras(**restricted)).status == "success"
    flow.model("Model", 1, options={"baseURL": other.base_url})
    assert "not to be used" in flow.run(extras=flow.extras(**restricted)).error.message
    assert not other.seen
    assert flow.run().json() == [{"text": "Elsewhere"}]


def test_a_response_is_bounded(provider):
    flow = AiFlow(provider, ["x" * 2000]).chain()
    ran = flow.run(extras=[Network(["127.0.0.1"], max_response_bytes=1000), *flow.extras()])
    assert "larger than the limit" in ran.error.message
    assert len(provider.seen) == 1


@pytest.mark.parametrize(
    ("status", "code", "headers", "requests"),
    [
        (429, "rate_limit_exceeded", None, 3),
        (503, None, None, 3),
        (429, "insufficient_quota", None, 1),
        (429, None, {"Retry-After": "3600"}, 1),
        (401, "invalid_api_key", None, 1),
        (400, None, None, 1),
    ],
)
def test_only_errors_that_may_pass_are_retried(flow, provider, status, code, headers, requests):
    for _ in range(3):
        provider.fail(status, f"Not with {KEY}", code, headers)
    assert flow.run().error.message.endswith(f"status {status}: Not with [hidden]")
    assert len(provider.seen) == requests


def test_a_rate_limit_is_waited_out(flow, provider):
    provider.fail(429)
    assert flow.run().json() == [{"text": "Hi"}]


def test_a_slow_model_times_out(flow, provider):
    provider.faults.append((307, [("Location", provider.reply(delay=2))], b""))
    ran = flow.model(options={"timeout": 100, "maxRetries": 0}).run()
    assert "timeout of 100 ms" in ran.error.message


@pytest.mark.parametrize(
    ("fault", "problem"),
    [
        ((200, [], b"<html>Sign in"), "no usable answer: <html>Sign in"),
        (as_json({"error": {"message": "Upstream is down"}}), "no usable answer: Upstream is down"),
        (as_json({"choices": []}), "not in OpenAI's format"),
        (as_json({"choices": [{"message": {}, "finish_reason": "length"}]}), "anything (length)"),
    ],
)
def test_an_answer_that_is_none_is_an_error(flow, provider, fault, problem):
    provider.faults.append(fault)
    assert problem in flow.run().error.message


def test_the_fallback_takes_over_in_the_middle(provider):
    def call_then_fail(body):
        provider.fail(400)
        return [("T", {"input": "x"})]

    provider.scripts["spare"] = [results]
    flow = AiFlow(provider, [call_then_fail]).agent(needsFallback=True).code("T", "return query")
    ran = flow.model("Spare", 1.3, plays="spare", index=1).run()
    assert answer(ran) == ["x"]
    assert "'Model' failed" in ran.warnings()[0]


def test_a_compatible_servers_own_fields_go_back_to_it(provider):
    call = {"function": {"name": "T", "arguments": {"input": "x"}}, "extra_content": {"sign": 1}}
    provider.faults += [
        as_json({"choices": [{"message": {"tool_calls": [call], "reasoning_content": "Hm"}}]}),
        as_json({"choices": [{"message": {"content": "Done"}}]}),
    ]
    assert AiFlow(provider, []).agent().code("T", "return query").run().json() == [
        {"output": "Done"}
    ]
    _, said, result = provider.asked[1]["messages"]
    assert (said["reasoning_content"], said["tool_calls"][0]["extra_content"]) == (
        "Hm",
        {"sign": 1},
    )
    assert result == {"role": "tool", "content": "x", "tool_call_id": said["tool_calls"][0]["id"]}


def test_without_the_library_it_names_the_extra(flow, monkeypatch):
    monkeypatch.setitem(sys.modules, "openai", None)
    with pytest.raises(WorkflowError, match=r"pip install 'taskcell\[ai\]'"):
        flow.run()
