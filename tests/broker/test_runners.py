"""Runners on other hosts, and draining."""

import signal
import sys

import grpc
import pytest

from taskcell import BrokerUnavailable, Client
from taskcell.v1 import task_pb2 as pb
from tests.broker.wire import Wire, status_of
from tests.services import BrokerProcess, Service, TenantBroker, eventually, is_alive

NAP = "import time\nprint('up')\ntime.sleep(1)\nreturn 'rested'"


@pytest.fixture
def broker():
    with TenantBroker({"a": ""}, "--no-runner") as broker:
        yield broker


@pytest.fixture
def stream(broker):
    with Wire(broker, "a") as wire:
        yield wire.session()


def test_a_remote_runner_serves_both_languages_with_logs_and_host_calls(broker):
    client = broker.client("a", functions={"f": lambda: 7})
    with broker.runner():
        python = client.run("print(1)\nreturn host.f()", mode="value")
        javascript = client.run(
            "console.log(1); return host.f()", language="javascript", mode="value"
        )
    assert (python.value, python.logs) == (javascript.value, javascript.logs) == (7, ["1"])


@pytest.mark.parametrize("token", ["a", "operator", "stranger"])
def test_only_a_runner_token_registers_a_runner(broker, token):
    with broker.runner(token=token, ready=None) as runner:
        assert runner.process.wait(60) == 2
        assert "token" in runner.log
    assert broker.events("runner joined") == []


def test_a_lost_runners_tasks_are_rerun_unless_they_called_the_host(broker, stream):
    with broker.runner() as first:
        stream.submit(1, "host.f()")
        assert next(stream.events).HasField("host_call")
        stream.submit(2, NAP)
        assert next(stream.events).logs.lines == ["up"]
        family = first.descendants()
    lost = next(stream.events).finished
    assert (lost.task_id, lost.result.verdict) == (1, pb.VERDICT_RUNNER_LOST)
    assert "host call" in lost.result.error.message
    eventually(lambda: not any(map(is_alive, family)))
    with broker.runner():
        stream.close()
        (rerun,) = [event.finished for event in stream.events if event.HasField("finished")]
    assert (rerun.task_id, rerun.result.output) == (2, b'"rested"')


def test_reruns_are_bounded(broker, stream):
    stream.submit(1, "import time\nprint('up')\ntime.sleep(50)")
    for _ in range(3):
        with broker.runner():
            assert next(stream.events).logs.lines == ["up"]
    assert "each of the 3 times" in next(stream.events).finished.result.error.message


def test_a_silent_runner_is_given_up_and_comes_back_without_a_second_answer():
    def command_with(setting):
        program = f"import taskcell.transport as t; t.{setting}; import taskcell_cli.__main__"
        return [sys.executable, "-c", program]

    impatient = command_with("SILENCE_SECONDS = 2")
    with (
        TenantBroker({"a": ""}, "--no-runner", command=impatient) as broker,
        broker.runner(command=command_with("_HEARTBEAT_SECONDS = 0.1")) as runner,
        Wire(broker, "a") as wire,
    ):
        stream = wire.session()
        stream.submit(1, NAP)
        assert next(stream.events).logs.lines == ["up"]
        runner.process.send_signal(signal.SIGSTOP)
        broker.wait_for("runner left")
        runner.process.send_signal(signal.SIGCONT)
        stream.close()
        assert [e.finished.result.output for e in stream.events if e.HasField("finished")] == [
            b'"rested"'
        ]


def test_a_runner_finds_the_local_token_and_outlasts_a_restart():
    with BrokerProcess("--no-runner") as first:
        runner = Service("runner", "--broker", first.address, ready="connected")
    with (
        runner,
        BrokerProcess("--no-runner", listen=first.address),
        Client(first.address) as client,
    ):
        assert client.run("return []").ok


def test_sigterm_drains_a_runner(broker, stream):
    with broker.runner() as runner:
        stream.submit(1, NAP)
        assert next(stream.events).logs.lines == ["up"]
        family = runner.descendants()
        runner.process.terminate()
        assert next(stream.events).finished.result.output == b'"rested"'
        assert runner.process.wait(30) == 0
        assert not any(map(is_alive, family))


def test_a_runner_that_cannot_drain_in_time_hands_its_tasks_back(broker, stream):
    with broker.runner("--drain-seconds", 0.1) as runner:
        stream.start_endless(1)
        runner.process.terminate()
        assert runner.process.wait(30) == 0
    eventually(lambda: status_of(broker, "a").queued == 1)


def test_sigterm_drains_a_broker():
    with TenantBroker({"a": ""}) as broker, Wire(broker, "a") as wire:
        stream = wire.session()
        stream.submit(1, "return host.f()")
        call = next(stream.events).host_call
        broker.process.terminate()
        eventually(lambda: wire.status().draining)
        stream.submit(2, "return 2")
        assert next(stream.events).refused.code == grpc.StatusCode.UNAVAILABLE.value[0]
        stream.submit(3, "return 3", nested=True)
        assert next(stream.events).finished.result.output == b"3"
        stream.send(host_reply=pb.HostReply(task_id=1, call_id=call.call_id, value=b"1"))
        assert [event.finished.result.output for event in stream.events] == [b"1"]
        assert broker.process.wait(30) == 0


def test_a_client_that_a_draining_broker_keeps_refusing_finds_it_unavailable():
    with TenantBroker({"a": ""}) as broker, Wire(broker, "a") as wire:
        wire.session().start_endless(1)
        broker.process.terminate()
        eventually(lambda: wire.status().draining)
        with pytest.raises(BrokerUnavailable, match="shutting down"):
            broker.client("a", retry_seconds=0).run("return []")


def test_a_second_signal_ends_a_broker_with_every_task_answered():
    with TenantBroker({"a": "concurrency = 1"}) as broker, Wire(broker, "a") as wire:
        stream = wire.session()
        stream.start_endless(1)
        stream.submit(2, "return 2")
        eventually(lambda: status_of(broker, "a").queued)
        family = broker.descendants()
        broker.process.terminate()
        broker.wait_for("draining")
        broker.process.terminate()
        verdicts = {e.finished.task_id: e.finished.result.verdict for e in stream.events}
        assert verdicts == {1: pb.VERDICT_RUNNER_LOST, 2: pb.VERDICT_NOT_STARTED}
        assert broker.process.wait(30) == 0
        assert not any(map(is_alive, family))
