"""Finds the webhook for a request's path."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from urllib.parse import unquote

from taskcell_engine.errors import NodeError
from taskcell_engine.grouping import grouped
from taskcell_engine.plan import Plan
from taskcell_engine.server.endpoint import Endpoint
from taskcell_engine.server.fields import as_text
from taskcell_engine.server.settings import fixed
from taskcell_engine.workflow import Node

Segments = tuple[str, ...]

# The first segment of a path.
WEBHOOK, WAITING = "webhook", "webhook-waiting"


@dataclass(frozen=True)
class Route:
    """A Webhook node at `/webhook/PATH`. A segment that starts with a colon is a parameter."""

    path: Segments
    endpoint: Endpoint
    plan: Plan

    @property
    def address(self) -> str:
        return "/".join(("", WEBHOOK, *self.path))

    @property
    def claims(self) -> list[str]:
        """Two routes conflict if they have one of these in common."""
        shape = "/".join(":" if segment.startswith(":") else segment for segment in self.path)
        return [f"{method} /{WEBHOOK}/{shape}" for method in self.endpoint.methods]

    def parameters(self, given: Segments) -> dict[str, str]:
        pairs = zip(self.path, given, strict=True)
        return {name[1:]: value for name, value in pairs if name.startswith(":")}

    def matches(self, given: Segments) -> bool:
        return len(given) == len(self.path) and all(
            own == other or own.startswith(":") for own, other in zip(self.path, given, strict=True)
        )


class Routes:
    def __init__(self, routes: Iterable[Route] = ()) -> None:
        # Where several match, a fixed segment wins over a parameter.
        ranked = sorted(routes, key=lambda each: [s.startswith(":") for s in each.path])
        self._by_first_segment = grouped((route.path[0], route) for route in ranked)

    def at(self, given: Segments) -> Sequence[Route]:
        """Those for this path, whatever their methods, best first."""
        candidates = self._by_first_segment.get(given[0], ()) if given else ()
        return [route for route in candidates if route.matches(given)]


def path_of(node: Node) -> Segments:
    """As in n8n, the node's own id stands for an empty path and leads one with parameters."""
    path = tuple(filter(None, str(fixed(node.parameters, "path")).strip().split("/")))
    if node.webhook_id and (not path or any(segment.startswith(":") for segment in path)):
        path = (node.webhook_id, *path)
    if not path or path[0].startswith(":"):
        raise NodeError("it has no 'webhookId', so its path must start with a fixed part")
    return path


def segments(raw_path: str) -> Segments:
    return tuple(unquote(segment) for segment in as_text(raw_path).split("/") if segment)
