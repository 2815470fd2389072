"""Agents and chains, with their models, memories and parsers."""

import json

from tests.ai.agents import FINAL, AiFlow, example
from tests.ai.cases.common import AGENTS, CALL, MANUAL, ORDER, Cases, calling
from tests.ai.provider import transcript

CASES = Cases()
PICTURE = {"data": {"data": "AAAA", "mimeType": "image/png"}}


@CASES.add((1.3, 1.6, 1.7, 1.8, 1.9, 2, 2.1, 2.2, 3, 3.1))
def plain_answer(provider, agent):
    kind = {"agent": "toolsAgent"} if agent < 1.6 else {}
    return AiFlow(provider, [" Hi {{ 1 }}\n"]).agent(agent, **kind)


@CASES.add(AGENTS)
def own_prompts(provider, agent):
    flow = AiFlow(provider, ["Hi"], [{"q": "{a}"}, {"q": "b"}])
    options = {"systemMessage": "=Be {brief} on {{ $json.q }}"}
    flow.agent(agent, promptType="define", text="=Q {{ $json.q }}", options=options)
    output = "={{ { ...$json, q: $('Start').item.json.q } }}"
    return flow.add("After", "set", 3.4, after="AI", mode="raw", jsonOutput=output)


@CASES.add(AGENTS, (1.2,))
@CASES.add((3.1,), (1.3,))
def picture(provider, agent, model):
    flow = AiFlow(provider, ["Hi"], [{"json": {"chatInput": "What?"}, "binary": PICTURE}])
    return flow.agent(agent).model("Model", model)


@CASES.add()
def text_file(provider):
    file = {"data": {"data": "YSxi", "mimeType": "text/csv", "fileName": "a.csv"}}
    return AiFlow(provider, ["Hi"], [{"json": {"chatInput": "What?"}, "binary": file}]).agent()


@CASES.add(AGENTS)
def intermediate_steps(provider, agent):
    flow = calling(provider, agent, {"input": "x"}, options={"returnIntermediateSteps": True})
    return flow.code("T", "return query + query")


@CASES.add(AGENTS)
def intermediate_steps_with_schema(provider, agent):
    flow = calling(provider, agent, {"a": 1}, options={"returnIntermediateSteps": True})
    return flow.code("T", "return query.a", **example(a=0))


@CASES.add(AGENTS)
def iteration_cap(provider, agent):
    return AiFlow(provider, [CALL]).agent(agent, options={"maxIterations": 2}).code("T", "return 1")


@CASES.add(AGENTS)
def answer_at_the_last_iteration(provider, agent):
    flow = calling(provider, agent, {"input": "x"}, options={"maxIterations": 2})
    return flow.code("T", "return 1")


@CASES.add(AGENTS, (1, 1.2, 1.3))
def memory_window(provider, agent, version):
    flow = AiFlow(provider, [transcript]).agent(agent)
    flow.executions = 3
    return flow.attach("M", "memoryBufferWindow", version, contextWindowLength=1)


@CASES.add(AGENTS)
def memory_of_calls(provider, agent):
    flow = AiFlow(provider, [CALL, "Done"]).agent(agent).code("T", "return 1")
    flow.executions = 2
    return flow.attach("M", "memoryBufferWindow", 1.3)


@CASES.add(AGENTS)
def memory_with_parser(provider, agent):
    flow = AiFlow(provider, [[(FINAL, {"output": {"sku": "a"}})]])
    flow.agent(agent, hasOutputParser=True).attach("P", "outputParserStructured", 1.2, **MANUAL)
    flow.executions = 2
    return flow.attach("M", "memoryBufferWindow", 1.3, sessionIdType="customKey", sessionKey="k")


@CASES.add(AGENTS, (1.1, 1.2, 1.3), ("call", "text"))
def agent_with_parser(provider, agent, version, way):
    answer = {"output": {"sku": "a", "tags": ["b"], "unknown": 1}}
    flow = AiFlow(provider, [[(FINAL, answer)] if way == "call" else json.dumps(answer)])
    schema = {
        1.1: {"jsonSchema": json.dumps(ORDER)},
        1.2: MANUAL,
        1.3: {"jsonSchemaExample": '{"sku": "", "tags": ["x"]}'},
    }[version]
    flow.agent(agent, hasOutputParser=True)
    return flow.attach("P", "outputParserStructured", version, **schema)


