"""Plays n8n's task broker, on a thread of its own, and starts runners against it."""

import asyncio
import itertools
import secrets
import threading
from concurrent.futures import Future
from dataclasses import dataclass, field

from aiohttp import web

from tests.services import Service, eventually

TOKEN = "secret-of-the-runners"
ALL, EACH = "runOnceForAllItems", "runOnceForEachItem"


def items(*jsons):
    return [{"json": json, "pairedItem": {"item": index}} for index, json in enumerate(jsons)]


def start_runner(port, *arguments, ready="connected", **env):
    defaults = {
        "N8N_RUNNERS_TASK_BROKER_URI": f"http://127.0.0.1:{port}",
        "N8N_RUNNERS_AUTH_TOKEN": TOKEN,
    }
    return Service("n8n-runner", *arguments, ready=ready, env=defaults | env)


@dataclass
class Task:
    """`chain` holds the output of each node before `Code`, in order. The last is the input."""

    code: str
    language: str = "javascript"
    mode: str = ALL
    chain: dict = field(default_factory=lambda: {"Start": items({})})
    settings: dict = field(default_factory=dict)
    workflow: dict = field(default_factory=dict)
    execution_id: str = field(default_factory=lambda: secrets.token_hex(4))
    execution_mode: str = "webhook"
    custom_data: dict | None = None
    env: dict | None = None
    helpers: dict = field(default_factory=dict)
    # In place of parts of each answer to a data request.
    overrides: dict = field(default_factory=dict)

    def __post_init__(self):
        self.requests, self.calls = [], []
        self.acceptance, self.ending = Future(), Future()
        self.workflow = {"id": "w1", "name": "Orders", "active": True, **self.workflow}
        self.input = list(self.chain.values())[-1]

    @property
    def done(self):
        ending = self.ending.result(30)
        assert ending["type"] == "runner:taskdone", ending
        return ending["data"]

    @property
    def result(self):
        return self.done["result"]

    @property
    def json(self):
        """The data of each item, as n8n would take it from the result."""
        entries = self.result if isinstance(self.result, list) else [self.result]
        return [entry.get("json", entry) for entry in entries]

    @property
    def error(self):
        ending = self.ending.result(30)
        assert ending["type"] == "runner:taskerror", ending
        return ending["error"]

    @property
    def logs(self):
        return [params[0] for name, params in self.calls if name == "logNodeOutput"]

    def all_settings(self):
        settings = {"code": self.code, "nodeMode": self.mode, "continueOnFail": False}
        if self.language == "python":
            settings |= {"items": self.input, "workflowId": self.workflow["id"]}
        return settings | self.settings

    def data(self, params):
        self.requests.append(params)
        names = [*self.chain, "Code"]
        nodes = [{"name": name, "type": "n8n-nodes-base.code", "typeVersion": 2} for name in names]
        ways = {a: {"main": [[{"node": b, "index": 0}]]} for a, b in itertools.pairwise(names)}
        sources = [[], *([{"previousNode": name}] for name in self.chain)]
        runs = {
            name: [{"executionIndex": index, "source": sources[index], "data": {"main": [output]}}]
            for index, (name, output) in enumerate(self.chain.items())
            if name in params["dataOfNodes"]
        }
        chunk = params["input"].get("chunk", {"startIndex": 0, "count": len(self.input)})
        given = self.input[chunk["startIndex"] :][: chunk["count"]]
        return {
            "workflow": {"nodes": nodes, "connections": ways, **self.workflow},
            "inputData": {"main": [given]} if params["input"]["include"] else {},
            "node": nodes[-1],
            "mode": self.execution_mode,
            "runIndex": 0,
            "connectionInputSource": {"main": sources[-1]},
            "runExecutionData": {
                "resultData": {"runData": runs, "metadata": self.custom_data},
                "resumeToken": "abc",
            },
            "additionalData": {
                "executionId": self.execution_id,
                "evaluationRunId": "9",
                "variables": {"region": "eu"},
                "webhookWaitingBaseUrl": "http://n8n.test/webhook-waiting",
            },
            "envProviderState": {
                "env": (params["env"] and self.env) or {},
                "isEnvAccessBlocked": self.env is None,
            },
        } | self.overrides


