"""Joins a runner to a broker in the same process. They say what they would over the network."""

from functools import partial

from taskcell.payload import Payload
from taskcell.v1.runner_pb2 import RunnerEvent
from taskcell_broker.broker import Broker
from taskcell_runner.runner import Runner


def embed(runner: Runner, broker: Broker) -> None:
    def report(event: RunnerEvent, output: Payload = ()) -> None:
        broker.hear(worker, event, output)

    worker = broker.attach(runner.hello, partial(runner.obey, report), is_embedded=True)
    broker.why_no_runner = runner.why_no_javascript
