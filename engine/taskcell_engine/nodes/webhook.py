"""Webhook, as the start of an execution. `taskcell_engine.server` takes the request."""

from taskcell_engine.node import Node, NodeRun, Outputs
from taskcell_engine.nodes._triggers import EventTrigger
from taskcell_engine.replies import REQUEST


class Webhook(EventTrigger):
    name = "n8n-nodes-base.webhook"
    versions = (1, 1.1, 2, 2.1)
    empty_fields = ("headers", "params", "query", "body")

    def outputs(self, node: Node) -> int:
        return len(methods_of(node))

    async def execute(self, run: NodeRun) -> Outputs:
        (items,) = await super().execute(run)
        methods = methods_of(run.node)
        request = run.view.scene.execution.data.execution_data.context_data.get(REQUEST, {})
        called = request.get("method", methods[0])
        return [items if method == called else [] for method in methods]


def methods_of(node: Node) -> list[str]:
    """The methods that the node listens to, in the order of its outputs."""
    default = ["GET", "POST"] if node.parameters.get("multipleMethods") else "GET"
    written = node.parameters.get("httpMethod") or default
    listed = written if isinstance(written, list) else [written]
    return [str(method).removeprefix("=") for method in listed]


NODE = Webhook()
