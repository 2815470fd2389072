"""Recognises a request that one of our own executions is waiting for.

If a script sent it, that script holds a cell. A task of the execution that the request starts must
then be marked as nested, or at full capacity each would wait for the other.
"""

from collections import Counter
from collections.abc import Iterable

from taskcell.functions import answering_host_call
from taskcell_engine.http import Network
from taskcell_engine.http.request import Request
from taskcell_engine.http.response import Response
from taskcell_engine.server.routes import WAITING, WEBHOOK, Segments, segments


class WatchedNetwork(Network):
    """It goes by the path alone, which stays the same under any host name and through a proxy."""

    def __init__(self, allow_hosts: Iterable[str] = ()) -> None:
        super().__init__(allow_hosts)
        # By path, and whether a cell is held meanwhile.
        self._awaited: Counter[tuple[Segments, bool]] = Counter()

    def is_awaited(self, path: Segments) -> bool:
        return (path, False) in self._awaited or self.holds_a_cell(path)

    def holds_a_cell(self, path: Segments) -> bool:
        return (path, True) in self._awaited

    async def send(self, request: Request) -> Response:
        path = segments(request.url.path)
        start = next((n for n, part in enumerate(path) if part in (WEBHOOK, WAITING)), 0)
        key = path[start:], answering_host_call.get()
        self._awaited[key] += 1
        try:
            return await super().send(request)
        finally:
            self._awaited[key] -= 1
            if not self._awaited[key]:
                del self._awaited[key]
