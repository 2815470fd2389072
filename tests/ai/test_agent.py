import json
import threading
from pathlib import Path

import msgspec
import pytest

from taskcell_engine.errors import WorkflowError
from taskcell_engine.services import RunLimits
from taskcell_engine.state import Execution
from tests.ai.agents import LANGCHAIN, AiFlow, answer, example, mapped
from tests.ai.provider import results, transcript
from tests.engine.flows import Flow, JumpingClock
from tests.http.mock import as_json
from tests.services import TenantBroker

EXAMPLE = Path(__file__).parents[2] / "examples/calculator-agent"
CALL = [("T", {"input": "x"})]


def calling(provider, code, version=2.2, **parameters):
    return AiFlow(provider, [CALL, results]).agent(version).code("T", code, **parameters)


def error_of(result):
    (message,) = json.loads(result).values()
    assert json.loads(result) == {"error": message}
    return message


def sub_workflow(kind, version, **parameters):
    return {"sub": Flow().add("Work", kind, version, **parameters).load()}.get


@pytest.mark.parametrize(("version", "shown"), [(1.7, "X"), (3.1, '[{"response":"X"}]')])
@pytest.mark.parametrize("model_version", [1.2, 1.3])
def test_the_model_gets_the_tools_result(provider, version, shown, model_version):
    ran = (
        calling(provider, "return query.toUpperCase()", version).model("Model", model_version).run()
    )
    assert answer(ran) == [shown]
    assert provider.seen[0].target == (
        "/v1/responses" if model_version > 1.2 else "/v1/chat/completions"
    )


def test_sub_node_runs_are_in_the_run_data_and_survive_saving(provider):
    ran = calling(provider, "console.log('hi'); return 7").run()
    assert ran.order == ["Start", "Model", "T", "Model", "AI"]
    assert ran.result.last_node_executed == "AI"
    saved = msgspec.json.encode(ran.execution)
    assert msgspec.json.decode(saved, type=Execution).data.run_count("T") == 1
    (run,) = json.loads(saved)["data"]["resultData"]["runData"]["T"]
    assert run["data"]["ai_tool"] == [[{"json": {"response": "7"}}]]
    assert run["inputOverride"]["ai_tool"] == [[{"json": {"query": {"input": "x"}}}]]
    assert (run["logs"], run["source"][0]["previousNode"]) == (["hi"], "AI")
    assert ran.record("Model").data.ai_language_model[0][0].json["tokenUsage"]["total_tokens"] == 10


def test_python_gets_declared_arguments_only(provider):
    flow = AiFlow(provider, [[("T", {"b": 2, "a": 1, "admin": True})], results]).agent()
    flow.code("T", "", language="python", pythonCode="return _query", **example(a=0, b=0))
    assert answer(flow.run()) == ['{"a":1,"b":2}']
    assert provider.asked[0]["tools"][0]["function"] == {
        "name": "T",
        "description": "Works",
        "parameters": {
            "type": "object",
            "properties": {"a": {"type": "number"}, "b": {"type": "number"}},
            "required": ["a", "b"],
            "additionalProperties": False,
        },
    }


@pytest.mark.parametrize("on_error", [None, "continueRegularOutput", "continueErrorOutput"])
def test_a_failing_tool_is_a_result(provider, on_error):
    ran = calling(provider, "throw new Error('boom')", settings={"onError": on_error}).run()
    assert ran.status == "success"
    assert error_of(*answer(ran)) == ran.record("T").error.message == "boom [line 1]"
    assert ran.warnings() == ["The tool 'T' failed: boom [line 1]"]


def test_a_tool_set_to_stop_ends_the_execution_whatever_the_agent_says(provider):
    flow = AiFlow(provider, [CALL, "done"])
    flow.agent(settings={"onError": "continueRegularOutput", "retryOnFail": True})
    flow.code("T", "throw new Error('boom')", settings={"onError": "stopWorkflow"})
    ran = flow.add("After", "noOp", after="AI").run()
    assert (ran.status, ran.error.message) == ("error", "boom [line 1]")
    assert ran.order == ["Start", "Model", "T", "AI"]


def test_a_tool_is_tried_again(provider):
    statuses = iter([500, 500, 200])
    provider.routes["flaky"] = lambda seen: as_json({"ok": 1}, next(statuses))
    flow, clock = AiFlow(provider, [[("T", {})], results]).agent(), JumpingClock()
    ran = flow.http("T", url=f"{provider.url}/flaky", settings={"retryOnFail": True}).run(
        clock=clock
    )
    assert (answer(ran), ran.record("T").tries, clock.sleeps) == (['[{"ok":1}]'], 3, [1, 1])


