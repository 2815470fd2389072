"""Takes a call to an endpoint: makes its item, has an execution started with it, and replies."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from aiohttp import web

from taskcell_engine.binary import BinaryStore
from taskcell_engine.durable import Accepted
from taskcell_engine.errors import ExpressionError
from taskcell_engine.expressions import Parameters, evaluate, js
from taskcell_engine.items import Item, JsonObject
from taskcell_engine.replies import OWED, REQUEST, Replies, Reply, headers_of, status_of
from taskcell_engine.server import bodies, fields
from taskcell_engine.server.access import Networks
from taskcell_engine.server.answers import final_reply
from taskcell_engine.server.endpoint import Endpoint
from taskcell_engine.server.intake import Intake
from taskcell_engine.server.refusal import AnsweredEarly, Refusal
from taskcell_engine.server.routes import segments
from taskcell_engine.services import Services
from taskcell_engine.state import Execution
from taskcell_engine.surroundings import Scene, Surroundings
from taskcell_engine.workflow import Workflow

log = logging.getLogger("taskcell.serve")

# Given the request's item, its files and notes for `context_data`, it returns once all are saved.
Start = Callable[[Item, BinaryStore, dict[str, JsonObject]], Awaitable[Accepted]]

_STARTED = {"message": "Workflow was started"}
_IGNORED = Reply.saying("The call was received, and starts nothing")


@dataclass
class Call:
    request: web.BaseRequest
    workflow: Workflow
    endpoint: Endpoint
    # The item's `webhookUrl`, without the public URL before it.
    address: str
    # All that are taken at this address.
    methods: list[str]
    start: Start
    path_parameters: dict[str, str] = field(default_factory=dict)


@dataclass
class Calls:
    services: Services
    intake: Intake
    proxies: Networks

    async def take(self, call: Call) -> Reply:
        """Raises `NodeError` if the node's response options make no sense."""
        request, endpoint = call.request, call.endpoint
        try:
            reply = Reply(204, {}, b"") if request.method == "OPTIONS" else await self._take(call)
        except AnsweredEarly as early:
            reply = early.reply
        return reply.over(endpoint.access.cors_headers(request, call.methods))

    async def _take(self, call: Call) -> Reply:
        endpoint = call.endpoint
        endpoint.access.check(call.request, self.proxies)
        scene = Scene(call.workflow, Execution(id="", mode="webhook"), self.services)
        view = Surroundings(scene, endpoint.node, (), None, 0, lambda _: None)
        async with self.intake.body(call.request) as content:
            item = self._item(call, await bodies.parse(call.request, content, view), scene.binaries)
            view.items = [item]
            settings = endpoint.constant or await evaluate(endpoint.per_request, [item], view)
            if not _is_wanted(call, settings):
                return _IGNORED
            headers = headers_of(settings.get("headers", 0), lambda reason: _warn(call, reason))
            reply = await self._start(call, item, scene.binaries, settings, headers)
        return reply.over(headers)

    def _item(self, call: Call, body: bodies.Body, binaries: BinaryStore) -> Item:
        request, secret = call.request, call.endpoint.access.secret
        json = {
            "headers": fields.headers(request.raw_headers, secret.header if secret else None),
            "params": call.path_parameters,
            "query": fields.query(request.rel_url.raw_query_string),
            "body": body.value,
            "webhookUrl": self.services.public_url + call.address,
            "executionMode": "production",
        }
        if body.value is js.UNDEFINED:
            del json["body"]
        return Item(json, body.store_files(binaries) or None)

    async def _start(
        self, call: Call, item: Item, files: BinaryStore, settings: Parameters, headers: JsonObject
    ) -> Reply:
        path = segments(call.request.rel_url.raw_path)
        notes: dict[str, JsonObject] = {REQUEST: {"method": call.request.method, "path": [*path]}}
        if call.endpoint.mode == "onReceived":
            text = settings.get("text", 0)
            body = _STARTED if text == "" else text
            reply = Reply.of(body, status_of(settings.get("status", 0)), headers)
            await call.start(item, files, notes)
            return reply
        replies = self.services.get(Replies)
        with replies.expecting() as (call_id, replied):
            notes[OWED] = {"call": call_id, **_owed(call.endpoint.mode, settings, headers)}
            accepted = await call.start(item, files, notes)
            return await _first_reply(replies, replied, accepted, notes[OWED])


def method_meant(request: web.BaseRequest) -> str:
    """A browser asks with OPTIONS whether it may use another."""
    if request.method == "OPTIONS":
        return request.headers.get("access-control-request-method", "OPTIONS")
    return request.method


def wrong_method(methods: list[str]) -> Refusal:
    return Refusal(404, f"This address takes only {' or '.join(methods)} requests")


def _is_wanted(call: Call, settings: Parameters) -> bool:
    """As in n8n, a condition that cannot be evaluated lets the call through."""
    try:
        return js.truthy(settings.get("onlyRunIf", 0, True)) or bool(settings.warnings)
    except ExpressionError as error:
        _warn(call, error.message)
        return True


def _owed(mode: str, settings: Parameters, headers: JsonObject) -> JsonObject:
    owed: JsonObject = {"mode": mode}
    if mode == "lastNode":
        for name in ("data", "file", "property", "contentType"):
            owed[name] = js.to_string(settings.get(name, 0))
        owed["contentType"] = owed["contentType"] or headers.get("content-type")
        owed["status"] = status_of(settings.get("status", 0))
    return owed


async def _first_reply(
    replies: Replies, replied: asyncio.Future[Reply], accepted: Accepted, owed: JsonObject
) -> Reply:
    if replied.done():
        return replied.result()
    stopped = asyncio.ensure_future(accepted.stopped())
    try:
        await asyncio.wait((replied, stopped), return_when=asyncio.FIRST_COMPLETED)
    finally:
        stopped.cancel()
    if not replied.done():
        await replies.catch_up(owed["call"])
    return replied.result() if replied.done() else final_reply(stopped.result(), owed)


def _warn(call: Call, reason: str) -> None:
    facts = {"workflow": call.workflow.id, "node": call.endpoint.node.name, "reason": reason}
    log.warning("webhook warning", extra=facts)
