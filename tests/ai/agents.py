"""Build workflows around an AI node, and run them against the scripted provider."""

import json

from taskcell_engine.http import Credentials, Network
from taskcell_engine.http.credentials import Credential
from tests.engine.flows import Flow

LANGCHAIN = "@n8n/n8n-nodes-langchain."
FINAL = "format_final_json_response"
KEY = "sk-for-the-mock"
BEARER = {
    "authentication": "genericCredentialType",
    "genericAuthType": "httpBearerAuth",
    "settings": {"credentials": {"httpBearerAuth": {"name": "Shop"}}},
}

_KINDS = {"lm": "ai_languageModel", "memory": "ai_memory", "output": "ai_outputParser"}


class AiFlow(Flow):
    """`Start`, then `AI` with a `Model` that plays the turns of `script`."""

    # The flow whose id is `sub`.
    sub = None
    # How often a comparison with n8n runs it.
    executions = 1

    def __init__(self, provider, script, items=None, name="scripted"):
        super().__init__(items or [{"chatInput": "Hello", "sessionId": "a"}])
        self.provider, self.model_name = provider, name
        provider.scripts[name] = script

    def agent(self, version=2.2, /, **parameters):
        return self.add("AI", f"{LANGCHAIN}agent", version, **parameters).model()

    def chain(self, version=1.7, /, **parameters):
        return self.add("AI", f"{LANGCHAIN}chainLlm", version, **parameters).model()

    def model(self, name="Model", version=1.2, /, *, plays=None, **parameters):
        """Attach a model, in place of any other by this name."""
        self.document["nodes"] = [n for n in self.document["nodes"] if n["name"] != name]
        chosen = plays or self.model_name
        locator = {"__rl": True, "mode": "id", "value": chosen}
        return self.attach(
            name,
            "lmChatOpenAi",
            version,
            model=locator if version >= 1.2 else chosen,
            settings={"credentials": {"openAiApi": {"name": "Mock"}}},
            **parameters,
        )

    def attach(self, name, kind, version, /, *, to="AI", index=0, **parameters):
        wire = next((wire for start, wire in _KINDS.items() if kind.startswith(start)), "ai_tool")
        self.add(name, kind if "." in kind else LANGCHAIN + kind, version, after=[], **parameters)
        self.document["connections"][name] = {wire: [[{"node": to, "type": wire, "index": index}]]}
        return self

    def code(self, name, code, **parameters):
        return self.attach(name, "toolCode", 1.3, description="Works", jsCode=code, **parameters)

    def http(self, name, **parameters):
        return self.attach(name, "n8n-nodes-base.httpRequestTool", 4.2, **parameters)

    def extras(self, allow_hosts=("127.0.0.1",), **data):
        entries = credentials(self.provider, **data)
        found = Credentials([Credential(e["type"], e["data"], e["name"]) for e in entries])
        return [Network(allow_hosts), found]

    async def run_async(self, **options):
        subs = {"sub": self.sub.load()} if self.sub else {}
        defaults = {"extras": self.extras(), "find_workflow": subs.get}
        return await super().run_async(**defaults | options)


def credentials(provider, **data):
    data = {"apiKey": KEY, "url": provider.base_url, **data}
    return [
        {"name": "Mock", "type": "openAiApi", "data": data},
        {"name": "Shop", "type": "httpBearerAuth", "data": {"token": "shop-token"}},
    ]


def answer(ran, index=0):
    """What the turns `results` and `transcript` said."""
    return json.loads(ran.json("AI")[index]["output"])


def example(**fields):
    """Parameters that give a tool its arguments by example."""
    return {"specifyInputSchema": True, "jsonSchemaExample": json.dumps(fields)}


def mapped(**inputs):
    """`workflowInputs` for the Call Workflow Tool, from (type, expression) pairs."""
    schema = [{"id": name, "displayName": name, "type": kind} for name, (kind, _) in inputs.items()]
    value = {name: expression for name, (_, expression) in inputs.items()}
    return {"mappingMode": "defineBelow", "value": value, "schema": schema}
