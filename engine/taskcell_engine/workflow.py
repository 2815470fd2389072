"""A workflow: its nodes, how they are connected, and its settings."""

from collections import deque
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple
from unicodedata import normalize

from msgspec import Struct

from taskcell_engine.grouping import grouped
from taskcell_engine.items import Item, JsonObject

# The ways in which one node serves another. In files they are spelled as in `ai_languageModel`.
Role = Literal["ai_language_model", "ai_tool", "ai_memory", "ai_output_parser"]
OnError = Literal["stopWorkflow", "continueRegularOutput", "continueErrorOutput"]


class Retry(Struct, frozen=True):
    """Retry On Fail, as it was written."""

    tries: int
    pause_ms: float

    def clamped(self) -> "Retry":
        return Retry(min(max(self.tries, 2), 5), min(max(self.pause_ms, 0), 5000))


class Node(Struct, frozen=True, kw_only=True):
    """A node on the canvas."""

    name: str
    type: str
    version: float = 1
    parameters: JsonObject = {}
    id: str | None = None
    webhook_id: str | None = None
    position: tuple[float, float] = (0, 0)
    # By credential type: `{"id", "name"}`, or in old exports only the name.
    credentials: JsonObject = {}
    disabled: bool = False
    on_error: OnError = "stopWorkflow"
    # A tool stops the execution only if it was told to.
    on_error_is_set: bool = False
    always_output_data: bool = False
    execute_once: bool = False
    retry: Retry | None = None


class Connection(NamedTuple):
    """Items flow from an output of `source` to an input of `target`."""

    source: str
    output: int
    target: str
    input: int


class Attachment(NamedTuple):
    """`source` serves `target` as its model, tool or the like. `kind` is a `Role`."""

    source: str
    kind: str
    target: str
    input: int


class NodeNames:
    """Matches names to nodes, whether their accents are saved as one character or as two."""

    def __init__(self, names: Collection[str]) -> None:
        self._names = names
        self._composed = {normalize("NFC", name): name for name in names}

    def spelling(self, name: str) -> str:
        return name if name in self._names else self._composed.get(normalize("NFC", name), name)


@dataclass(frozen=True)
class Workflow:
    """A loaded workflow. `connections` are those that carry items, in the order of the file."""

    nodes: dict[str, Node]
    connections: list[Connection] = field(default_factory=list)
    id: str = ""
    name: str = ""
    active: bool = False
    depth_first: bool = True
    timezone: str = "UTC"
    timeout_seconds: float | None = None
    pins: dict[str, list[Item]] = field(default_factory=dict)
    attachments: list[Attachment] = field(default_factory=list)
    # Connections from or to a node that is not there.
    loose_ends: list[Connection] = field(default_factory=list)
    # The names of nodes that a later one of the same name replaced.
    shadowed: list[str] = field(default_factory=list)
    # The id of the workflow to start when an execution of this one fails.
    error_workflow: str = ""
    # The file that it was read from.
    source: bytes = field(default=b"", repr=False)

    def outgoing(self, name: str) -> list[Connection]:
        """The connections that leave a node, by output."""
        return self._outgoing.get(name, [])

    def incoming(self, name: str) -> list[Connection]:
        """The connections that reach a node, by input."""
        return self._incoming.get(name, [])

    def attached(self, name: str, kind: Role) -> list[Node]:
        """The enabled nodes that serve this one in that way, by input."""
        ways = sorted(self._attachments.get(name, ()), key=lambda way: way.input)
        sources = dict.fromkeys(way.source for way in ways if way.kind == kind)
        return [self.nodes[source] for source in sources if not self.nodes[source].disabled]

    def connected_inputs(self, name: str) -> int:
        """The number of a node's inputs, up to the last one that is connected."""
        incoming = self.incoming(name)
        return incoming[-1].input + 1 if incoming else 0

    def canvas_order(self, name: str) -> tuple[float, float]:
        """Sorts nodes from top to bottom, then from left to right."""
        x, y = self.nodes[name].position
        return y, x

    def upstream(self, name: str) -> dict[str, Connection]:
        """Every other node that leads to this one, nearest first, with its way here."""
        if name not in self._upstream:
            self._upstream[name] = dict(_walk(name, self.incoming, lambda way: way.source))
        return self._upstream[name]

    def downstream(self, name: str) -> list[str]:
        """Every other node that this one leads to, nearest first."""
        return [found for found, _ in _walk(name, self.outgoing, lambda way: way.target)]

    @cached_property
    def _outgoing(self) -> dict[str, list[Connection]]:
        ways = sorted(self.connections, key=lambda way: way.output)
        return grouped((way.source, way) for way in ways)

    @cached_property
    def _incoming(self) -> dict[str, list[Connection]]:
        ways = sorted(self.connections, key=lambda way: way.input)
        return grouped((way.target, way) for way in ways)

    @cached_property
    def _attachments(self) -> dict[str, list[Attachment]]:
        return grouped((way.target, way) for way in self.attachments)

    @cached_property
    def _upstream(self) -> dict[str, dict[str, Connection]]:
        return {}


def _walk(
    start: str, ways: Callable[[str], list[Connection]], far_end: Callable[[Connection], str]
) -> Iterator[tuple[str, Connection]]:
    seen, queue = {start}, deque([start])
    while queue:
        for way in ways(queue.popleft()):
            if (name := far_end(way)) not in seen:
                seen.add(name)
                queue.append(name)
                yield name, way