def test_bad_calls_are_tool_errors(provider):
    calls = [("T", "{oops"), ("T", "[1]"), ("T", {"a": "1"}), ("T", {}), ("U", {}), ("T", {"a": 1})]
    ran = AiFlow(provider, [calls, results]).agent().code("T", "return 1", **example(a=0)).run()
    *failures, good = answer(ran)
    expected = ["not valid JSON", "'object'", "at a, '1' is not", "'a' is a required", "are: T"]
    assert all(part in error_of(text) for part, text in zip(expected, failures, strict=True))
    assert good == "1"


def test_parallel_calls_overlap_and_keep_their_order(provider):
    second_has_come = threading.Event()

    def meet(seen):
        if seen.query["n"] == "2":
            second_has_come.set()
        return as_json({"n": seen.query["n"], "met": second_has_come.wait(10)})

    provider.routes["meet"] = meet
    flow = AiFlow(provider, [[("T", {"n": "1"}), ("T", {"n": "2"})], results]).agent()
    ran = flow.http("T", url=f"={provider.url}/meet?n={{{{ $fromAI('n') }}}}").run()
    assert answer(ran) == ['[{"n":"1","met":true}]', '[{"n":"2","met":true}]']
    assert [run.data.ai_tool[0][0].json["n"] for run in ran.result.run_data["T"]] == ["1", "2"]


def test_a_tool_that_loops_for_ever_is_stopped_by_its_limit(provider, monkeypatch):
    with TenantBroker({"a": "limits = { wall_seconds = 1 }"}) as broker:
        monkeypatch.setenv("TASKCELL_TOKEN", "a")
        ran = calling(provider, "for (;;);").run(broker=broker.address)
    assert ran.status == "success"
    assert "1 s" in error_of(*answer(ran))


def test_the_executions_timeout_cancels_a_tool(provider):
    flow = calling(provider, "for (;;);")
    AiFlow(provider, ["Loads the library"], name="warm").agent().run()
    ran = flow.run(limits=RunLimits(seconds=1))
    assert (ran.status, ran.record("T").execution_status) == ("canceled", "canceled")


def test_tools_are_offered_and_steps_reported_as_in_n8n(provider):
    flow = AiFlow(provider, [[("A_b", {"some_input": "x"})], "Done"])
    flow.agent(3.1, options={"returnIntermediateSteps": True})
    ran = flow.code("A b", "return query.some_input", specifyInputSchema=True).code("C", "").run()
    assert [tool["function"]["name"] for tool in provider.asked[0]["tools"]] == ["C", "A_b"]
    action = {"tool": "A_b", "toolInput": {"some_input": "x"}, "toolCallId": "call_0_0"}
    action |= {"log": "Calling A b", "type": "tool_call"}
    steps = [{"action": action, "observation": '[{"response":"x"}]'}]
    assert ran.json() == [{"output": "Done", "intermediateSteps": steps}]


def test_iterations_are_capped(provider):
    old, new = (
        AiFlow(provider, [CALL])
        .agent(version, options={"maxIterations": 3})
        .code("T", "return 1")
        .run()
        for version in (2.2, 3.1)
    )
    assert len(provider.asked) == 6
    assert old.json() == [{"output": "Agent stopped due to max iterations."}]
    assert old.warnings() == [new.error.message] == ["The agent had no answer after 3 iteration(s)"]


def test_runs_of_sub_nodes_count_towards_the_executions_limit(provider):
    flow = AiFlow(provider, [CALL])
    flow.agent(options={"maxIterations": 10**9}, settings={"onError": "continueRegularOutput"})
    ran = flow.code("T", "return 1").run(limits=RunLimits(node_runs=7))
    assert "limit of 7 node runs" in ran.error.message
    assert len(provider.asked) == 3


def test_floods_of_calls_and_of_text_are_refused(provider):
    assert "longer than" in error_of(*answer(calling(provider, "return 'x'.repeat(2e6)").run()))
    assert "129 calls" in AiFlow(provider, [CALL * 129]).agent().run().error.message


def test_tools_see_the_item_that_the_agent_is_working_on(provider):
    flow = AiFlow(provider, [CALL, results], [{"n": 1}, {"n": 2}])
    flow.add("Only text", "set", 3.4, mode="raw", jsonOutput='{"chatInput": "Hello"}')
    flow.agent(options={"batching": {"batchSize": 2}})
    ran = flow.code("T", "return $json.chatInput + $('Start').item.json.n").run()
    assert [answer(ran, 0), answer(ran, 1)] == [["Hello1"], ["Hello2"]]
    assert [item.paired for item in ran.items()] == [0, 1]


