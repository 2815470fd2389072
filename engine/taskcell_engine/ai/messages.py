"""A conversation, in terms that do not depend on the provider's format."""

import base64
from typing import Literal, TypeAlias

from msgspec import Struct

from taskcell_engine.node import Binary, JsonObject, NodeRun


class Offer(Struct, frozen=True):
    """A tool, as the model is told of it."""

    name: str
    description: str
    parameters: JsonObject


class ToolCall(Struct, frozen=True):
    id: str
    name: str
    # As the model wrote them, so perhaps not JSON.
    arguments: str


class Image(Struct, frozen=True):
    url: str
    detail: str = "auto"


class Document(Struct, frozen=True):
    url: str
    name: str


Part: TypeAlias = str | Image | Document


class Message(Struct, frozen=True):
    role: Literal["system", "user", "assistant", "tool"]
    text: str = ""
    # Files, which come before the text.
    parts: tuple[Part, ...] = ()
    calls: tuple[ToolCall, ...] = ()
    # The call that a tool's message answers.
    call_id: str = ""

    def summary(self) -> JsonObject:
        """The message for the run data, where files are only counted."""
        calls = [{"id": c.id, "name": c.name, "arguments": c.arguments} for c in self.calls]
        more = {"files": len(self.parts), "toolCalls": calls, "toolCallId": self.call_id}
        return {"role": self.role, "text": self.text, **{k: v for k, v in more.items() if v}}


class Reply(Message, frozen=True):
    """A model's message."""

    # The model's node, and the message in its own format. It wants that back unchanged, as there
    # may be reasoning or signatures in it.
    author: str = ""
    original: tuple[JsonObject, ...] = ()
    # Why it ended before it was complete, if it did.
    cut_short: str | None = None
    usage: JsonObject = {}
    # The model was told to write nothing but JSON.
    is_json: bool = False

    def plain(self) -> Message:
        return Message(self.role, self.text, calls=self.calls)


def data_url(run: NodeRun, file: Binary) -> str:
    return f"data:{file.mime_type};base64,{base64.b64encode(run.get_binary(file)).decode()}"
