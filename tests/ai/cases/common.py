"""What the workflows for both n8n and taskcell are built from."""

import json
from functools import partial
from itertools import product

from tests.ai.agents import AiFlow
from tests.ai.provider import results

AGENTS = (1.7, 2.2, 3.1)
CALL = [("T", {"input": "x"})]
ORDER = {
    "type": "object",
    "properties": {
        "sku": {"type": "string", "description": "The article"},
        "count": {"type": "integer", "minimum": 1, "default": 1},
        "size": {"type": "string", "enum": ["S", "L"]},
        "tags": {"type": "array", "items": {"type": "string"}},
        "to": {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]},
    },
    "required": ["sku"],
}
MANUAL = {"schemaType": "manual", "inputSchema": json.dumps(ORDER)}


class Cases(dict):
    """Functions from the provider to a flow, by name."""

    def add(self, *variants):
        """A decorator that adds a case for each combination of the variants."""

        def decorate(build):
            for chosen in product(*variants):
                self["-".join(map(str, [build.__name__, *chosen]))] = partial(_built, build, chosen)
            return build

        return decorate


def _built(build, chosen, provider):
    return build(provider, *chosen)


def calling(provider, agent, arguments, **parameters):
    return AiFlow(provider, [[("T", arguments)], results]).agent(agent, **parameters)
