"""A caller written from the protos alone, which can misbehave in ways that `Client` does not."""

import contextlib
import queue

import grpc

from taskcell.v1 import task_pb2 as pb
from taskcell.v1.broker_pb2 import CallerEvent, GetStatusRequest, RunRequest, SessionRequest, Submit
from taskcell.v1.broker_pb2_grpc import BrokerServiceStub

ENDLESS = "import time\nprint('up')\ntime.sleep(50)"


def task(code, **fields):
    return pb.Task(language=pb.LANGUAGE_PYTHON, code=code, mode=pb.MODE_VALUE, **fields)


def bearer(token):
    return [("authorization", f"Bearer {token}")]


class Wire(contextlib.ExitStack):
    def __init__(self, broker, token):
        super().__init__()
        options = [("grpc.max_receive_message_length", -1), ("grpc.use_local_subchannel_pool", 1)]
        self.channel = self.enter_context(grpc.insecure_channel(broker.address, options))
        self.stub, self.metadata = BrokerServiceStub(self.channel), bearer(token)

    def run(self, task):
        return self.stub.Run(RunRequest(task=task), metadata=self.metadata).result

    def status(self):
        return self.stub.GetStatus(GetStatusRequest(), metadata=self.metadata)

    def session(self):
        stream = Stream(self)
        self.callback(stream.close)
        return stream


class Stream:
    def __init__(self, wire):
        self._requests = queue.SimpleQueue()
        self.call = wire.stub.Session(iter(self._requests.get, None), metadata=wire.metadata)
        self.events = (event for response in self.call for event in response.events)

    def send(self, **event):
        self.send_together([CallerEvent(**event)])

    def send_together(self, events):
        self._requests.put(SessionRequest(events=events))

    def submit(self, task_id, code, **fields):
        self.send(submit=Submit(task_id=task_id, task=task(code, **fields), live_logs=True))

    def start_endless(self, task_id):
        self.submit(task_id, ENDLESS)
        assert next(self.events).logs.task_id == task_id

    def close(self):
        self._requests.put(None)


def status_of(broker, tenant):
    with Wire(broker, tenant) as wire:
        (status,) = wire.status().tenants
        return status
