"""Calls to /webhook-waiting/, which resume a Wait or a plug-in's suspension."""

from dataclasses import dataclass
from html import escape

from aiohttp import web

from taskcell_engine.binary import BinaryStore
from taskcell_engine.durable import Accepted, Executor, NotFound, NotWaiting, Pause
from taskcell_engine.errors import NodeError
from taskcell_engine.http import Credentials
from taskcell_engine.items import Item, JsonObject, Outputs
from taskcell_engine.nodes.wait import Wait
from taskcell_engine.replies import Reply
from taskcell_engine.server.calls import Call, Calls, method_meant, wrong_method
from taskcell_engine.server.endpoint import Endpoint
from taskcell_engine.server.refusal import AnsweredEarly, Refusal
from taskcell_engine.server.routes import Segments, segments
from taskcell_engine.waiting import Confirm
from taskcell_engine.workflow import Node

# Whoever holds the URL can resume the execution, so it is to be neither kept nor passed on.
_PRIVATE = {"cache-control": "no-store", "referrer-policy": "no-referrer"}
_PAGE = """<!doctype html>
<meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>Confirm</title>
<body style="font: 1.1rem system-ui; max-width: 32rem; margin: 4rem auto; padding: 0 1rem">
{}
"""
_FORM = '<p>{}</p><form method="post"><button style="font: inherit">{}</button></form>'
# How a plug-in's calls are read and acknowledged.
_PLUG_IN_PARAMETERS = {
    "httpMethod": ["GET", "HEAD", "POST"],
    "options": {"responseData": _PAGE.format("<p>Your answer has been recorded.</p>")},
}


@dataclass
class Resuming:
    executor: Executor
    calls: Calls
    credentials: Credentials

    async def take(self, request: web.BaseRequest) -> Reply:
        """After `/webhook-waiting/` come the token and, if there is one, the suffix."""
        # n8n's resume URLs have a query, so workflows add to them with an ampersand.
        if "&" in request.rel_url.raw_path:
            request = request.clone(rel_url=request.raw_path.replace("&", "?", 1))
        path = segments(request.rel_url.raw_path)
        try:
            pause = await self.executor.find_pause("".join(path[1:2]), "/".join(path[2:]))
            reply = await self.calls.take(self._call(request, path, pause))
        except NotFound:
            raise Refusal(404, "No execution can be resumed at this address") from None
        except NotWaiting:
            raise Refusal(409, "The execution is not waiting for this call") from None
        return reply.over(_PRIVATE)

    def _call(self, request: web.BaseRequest, path: Segments, pause: Pause) -> Call:
        async def start(item: Item, files: BinaryStore, notes: dict[str, JsonObject]) -> Accepted:
            outputs = _outputs(pause, request.method, item)
            return await self.executor.resume(pause, outputs, binaries=files, context=notes)

        endpoint = self._endpoint(pause)
        if method_meant(request) not in (*endpoint.methods, "OPTIONS"):
            raise wrong_method(endpoint.methods)
        address = "/".join(("", *path))
        return Call(request, pause.workflow, endpoint, address, endpoint.methods, start)

    def _endpoint(self, pause: Pause) -> Endpoint:
        if isinstance(pause.type, Wait):
            return Endpoint.of_wait(pause.workflow.nodes[pause.node.name], self.credentials)
        node = Node(name=pause.node.name, type="", parameters=_PLUG_IN_PARAMETERS)
        return Endpoint.of(node, self.credentials)


def _outputs(pause: Pause, method: str, request: Item) -> Outputs:
    try:
        answer = pause.answer("GET" if method == "HEAD" else method, request)
    except NodeError as error:
        raise Refusal(400, error.message) from None
    if isinstance(answer, Confirm):
        form = _FORM.format(escape(answer.question), escape(answer.button))
        raise AnsweredEarly(Reply.of(_PAGE.format(form), 200, {"x-frame-options": "DENY"}))
    return answer
