"""One of n8n's tasks: what it asks for, and the input that it needs."""

import secrets
from dataclasses import dataclass
from functools import cached_property

import msgspec

from taskcell.options import Language, Mode
from taskcell_engine.n8n_runner.channel import Channel
from taskcell_engine.n8n_runner.context import may_read_context, may_read_input
from taskcell_engine.n8n_runner.messages import TaskData, TaskSettings


@dataclass
class Task:
    channel: Channel
    language: Language
    given: TaskSettings
    items: bytes = b"[]"
    # Python's settings hold all that most scripts need, so it may never be asked for.
    data: TaskData | None = None

    async def fetch_input(self) -> None:
        given, ask = self.given, self.channel.request_data
        if self.language == "python":
            self.items = bytes(given.items)
            self.data = await ask() if may_read_context(given.code) else None
        else:
            wanted = self.mode == "each_item" or (not self.is_bare and may_read_input(given.code))
            self.data = await ask(items=wanted, chunk=given.chunk)
            self.items = self.data.items

    @property
    def first_index(self) -> int:
        return self.given.chunk.start_index if self.given.chunk else 0

    @cached_property
    def indexes(self) -> range:
        """The places of its items in the node's whole input."""
        count = len(msgspec.json.decode(self.items, type=list[msgspec.Raw]))
        return range(self.first_index, self.first_index + count)

    @property
    def is_bare(self) -> bool:
        """A Sort node's comparator sees its variables, and nothing of the workflow."""
        return self.given.node_mode == "runCode"

    @property
    def is_tool(self) -> bool:
        return "query" in self.variables

    @property
    def variables(self) -> dict[str, msgspec.Raw]:
        return {"query": self.given.query} if self.given.query else self.given.additional_properties

    @property
    def mode(self) -> Mode:
        """n8n checks and wraps what a script that runs once returns, so it gets the raw value."""
        return "each_item" if self.given.node_mode == "runOnceForEachItem" else "value"

    @property
    def isolation_key(self) -> str:
        """A workflow that was never saved has no id, and shares a cell with nothing."""
        workflow_id = self.data.workflow.id if self.data else self.given.workflow_id
        return str(workflow_id or secrets.token_hex(16))
