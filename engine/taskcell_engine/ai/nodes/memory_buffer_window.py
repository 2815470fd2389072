"""Simple Memory: shows an agent the last few exchanges of a session."""

from dataclasses import dataclass

from taskcell_engine.ai.messages import Message
from taskcell_engine.ai.sessions import Exchange, SessionKey, Sessions
from taskcell_engine.ai.sub_nodes import Attached, SubNodeType
from taskcell_engine.expressions import js
from taskcell_engine.node import Choice, Item, JsonObject, Node, NodeError, NodeRun, Schema
from taskcell_engine.nodes._parameters import amount

# Nodes with different windows can share a session, so it holds more than a short one shows.
MIN_KEPT = 100

_FIRST_KEYS = {1: "chat_history", 1.1: "={{ $json.sessionId }}"}


class SimpleMemory(SubNodeType):
    name = "@n8n/n8n-nodes-langchain.memoryBufferWindow"
    versions = (1, 1.1, 1.2, 1.3, 1.4)
    role = "ai_memory"

    def parameters(self, node: Node) -> Schema:
        kinds = ("customKey",) if node.version in _FIRST_KEYS else ("fromInput", "customKey")
        return {
            "sessionIdType": Choice(*kinds),
            "sessionKey": _FIRST_KEYS.get(node.version, ""),
            "contextWindowLength": 5,
        }


@dataclass(frozen=True)
class Memory:
    """The session that one item belongs to."""

    node: Attached

    @staticmethod
    def of(agent: NodeRun, index: int) -> "Memory | None":
        return next(map(Memory, Attached.to(agent, "ai_memory", index)), None)

    async def load(self) -> list[Message]:
        async def work(run: NodeRun) -> list[Message]:
            exchanges = run.services.get(Sessions).read(_key(run), run.services.clock.now())
            shown = exchanges[max(len(exchanges) - _window(run), 0) :]
            return [message for exchange in shown for message in exchange]

        return await self.node.run({"action": "load"}, work, _shown)

    async def save(self, exchange: Exchange) -> None:
        async def work(run: NodeRun) -> Exchange:
            keep, now = max(_window(run), MIN_KEPT), run.services.clock.now()
            run.services.get(Sessions).add(_key(run), exchange, keep, now)
            return exchange

        await self.node.run({"action": "save"}, work, _shown)


def _shown(messages: Exchange) -> list[JsonObject]:
    return [{"chatHistory": [message.summary() for message in messages]}]


def _window(run: NodeRun) -> int:
    return int(amount(run.param("contextWindowLength"), "contextWindowLength"))


def _key(run: NodeRun) -> SessionKey:
    from_input = run.param("sessionIdType") == "fromInput"
    session = _session_of_item(run) if from_input else run.param("sessionKey")
    if not isinstance(session, str | int | float) or session == "":
        source = "the item's 'sessionId'" if from_input else "its 'sessionKey'"
        raise NodeError(f"'{run.node.name}' has no session: {source} must be text or a number")
    own = run.node.name if from_input and run.version >= 1.4 else ""
    return SessionKey(run.view.scene.workflow.id, own, js.to_string(session))


def _session_of_item(run: NodeRun) -> js.Value:
    """The item's own, or else that of the chat message which led to it."""
    if (session := run.items[0].json.get("sessionId")) not in (None, ""):
        return session
    scene = run.view.scene
    for node in scene.workflow.nodes.values():
        if node.type.endswith(".chatTrigger") and scene.execution.data.run_count(node.name):
            messages = run.view.node_items(node.name)
            message = messages[0] if len(messages) == 1 else run.view.ancestors(node.name)[0]
            return message.json.get("sessionId") if isinstance(message, Item) else None
    return None


NODE = SimpleMemory()
