"""HTTP Request: one request for each item, or with pagination a series of them."""

import asyncio

from taskcell_engine.http import Credentials, Network
from taskcell_engine.http.auth import Auth
from taskcell_engine.http.response import Response, StatusError
from taskcell_engine.node import Item, Node, NodeError, NodeRun, NodeType, Outputs, Schema
from taskcell_engine.nodes.http_request import current, failures, legacy, results, schemas
from taskcell_engine.nodes.http_request.call import Call
from taskcell_engine.nodes.http_request.pagination import Pagination

# Each needs a socket, and a process may commonly have 1,024 open files.
MAX_IN_FLIGHT = 256
# Each may need a cell between its pages.
MAX_PAGINATING = 16


class HttpRequest(NodeType):
    name = "n8n-nodes-base.httpRequest"
    versions = (1, 2, 3, 4, 4.1, 4.2, 4.3, 4.4, 4.5)
    any_json = True

    def parameters(self, node: Node) -> Schema:
        return schemas.legacy(node) if node.version < 3 else schemas.current(node)

    def has_effects(self, node: Node) -> bool:
        return True

    async def execute(self, run: NodeRun) -> Outputs:
        return [await _Calls(run).make()]


class _Calls:
    """Requests run side by side, and one that fails does not stop the others."""

    def __init__(self, run: NodeRun) -> None:
        self._run = run
        self._network = run.services.get(Network)
        self._read_call = legacy.read_call if run.version < 3 else current.read_call
        self._pagination = Pagination.of(run)
        self._slots = asyncio.Semaphore(MAX_PAGINATING if self._pagination else MAX_IN_FLIGHT)
        # Versions 1 and 2 continue only after a failed request, not a bad parameter or body.
        self._strict = run.version < 3
        self._auth: Auth | None = None
        self._items: list[list[Item]] = [[] for _ in run.items]
        self._errors: dict[int, Exception] = {}

    async def make(self) -> list[Item]:
        async with asyncio.TaskGroup() as group:
            for index in range(len(self._items)):
                try:
                    call = self._read_call(self._run, index, self._find_auth())
                    if self._pagination:
                        self._pagination.check()
                except Exception as error:
                    if self._keep(error, index, fatal=self._strict):
                        continue
                    break
                if index and index % call.batch_size == 0 and call.batch_seconds > 0:
                    await self._run.services.clock.sleep(call.batch_seconds)
                await self._slots.acquire()
                group.create_task(self._make_one(call, index))
        if self._errors:
            raise self._errors[min(self._errors)]
        return [item for items in self._items for item in items]

    async def _make_one(self, call: Call, index: int) -> None:
        try:
            responses = await self._fetch(call, index)
        except Exception as error:
            if self._keep(error, index) and isinstance(error, NodeError):
                self._items[index] = [failures.item(self._run, call, error, index)]
            return
        finally:
            self._slots.release()
        try:
            for response in responses:
                self._items[index] += results.items(self._run, call, response, index)
        except Exception as error:
            self._keep(error, index, fatal=self._strict)

    async def _fetch(self, call: Call, index: int) -> list[Response]:
        if self._pagination:
            return await self._pagination.fetch(self._network, call, index)
        response = await self._network.send(call.request)
        if not (response.ok or call.never_error):
            raise StatusError(response, call.request.auth)
        return [response]

    def _keep(self, error: Exception, index: int, fatal: bool = False) -> bool:
        """Note a failure, as an item if the node continues. Returns whether it does."""
        if fatal:
            self._errors[index] = NodeError.of(error, index)
            return False
        try:
            self._items[index].append(self._run.failed(error, index))
        except Exception as raised:
            self._errors[index] = raised
        return index not in self._errors

    def _find_auth(self) -> Auth:
        self._auth = self._auth or find_auth(self._run)
        return self._auth


def find_auth(run: NodeRun) -> Auth:
    kind = schemas.credential_type(run)
    return Auth.of(run.services.get(Credentials).find(run.node, kind)) if kind else Auth()


NODE = HttpRequest()
