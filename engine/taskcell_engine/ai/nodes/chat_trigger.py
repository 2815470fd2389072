"""Chat Trigger, as a start point: its items are the messages that the execution was given."""

from uuid import uuid4

from taskcell_engine.node import NodeRun, Outputs
from taskcell_engine.nodes._triggers import EventTrigger


class ChatTrigger(EventTrigger):
    name = "@n8n/n8n-nodes-langchain.chatTrigger"
    versions = (1, 1.1, 1.2, 1.3, 1.4, 1.5)

    async def execute(self, run: NodeRun) -> Outputs:
        """Messages that name no session are one new conversation."""
        (items,), session = await super().execute(run), {"sessionId": uuid4().hex}
        return [[i if "sessionId" in i.json else i.with_json(session | i.json) for i in items]]


NODE = ChatTrigger()