def test_a_workflow_gets_the_models_text_as_data(provider):
    text = "={{ 1 + 1 }} ' \" $env"
    flow = AiFlow(provider, [[("T", {"s": text})], results]).agent(3.1)
    inputs = mapped(
        s=("string", "={{ $fromAI('s') }}"),
        n=("number", "={{ $fromAI('n', '', 'number', 4) * 2 }}"),
    )
    flow.attach("T", "toolWorkflow", 2.2, workflowId="sub", workflowInputs=inputs)
    (result,) = answer(flow.run(find_workflow=sub_workflow("noOp", 1)))
    assert json.loads(result) == [{"chatInput": "Hello", "sessionId": "a", "s": text, "n": 8}]


@pytest.mark.parametrize(
    ("kind", "parameters", "problem"),
    [
        ("stopAndError", {"errorMessage": "No stock"}, "No stock"),
        ("wait", {"amount": 2, "unit": "days"}, "has to wait"),
        ("code", {"jsCode": "return []"}, "no item"),
    ],
)
def test_a_workflow_without_a_result_is_a_tool_error(provider, kind, parameters, problem):
    flow = (
        AiFlow(provider, [CALL, results]).agent().attach("T", "toolWorkflow", 2.2, workflowId="sub")
    )
    ran = flow.run(find_workflow=sub_workflow(kind, 1, **parameters))
    assert ran.status == "success"
    assert problem in error_of(*answer(ran))


def test_a_pinned_tool_does_not_run_and_a_disabled_one_is_not_offered(provider):
    flow = calling(provider, "throw 1").attach("U", "toolWikipedia", 1, settings={"disabled": True})
    flow.document["pinData"]["T"] = [{"n": 1}]
    assert answer(flow.run()) == ['[{"n":1}]']
    assert len(provider.asked[0]["tools"]) == 1


def test_prompts_system_message_and_files(provider):
    picture = {"data": {"data": "AAAA", "mimeType": "image/png"}}
    flow = AiFlow(provider, [transcript], [{"json": {"q": "{a}"}, "binary": picture}])
    flow.agent(promptType="define", text="=Q {{ $json.q }}", options={"systemMessage": "Be brief"})
    assert answer(flow.run())[:2] == ["system: Be brief", "user: Q {a}"]
    (part,) = provider.asked[0]["messages"][2]["content"]
    assert part["image_url"]["url"] == "data:image/png;base64,AAAA"


def test_an_item_without_a_prompt_fails_alone(provider):
    flow = AiFlow(provider, ["Hi"], [{"text": "?"}, {"chatInput": "?"}])
    failed, answered = flow.agent(settings={"onError": "continueRegularOutput"}).run().json()
    assert "no 'chatInput'" in failed["error"]
    assert answered == {"output": "Hi"}


def test_tools_need_different_names(provider):
    ran = AiFlow(provider, ["Hi"]).agent().code("a b", "").code("a/b", "").run()
    assert "both 'a/b' and 'a b' as 'a_b'" in ran.error.message


@pytest.mark.parametrize(
    ("build", "refusal"),
    [
        (lambda flow: flow.agent(1.3), "'conversationalAgent' is not implemented"),
        (lambda flow: flow.agent(options={"tracing": 1}), "'options.tracing' is not implemented"),
        (lambda flow: flow.add("AI", f"{LANGCHAIN}agent", 2), "at least 1 language model"),
        (lambda flow: flow.agent().model("Second"), "at most 1 language model"),
        (lambda flow: flow.agent().attach("W", "toolWikipedia", 1), "its tool 'W' .*unknown"),
        (lambda flow: flow.agent().attach("A", "agent", 2), "its tool 'A' .*cannot serve"),
        (lambda flow: flow.add("T", f"{LANGCHAIN}toolCode"), "it takes no items"),
        (lambda flow: flow.agent().http("T", url="={{ $fromAI($json.key) }}"), "key of .fromAI"),
        (
            lambda flow: flow.agent().model("Model", 1.3, builtInTools={"codeInterpreter": True}),
            "'builtInTools.codeInterpreter' is not implemented",
        ),
        (
            lambda flow: flow.agent().attach(
                "T", "toolWorkflow", 2, workflowJson="={{ $fromAI('w') }}"
            ),
            "let the model write a workflow",
        ),
    ],
)
def test_what_is_not_implemented_is_refused_by_name(provider, build, refusal):
    with pytest.raises(WorkflowError, match=refusal):
        build(AiFlow(provider, [])).run()
