"""Keeps executions that call our own webhooks from waiting for the room that they hold."""

from collections.abc import Callable, Iterable

from taskcell.functions import answering_host_call
from taskcell_engine.hooks import Hooks
from taskcell_engine.http.request import Request
from taskcell_engine.http.response import Response
from taskcell_engine.replies import REQUEST
from taskcell_engine.server.own_requests import WatchedNetwork
from taskcell_engine.surroundings import Scene


class WorkersNetwork(WatchedNetwork):
    """Counts the open calls to our own webhooks. They need room on a worker to be answered."""

    def __init__(self, allow_hosts: Iterable[str] = ()) -> None:
        super().__init__(allow_hosts)
        self.own_calls = 0
        self.own_prefix: str | None = None
        self.on_own_call: Callable[[], None] = lambda: None

    async def send(self, request: Request) -> Response:
        if not (self.own_prefix and request.url.address.startswith(self.own_prefix)):
            return await super().send(request)
        self.own_calls += 1
        self.on_own_call()
        try:
            return await super().send(request)
        finally:
            self.own_calls -= 1


class Nesting(Hooks):
    """Marks an execution's tasks as nested if one of this worker's scripts waits for it."""

    async def execution_started(self, scene: Scene) -> None:
        request = scene.execution.data.execution_data.context_data.get(REQUEST)
        if request and scene.services.get(WatchedNetwork).holds_a_cell(tuple(request["path"])):
            answering_host_call.set(True)
