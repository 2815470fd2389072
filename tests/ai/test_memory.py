from datetime import UTC, datetime, timedelta

from hypothesis import given
from hypothesis import strategies as st

from taskcell_engine.ai.messages import Message
from taskcell_engine.ai.sessions import SessionKey, Sessions
from tests.ai.agents import LANGCHAIN, AiFlow

NOW = datetime(2030, 1, 1, tzinfo=UTC)


def heard(body):
    return "".join(m["content"] for m in body["messages"] if m["role"] == "user")


def chat(provider, *messages, version=2.2, **parameters):
    items = [{"sessionId": session, "chatInput": text} for session, text in messages]
    flow = AiFlow(provider, [heard], items).agent(version)
    return flow.attach("Memory", "memoryBufferWindow", 1.3, **parameters)


def outputs(ran):
    return [item["output"] for item in ran.json()]


def test_each_session_has_its_own_window(provider):
    flow = chat(provider, "1a", "2x", "1b", "1c", "2y", "1d", contextWindowLength=2)
    assert outputs(flow.run()) == ["a", "x", "ab", "abc", "xy", "bcd"]


def test_a_session_outlasts_an_execution_and_belongs_to_one_workflow(provider):
    sessions = Sessions()

    def say(workflow, text):
        flow = chat(provider, ("1", text))
        flow.document["id"] = workflow
        return outputs(flow.run(extras=[sessions, *flow.extras()]))

    assert [say("one", "a"), say("two", "x"), say("one", "b")] == [["a"], ["x"], ["ab"]]


def test_from_version_3_calls_are_remembered(provider):
    flow = chat(provider, "1a", "1b", version=3.1).code("T", "return 1")
    provider.scripts["scripted"] = [[("T", {})], "Done"]
    flow.run()
    roles = [message["role"] for message in provider.asked[2]["messages"]]
    assert roles == ["user", "assistant", "tool", "assistant", "user"]


def test_the_session_comes_from_the_chat_message_behind_the_item(provider):
    flow = AiFlow(provider, [heard], [{"sessionId": 1}, {"sessionId": 2}, {}, {}])
    flow.add("Chat", f"{LANGCHAIN}chatTrigger", 1.1)
    flow.add("Only text", "set", 3.4, mode="raw", jsonOutput='{"chatInput": "a"}')
    assert outputs(flow.agent().attach("M", "memoryBufferWindow", 1.3).run()) == [
        "a",
        "a",
        "a",
        "aa",
    ]


def test_without_a_session_nothing_is_shared(provider):
    assert "has no session" in chat(provider, ("", "a")).run().error.message


def test_an_idle_session_is_forgotten():
    sessions, key = Sessions(), SessionKey("w", "", "s")
    sessions.add(key, [Message("user", "a")], 5, NOW)
    assert sessions.read(key, NOW + timedelta(minutes=59))
    assert not sessions.read(key, NOW + timedelta(minutes=61))


@given(st.lists(st.tuples(st.sampled_from("abcdefgh"), st.integers(0, 3000)), max_size=60))
def test_memory_is_bounded(said):
    sessions = Sessions(max_size=5000, max_session_size=2000)
    keys = {name: SessionKey("w", "", name) for name in "abcdefgh"}
    for name, length in said:
        sessions.add(keys[name], exchange := [Message("user", "x" * length)], 100, NOW)
        sizes = [sum(len(m.text) for (m,) in sessions.read(key, NOW)) for key in keys.values()]
        assert sum(sizes) <= 5000 and max(sizes) <= 2000
        assert length > 1000 or sessions.read(keys[name], NOW)[-1] is exchange