class Double:
    def __init__(self):
        self.port, self.offers, self.grants, self.info = 0, [], [], None
        self._unspent, self._tasks, self._socket = set(), {}, None
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self.start()

    def start(self):
        self._wait(self._listen())

    def stop(self):
        self._wait(self._shut())

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def grant(self):
        self.grants.append(secrets.token_hex(16))
        self._unspent.add(self.grants[-1])
        return self.grants[-1]

    def open_offers(self, language):
        return [offer for offer in self.offers if offer["taskType"] == language]

    def take_offer(self, task, offer=None):
        """Returns the runner's answer."""
        if not offer:
            offer = eventually(lambda: self.open_offers(task.language))[0]
            self.offers.remove(offer)
        task.id = secrets.token_hex(4)
        self._tasks[task.id] = task
        self.send("taskofferaccept", taskId=task.id, offerId=offer["offerId"])
        return task.acceptance.result(30)

    def run(self, code, language="javascript", **options):
        """Starts a task. Reading its result or error waits for it."""
        task = Task(code, language, **options)
        assert self.take_offer(task) == "runner:taskaccepted"
        self.send("tasksettings", taskId=task.id, settings=task.all_settings())
        return task

    def send(self, kind, **fields):
        self._wait(self._send(kind, **fields))

    def answer(self, task, data):
        """Answers the task's latest call, which a `None` in its `helpers` left open."""
        self._wait(self._reply(task, "success", data))

    def send_text(self, text):
        self._wait(self._socket.send_str(text))

    def _wait(self, work):
        return asyncio.run_coroutine_threadsafe(work, self._loop).result(30)

    async def _send(self, kind, **fields):
        await self._socket.send_json({"type": f"broker:{kind}", **fields})

    async def _listen(self):
        app = web.Application()
        app.add_routes([web.post("/runners/auth", self._auth), web.get("/runners/_ws", self._talk)])
        self._server = web.AppRunner(app)
        await self._server.setup()
        await web.TCPSite(self._server, "127.0.0.1", self.port).start()
        self.port = self._server.addresses[0][1]

    async def _shut(self):
        for site in self._server.sites:
            await site.stop()
        if self._socket is not None:
            await self._socket.close(code=1001)
        await self._server.cleanup()
        self.offers.clear()

    async def _auth(self, request):
        if await request.json() != {"token": TOKEN}:
            raise web.HTTPForbidden
        return web.json_response({"data": {"token": self.grant()}})

    async def _talk(self, request):
        grant = request.headers["Authorization"].removeprefix("Bearer ")
        if grant not in self._unspent or not request.query["id"]:
            raise web.HTTPForbidden
        self._unspent.remove(grant)
        socket = self._socket = web.WebSocketResponse(max_msg_size=0)
        await socket.prepare(request)
        await self._send("inforequest")
        async for frame in socket:
            assert frame.type is web.WSMsgType.TEXT
            await self._hear(frame.json())
        self.offers.clear()
        return socket

    async def _hear(self, message):
        task = self._tasks.get(message.get("taskId"))
        match message["type"].removeprefix("runner:"):
            case "info":
                self.info = message
                await self._send("runnerregistered")
            case "taskoffer":
                self.offers.append(message)
            case "taskaccepted" | "taskrejected":
                task.acceptance.set_result(message["type"])
            case "taskdone" | "taskerror":
                task.ending.set_result(message)
            case "taskdatarequest":
                data, request_id = task.data(message["requestParams"]), message["requestId"]
                await self._send(
                    "taskdataresponse", taskId=task.id, requestId=request_id, data=data
                )
            case "rpc":
                task.call_id = message["callId"]
                task.calls.append((message["name"], message["params"]))
                if reply := task.helpers.get(message["name"], ("success", None)):
                    await self._reply(task, *reply)

    async def _reply(self, task, status, data):
        await self._send(
            "rpcresponse", taskId=task.id, callId=task.call_id, status=status, data=data
        )
