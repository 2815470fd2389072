"""What a stream may make the broker hold, with the test as its reader and its runner."""

import asyncio
import weakref

import pytest

from taskcell.transport import MAX_PAYLOAD_BYTES
from taskcell.v1 import task_pb2 as pb
from taskcell.v1.broker_pb2 import CallerEvent, SessionRequest, Submit
from taskcell.v1.runner_pb2 import Hello, RunnerEvent
from taskcell_broker.broker import Broker
from taskcell_broker.callers import SessionCaller
from taskcell_broker.config import Config, Principal
from tests.broker.wire import task

pytestmark = pytest.mark.anyio

CONGESTING = bytes(5 << 20)


class Scene:
    """One slot, and a stream that nobody reads."""

    def __init__(self):
        self.broker, self.orders = Broker(Config.parse("[tenants.a]")), []
        hello = Hello(languages=[pb.LANGUAGE_PYTHON], slots=1, memory_mib=4096)
        self.worker = self.broker.attach(hello, lambda order, *_: self.orders.append(order))
        self.session = SessionCaller(self.broker, Principal("a"), self.broker.accounts["a"])

    async def send(self, **event):
        await self.session.handle(SessionRequest(events=[CallerEvent(**event)]))

    async def submit(self, task_id):
        await self.send(submit=Submit(task_id=task_id, task=task("")))

    def call_host(self, arguments):
        call = pb.HostCall(task_id=self.orders[0].assign.task_id, call_id=7, arguments=arguments)
        self.broker.hear(self.worker, RunnerEvent(host_call=call))


async def test_a_reply_waits_until_its_call_has_been_read():
    scene = Scene()
    await scene.submit(1)
    scene.call_host(CONGESTING)
    replying = asyncio.create_task(scene.send(host_reply=pb.HostReply(task_id=1, call_id=7)))
    await asyncio.sleep(0)
    assert len(scene.orders) == 1
    reading = asyncio.create_task(scene.session.write_all(lambda _: asyncio.sleep(0)))
    await replying
    reading.cancel()
    assert scene.orders[1].host_reply.call_id == 7


async def test_a_held_task_that_ends_is_let_go():
    scene, ended = Scene(), []
    scene.broker.observers.append(lambda job, _: ended.append(weakref.ref(job)))
    await scene.submit(1)
    await scene.submit(2)
    scene.call_host(CONGESTING)
    await scene.send(cancel=pb.Cancel(task_id=2))
    assert [job() for job in ended] == [None]


async def test_a_reply_too_large_for_the_runners_stream_becomes_an_error():
    scene = Scene()
    await scene.submit(1)
    scene.call_host(b"[]")
    request = SessionRequest()
    reply = request.events.add().host_reply
    reply.task_id, reply.call_id, reply.value = 1, 7, bytes(MAX_PAYLOAD_BYTES)
    await scene.session.handle(request)
    passed_on = scene.orders[1].host_reply
    assert (passed_on.call_id, passed_on.error.type) == (7, "RangeError")