@CASES.add((1, 1.3, 1.4, 1.5, 1.7, 1.9))
def chain(provider, version):
    item = dict.fromkeys(("input", "chat_input", "chatInput"), "Hello {you}")
    rows = [{"message": "Be {brief}"}, {"type": "AIMessagePromptTemplate", "message": "Yes"}]
    return AiFlow(provider, [" Hi\n"], [item]).chain(version, messages={"messageValues": rows})


@CASES.add((1.5, 1.7), ("imageBinary", "imageUrl"))
def chain_with_picture(provider, version, kind):
    row = {"type": "HumanMessagePromptTemplate", "messageType": kind}
    row |= {"imageUrl": f"{provider.url}/a.png"} if kind == "imageUrl" else {}
    flow = AiFlow(provider, ["Hi"], [{"json": {"chatInput": "What?"}, "binary": PICTURE}])
    return flow.chain(version, messages={"messageValues": [row]})


@CASES.add((1.4, 1.7, 1.9), (1.1, 1.3), ("object", "list"))
def chain_with_parser(provider, version, parser, shape):
    schema = ORDER if shape == "object" else {"type": "array", "items": ORDER}
    answer = {"sku": "a"} if shape == "object" else [{"sku": "a"}, {"sku": "b"}]
    flow = AiFlow(provider, [f"```json\n{json.dumps({'output': answer})}\n```"])
    written = json.dumps(schema)
    given = {"jsonSchema": written} if parser < 1.2 else {**MANUAL, "inputSchema": written}
    return flow.chain(version, hasOutputParser=True).attach(
        "P", "outputParserStructured", parser, **given
    )


@CASES.add()
def answer_that_does_not_fit(provider):
    flow = AiFlow(provider, ['{"output": {"sku": 1}}']).chain(hasOutputParser=True)
    return flow.attach("P", "outputParserStructured", 1.3, **MANUAL)


@CASES.add((1.5, 1.7), ("object", "list", "number"))
def json_mode(provider, version, shape):
    text = {"object": '{"n": 1}', "list": '[{"n": 1}, 2]', "number": "2"}[shape]
    flow = AiFlow(provider, [text]).chain(version)
    return flow.model(options={"responseFormat": "json_object"})


@CASES.add((2.2, 3.1))
def agent_in_json_mode(provider, agent):
    flow = AiFlow(provider, ['{"n": 1}']).agent(agent)
    return flow.model(options={"responseFormat": "json_object"})


@CASES.add((1, 1.2, 1.3), ("gpt-4o-mini", "gpt-5-mini"))
def model_options(provider, version, name):
    options = {"temperature": 0.5, "topP": 0.9, "maxTokens": 99, "frequencyPenalty": 0.1}
    options |= {"reasoningEffort": "low"} if name == "gpt-5-mini" else {}
    return AiFlow(provider, ["Hi"], name=name).chain().model("Model", version, options=options)


@CASES.add()
def without_the_responses_api(provider):
    return AiFlow(provider, ["Hi"]).agent(3.1).model("Model", 1.3, responsesApiEnabled=False)


@CASES.add(("text", "json_object", "json_schema"), ("chain", "agent"))
def text_format(provider, kind, root):
    text = {"type": kind} | ({"schema": json.dumps(ORDER)} if kind == "json_schema" else {})
    flow = AiFlow(provider, ['{"sku": "a"}'])
    flow = flow.chain() if root == "chain" else flow.agent(3.1)
    return flow.model("Model", 1.3, options={"textFormat": {"textOptions": text}})


@CASES.add(("chain", 2.2, 3.1))
def fallback(provider, root):
    provider.scripts["spare"] = ["From the spare"]
    flow = AiFlow(provider, [400])
    flow = (
        flow.chain(needsFallback=True) if root == "chain" else flow.agent(root, needsFallback=True)
    )
    return flow.model("Spare", plays="spare", index=1)


@CASES.add()
def first_call_forced(provider):
    flow = calling(provider, 3.1, {"input": "x"}, options={"forceToolCallOnFirstIteration": True})
    return flow.code("T", "return 1")
