"""Each kind of tool."""

import json

from tests.ai.agents import BEARER, AiFlow, example, mapped
from tests.ai.cases.common import AGENTS, CALL, MANUAL, Cases, calling
from tests.ai.provider import results
from tests.engine.flows import Flow

CASES = Cases()


def sub_workflow(code, **trigger):
    flow = Flow()
    flow.document["nodes"].clear()
    flow.add("In", "executeWorkflowTrigger", 1.1 if trigger else 1, after=[], **trigger)
    return flow.add("Work", "code", 2, jsCode=code)


@CASES.add()
def unchanged_example(provider):
    flow = calling(provider, 2.2, {"some_input": "x"})
    return flow.code("T", "return query.some_input", specifyInputSchema=True)


@CASES.add(AGENTS, (1.2,))
@CASES.add((3.1,), (1.3,))
def parallel_calls(provider, agent, model):
    script = [[*CALL, ("Other_tool", {"input": "y"})], CALL, results]
    flow = AiFlow(provider, script).agent(agent).model("Model", model)
    return flow.code("T", "return query.toUpperCase()").code("Other tool", "return 7")


@CASES.add(AGENTS)
def failing_tool(provider, agent):
    return AiFlow(provider, [CALL, "Sorry"]).agent(agent).code("T", "throw new Error('boom')")


@CASES.add((3.1,))
def tool_that_stops_the_workflow(provider, agent):
    flow = AiFlow(provider, [CALL, "Sorry"]).agent(agent)
    return flow.code("T", "throw new Error('boom')", settings={"onError": "stopWorkflow"})


@CASES.add((2.2, 3.1), ("javaScript", "python"), ("text", "example", "manual"))
def code_tool(provider, agent, language, schema):
    arguments, parameters = {
        "text": ({"input": "x"}, {}),
        "example": ({"a": 1, "b": [{"c": True}]}, example(a=0, b=[{"c": False}])),
        "manual": ({"sku": "a", "to": {"city": "b"}}, {"specifyInputSchema": True, **MANUAL}),
    }[schema]
    code = {"pythonCode": "return str(_query)"} if language == "python" else {}
    flow = calling(provider, agent, arguments)
    script = "" if code else "return JSON.stringify(query)"
    return flow.code("T", script, language=language, **code, **parameters)


@CASES.add((1.7, 3.1), (1, 1.1, 1.2))
def older_code_tool(provider, agent, version):
    name = "T" if version >= 1.2 else "Node"
    named = {} if version >= 1.2 else {"name": "T"}
    parameters = {"description": "Adds", "jsCode": "return query.a + 1", **example(a=0, b="")}
    return calling(provider, agent, {"a": 1}).attach(
        name, "toolCode", version, **named, **parameters
    )


@CASES.add((2.2, 3.1))
def code_tool_reads_the_item(provider, agent):
    code = "return $json.chatInput + $('Start').first().json.sessionId"
    return calling(provider, agent, {"input": "x"}).code("T", code)


@CASES.add((2.2,), (1, 1.2, 1.3))
@CASES.add((2.2, 3.1), (2, 2.1, 2.2))
def workflow_tool(provider, agent, version):
    flow = calling(provider, agent, {"input": "x"})
    flow.sub = sub_workflow("return [{response: 'a', got: $json.query ?? $json}, {response: 'b'}]")
    named = {"name": "T"} if version < 2.2 else {}
    locator = {"__rl": True, "mode": "id", "value": "sub"} if version >= 1.2 else "sub"
    return flow.attach("T", "toolWorkflow", version, description="D", workflowId=locator, **named)


@CASES.add((1.7, 2.2))
def workflow_tool_with_fields(provider, agent):
    flow = calling(provider, agent, {"a": 1})
    flow.sub = sub_workflow("return [{got: $json}]")
    fields = {"values": [{"name": "n", "type": "numberValue", "numberValue": "2"}]}
    parameters = {"name": "T", "description": "D", "fields": fields, **example(a=0)}
    return flow.attach("T", "toolWorkflow", 1.1, workflowId="sub", **parameters)


