"""Answers every HTTP request: admits it, finds who it is for, and turns errors into statuses."""

import asyncio
import logging
import time
from dataclasses import dataclass, field

from aiohttp import web

from taskcell import InvalidInput
from taskcell.functions import answering_host_call
from taskcell_engine.binary import BinaryStore
from taskcell_engine.durable import Accepted, Executor
from taskcell_engine.errors import EngineFault, NodeError, WorkflowError
from taskcell_engine.items import Item, JsonObject
from taskcell_engine.replies import OWED, Reply
from taskcell_engine.server.calls import Call, Calls, method_meant, wrong_method
from taskcell_engine.server.metrics import Metrics
from taskcell_engine.server.own_requests import WatchedNetwork
from taskcell_engine.server.refusal import Refusal, try_later
from taskcell_engine.server.resuming import Resuming
from taskcell_engine.server.routes import WAITING, WEBHOOK, Segments, segments
from taskcell_engine.server.site import Site
from taskcell_engine.store import Store, StoreUnavailable

log = logging.getLogger("taskcell.serve")

# Without `allow-same-origin`, a workflow's page cannot read what belongs to this address.
_SANDBOX = (
    "sandbox allow-downloads allow-forms allow-modals allow-orientation-lock allow-pointer-lock "
    "allow-popups allow-popups-to-escape-sandbox allow-presentation allow-scripts "
    "allow-top-navigation-by-user-activation allow-top-navigation-to-custom-protocols"
)
_OWN_HEADERS = {"content-security-policy": _SANDBOX, "server": "taskcell"}
_DRAIN_STEP_SECONDS = 0.05
_HEALTHY = Reply.of({"status": "ok"})


@dataclass
class Front:
    site: Site
    store: Store
    executor: Executor
    calls: Calls
    resuming: Resuming
    network: WatchedNetwork
    metrics: Metrics
    concurrency: int
    is_draining: bool = False
    _open_calls: int = field(default=0, init=False)

    async def handle(self, request: web.BaseRequest) -> web.Response:
        path, began = segments(request.rel_url.raw_path), time.perf_counter()
        reply = await self._reply(request, path)
        if path[:1] in ((WEBHOOK,), (WAITING,)):
            self.metrics.request_answered(reply.status, time.perf_counter() - began)
        headers = reply.headers | _OWN_HEADERS
        return web.Response(status=reply.status, headers=headers, body=reply.body)

    async def drain(self) -> None:
        """Refuse new calls, and return once none is open and no execution runs."""
        self.is_draining = True
        while True:
            await self.executor.drain(_DRAIN_STEP_SECONDS)
            if not (self._open_calls or self.executor.running):
                return
            await asyncio.sleep(_DRAIN_STEP_SECONDS)

    async def _reply(self, request: web.BaseRequest, path: Segments) -> Reply:
        try:
            if path[1:] and path[0] in (WEBHOOK, WAITING):
                return await self._admit(request, path)
            return await self._own_page(path)
        except Refusal as refusal:
            return refusal.reply
        except (StoreUnavailable, EngineFault) as error:
            log.error("request refused", extra={"reason": str(error)})
            return try_later("The server cannot take this now. Its log says why").reply
        except InvalidInput as error:
            return Refusal(400, str(error)).reply
        except (NodeError, WorkflowError) as error:
            # The rest of a path that resumes an execution is a secret.
            place = "/".join(path if path[0] == WEBHOOK else path[:1])
            log.error("webhook is misconfigured", extra={"path": place, "reason": str(error)})
            return Refusal(500, "The webhook is misconfigured. The server's log says how").reply

    async def _admit(self, request: web.BaseRequest, path: Segments) -> Reply:
        """Nothing queues here, so an execution that calls its own server cannot wait on itself."""
        if self.is_draining and not self.network.is_awaited(path):
            raise try_later("The server is shutting down")
        if max(self._open_calls, self.executor.running) >= self.concurrency:
            raise try_later("The server is running as many executions as it may")
        answering_host_call.set(self.network.holds_a_cell(path))
        self._open_calls += 1
        try:
            if path[0] == WAITING:
                return await self.resuming.take(request)
            return await self.calls.take(self._webhook_call(request, path[1:]))
        finally:
            self._open_calls -= 1

    def _webhook_call(self, request: web.BaseRequest, path: Segments) -> Call:
        if not (routes := self.site.routes.at(path)):
            raise Refusal(404, "No workflow has a webhook at this address")
        methods = list(dict.fromkeys(m for route in routes for m in route.endpoint.methods))
        meant = method_meant(request)
        route = next((r for r in routes if meant in (*r.endpoint.methods, "OPTIONS")), None)
        if route is None:
            raise wrong_method(methods)
        plan, parameters = route.plan, route.parameters(path)

        async def start(item: Item, files: BinaryStore, notes: dict[str, JsonObject]) -> Accepted:
            # A caller that is owed nothing but the save would only be kept waiting by more work.
            return await self.executor.accept(
                plan, [item], "webhook", binaries=files, context=notes, head_start=OWED in notes
            )

        return Call(
            request, plan.workflow, route.endpoint, route.address, methods, start, parameters
        )

    async def _own_page(self, path: Segments) -> Reply:
        match path:
            case ("healthz",):
                return _HEALTHY
            case ("healthz", "readiness"):
                if self.is_draining:
                    raise try_later("The server is shutting down")
                await self.store.counts()
                return _HEALTHY
            case ("metrics",):
                files = {"live": len(self.site.live), "refused": len(self.site.problems)}
                return self.metrics.page(await self.store.counts(), files)
        raise Refusal(404, f"There is nothing here. Webhooks are under /{WEBHOOK}/")
