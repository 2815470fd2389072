"""Joins a runner to a broker in the same process. They say what they would over the network."""

from taskcell.v1.runner_pb2 import RunnerEvent
from taskcell_broker.broker import Broker
from taskcell_runner.runner import Runner


def embed(runner: Runner, broker: Broker) -> None:
    def report(event: RunnerEvent) -> None:
        broker.hear(worker, event)

    worker = broker.attach(runner.hello, lambda order: runner.obey(order, report))
    broker.why_no_runner = runner.why_no_javascript
