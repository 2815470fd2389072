"""Approval: posts a question with two links to a chat's webhook, and waits for one to be used.

Approved items leave by the first output. The second takes rejected ones, and those not answered.
"""

import secrets
from datetime import timedelta

from taskcell_engine.http import Network, helpers
from taskcell_engine.node import Item, Node, NodeError, NodeRun, Outputs, Schema
from taskcell_engine.waiting import Confirm, Resumable, wait_for_call

DECISIONS = {"approve": "approved", "reject": "rejected"}


class Approval(Resumable):
    name = "example.approval"
    per_item = False

    def parameters(self, node: Node) -> Schema:
        return {"url": "", "question": "Go ahead?", "hours": 72}

    def outputs(self, node: Node) -> int:
        return 2

    async def execute(self, run: NodeRun) -> Outputs:
        limit = run.services.clock.now() + timedelta(hours=run.param("hours"))
        # With a suffix of its own, an old link cannot answer a later question.
        url = wait_for_call(run, limit, suffix=secrets.token_urlsafe(16))
        links = {decision: f"{url}?decision={decision}" for decision in DECISIONS}
        text = f"{run.param('question')}\nApprove: {links['approve']}\nReject: {links['reject']}"
        message = {"method": "POST", "url": run.param("url"), "body": {"text": text, **links}}
        await helpers.http_request(run.services.get(Network), message)
        return [[], _marked(run.items, "expired")]

    def answer(
        self, node: Node, items: list[Item], method: str, request: Item
    ) -> Outputs | Confirm:
        decision = str(request.json["query"].get("decision"))
        if decision not in DECISIONS:
            raise NodeError("This link is incomplete: it must end in 'approve' or 'reject'")
        # Chats and mail scanners fetch every link that they see, but they do not submit forms.
        if method != "POST":
            return Confirm(f"{node.name}: do you want to {decision} this?", decision.title())
        marked = _marked(items, DECISIONS[decision])
        return [marked, []] if decision == "approve" else [[], marked]


def _marked(items: list[Item], outcome: str) -> list[Item]:
    return [item.with_json({**item.json, "approval": outcome}) for item in items]


NODE = Approval()