@CASES.add(AGENTS, ("declared", "passthrough"))
def workflow_tool_with_inputs(provider, agent, source):
    flow = calling(provider, agent, {"s": "={{ 1 }}", "yes": True})
    rows = [{"name": "s"}, {"name": "n", "type": "number"}, {"name": "yes", "type": "boolean"}]
    trigger = {"workflowInputs": {"values": [*rows, {"name": "own"}]}}
    flow.sub = sub_workflow(
        "const {toolCallId, ...got} = $json; return {got: Object.entries(got).sort()}",
        **(trigger if source == "declared" else {"inputSource": source}),
    )
    inputs = mapped(
        s=("string", "={{ /*n8n-auto-generated-fromAI-override*/ $fromAI('s', ``, 'string') }}"),
        n=("number", "={{ $fromAI('n', 'A number', 'number', 4) * 2 }}"),
        yes=("boolean", "={{ $fromAI('yes', 'Yes, or no?', 'boolean') }}"),
        own=("string", "={{ $json.chatInput }}"),
    )
    locator = {"__rl": True, "mode": "id", "value": "sub"}
    parameters = {"description": "D", "workflowId": locator, "workflowInputs": inputs}
    return flow.attach("T", "toolWorkflow", 2.2, **parameters)


@CASES.add(AGENTS)
def http_tool(provider, agent):
    arguments = {"order": "a1", "q": "b c", "n": 2, "more": {"x": [1]}}
    return calling(provider, agent, arguments).http(
        "T",
        toolDescription="Orders",
        method="POST",
        url=f"={provider.url}/reply/{{{{ $fromAI('order', 'Which') }}}}?type=text/plain&body=ok",
        sendQuery=True,
        queryParameters={"parameters": [{"name": "q", "value": "={{ $fromAI('q') }}"}]},
        sendBody=True,
        specifyBody="json",
        jsonBody="""={"n": {{ $fromAI('n', '', 'number') }},
            "more": {{ JSON.stringify($fromAI('more', 'Anything', 'json')) }} }""",
        **BEARER,
    )


@CASES.add((2.2, 3.1))
def http_tool_without_arguments(provider, agent):
    return calling(provider, agent, {}).http(
        "T", toolDescription="D", url=provider.reply('[{"a": 1}, {"a": 2}]')
    )


@CASES.add((2.2, 3.1), ("newer",), ("json", "html"))
@CASES.add((2.2,), ("older",), ("json", "html"))
def shortened_response(provider, agent, tool, kind):
    page = "<html><body><h1>Title</h1><p>One <b>two</b></p><p>Three</p></body></html>"
    parameters = {
        "json": {"dataField": "rows", "fieldsToInclude": "selected", "fields": "b.c"},
        "html": {"responseType": "html", "cssSelector": "p", "onlyContent": True},
    }[kind] | {"toolDescription": "D", "optimizeResponse": True}
    rows = '{"rows": [{"a": 1, "b": {"c": 2, "d": 3}}]}'
    body, media = (rows, "application/json") if kind == "json" else (page, "text/html")
    parameters["url"] = f"{provider.url}/reply?type={media}&hex={body.encode().hex()}"
    flow = calling(provider, agent, {})
    if tool == "older":
        return flow.attach("T", "toolHttpRequest", 1.1, **parameters)
    return flow.http("T", **parameters)


@CASES.add((1.7, 2.2), (1, 1.1))
def placeholder_tool(provider, agent, version):
    given = {"id": "a1", "q": "b c", "n": 2}
    flow = calling(provider, agent, given if version > 1 else {"input": json.dumps(given)})
    definitions = [
        {"name": "id", "description": "The order", "type": "string"},
        {"name": "n", "description": "How many", "type": "number"},
    ]
    query = [{"name": "q"}, {"name": "o", "valueProvider": "modelOptional"}]
    return flow.attach(
        "T",
        "toolHttpRequest",
        version,
        toolDescription="Orders",
        method="POST",
        url=provider.url + "/reply/{id}?type=application/json&body=1",
        sendQuery=True,
        parametersQuery={"values": query},
        sendBody=True,
        specifyBody="json",
        jsonBody='{"n": {n}}',
        placeholderDefinitions={"values": definitions},
    )
