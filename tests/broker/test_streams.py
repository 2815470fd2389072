"""BrokerService as its proto describes it."""

import grpc
import psutil
import pytest

from taskcell.v1 import task_pb2 as pb
from taskcell.v1.broker_pb2 import CallerEvent, RunRequest, SessionRequest, Submit
from taskcell_broker.broker_service import NAME
from tests.broker.wire import ENDLESS, Wire, status_of, task
from tests.services import TenantBroker, eventually


@pytest.fixture(scope="module")
def broker():
    with TenantBroker({"a": "concurrency = 2", "b": ""}) as broker:
        yield broker


@pytest.fixture
def wire(broker):
    with Wire(broker, "a") as wire:
        yield wire
    eventually(lambda: status_of(broker, "a").running == 0)


def test_run_is_unary_and_its_host_calls_fail(wire):
    assert wire.run(task("print('x')\nreturn 1")).output == b"1"
    result = wire.run(task("print('x')\nhost.f()"))
    assert (result.verdict, result.logs) == (pb.VERDICT_SCRIPT_ERROR, ["x"])
    assert "need a Session" in result.error.message


@pytest.mark.parametrize("bad", [pb.Task(code="return []"), pb.Task(language=1, mode=9)])
def test_a_malformed_task_is_an_rpc_error(wire, bad):
    with pytest.raises(grpc.RpcError) as failure:
        wire.run(bad)
    assert failure.value.code() == grpc.StatusCode.INVALID_ARGUMENT


@pytest.mark.parametrize("method", ["Run", "Session"])
def test_bytes_that_are_no_message_are_an_rpc_error(broker, wire, method):
    with pytest.raises(grpc.RpcError, match=f"not a valid {method}Request") as failure:
        wire.channel.unary_unary(f"/{NAME}/{method}")(b"\xff", metadata=wire.metadata)
    assert failure.value.code() == grpc.StatusCode.INVALID_ARGUMENT
    assert "Traceback" not in broker.log


def test_a_compressed_request_is_not_unpacked(wire):
    request = RunRequest(task=task("return 1", items=b" " * 100_000))
    with pytest.raises(grpc.RpcError) as failure:
        wire.stub.Run(request, metadata=wire.metadata, compression=grpc.Compression.Gzip)
    assert failure.value.code() == grpc.StatusCode.UNIMPLEMENTED


@pytest.mark.parametrize("language", [pb.LANGUAGE_PYTHON, pb.LANGUAGE_JAVASCRIPT])
@pytest.mark.parametrize("fields", [{"items": b"[1"}, {"items": b'[{"n": 1}]'}, {"context": b"["}])
def test_malformed_json_fails_its_task_by_name(wire, language, fields):
    assert (
        wire.run(pb.Task(language=language, code="return []", **fields)).error.type
        == "InvalidInput"
    )


def test_cancel_ends_a_running_and_a_queued_task(wire):
    stream = wire.session()
    stream.start_endless(1)
    stream.start_endless(2)
    stream.submit(3, ENDLESS)
    for task_id in (3, 1, 2):
        stream.send(cancel=pb.Cancel(task_id=task_id))
        finished = next(stream.events).finished
        assert (finished.task_id, finished.result.verdict) == (task_id, pb.VERDICT_CANCELLED)


def test_a_host_call_hands_its_slot_to_a_queued_task(wire):
    stream = wire.session()
    stream.start_endless(1)
    submits = [Submit(task_id=n, task=task(code)) for n, code in ((2, "host.f()"), (3, "return 3"))]
    stream.send_together(CallerEvent(submit=submit) for submit in submits)
    assert next(stream.events).host_call.task_id == 2
    assert next(stream.events).finished.result.output == b"3"


def test_a_task_cancelled_as_it_is_handed_to_a_runner_ends_so(wire):
    stream = wire.session()
    spin = task("while True: pass")
    submits = [CallerEvent(submit=Submit(task_id=n, task=spin)) for n in range(16)]
    stream.send_together([*submits, *(CallerEvent(cancel={"task_id": n}) for n in range(16))])
    assert {next(stream.events).finished.result.verdict for _ in submits} == {pb.VERDICT_CANCELLED}


def test_a_caller_that_goes_away_frees_its_slots(broker, wire):
    stream = wire.session()
    stream.start_endless(1)
    unary = wire.stub.Run.future(RunRequest(task=task(ENDLESS)), metadata=wire.metadata)
    eventually(lambda: status_of(broker, "a").running == 2)
    stream.call.cancel()
    unary.cancel()
    eventually(lambda: status_of(broker, "a").running == 0, seconds=10)


def test_a_task_number_means_nothing_on_another_stream(broker, wire):
    stream = wire.session()
    stream.submit(1, "return host.f()")
    call = next(stream.events).host_call
    with Wire(broker, "b") as stranger:
        other = stranger.session()
        for task_id in range(200):
            other.send(host_reply=pb.HostReply(task_id=task_id, call_id=call.call_id, value=b"0"))
            other.send(cancel=pb.Cancel(task_id=task_id))
        other.close()
        assert list(other.events) == []
    assert status_of(broker, "a").waiting == 1
    stream.send(host_reply=pb.HostReply(task_id=1, call_id=call.call_id, value=b"7"))
    assert next(stream.events).finished.result.output == b"7"


def test_after_a_half_close_tasks_finish_and_their_host_calls_fail(wire):
    stream = wire.session()
    stream.submit(1, "return 1")
    stream.submit(2, "return host.f()")
    stream.close()
    ends = {e.finished.task_id: e.finished.result for e in stream.events if e.HasField("finished")}
    assert ends[1].output == b"1"
    assert "closed its side" in ends[2].error.message


def test_a_refusal_leaves_the_stream_open_but_a_repeated_number_ends_it(wire):
    stream = wire.session()
    stream.submit(1, "", limits=pb.Limits(wall_seconds=-1))
    assert next(stream.events).refused.code == grpc.StatusCode.INVALID_ARGUMENT.value[0]
    stream.start_endless(1)
    stream.submit(1, "return 1")
    with pytest.raises(grpc.RpcError, match="number is taken"):
        next(stream.events)


def test_a_stream_that_ends_during_a_write_gets_its_status_and_logs_no_fault(broker, wire):
    refused, endless = (CallerEvent(submit=Submit(task=t)) for t in (pb.Task(), task(ENDLESS)))
    for count in range(0, 70, 5):
        events = [*[refused] * count, endless, endless]
        call = wire.stub.Session(iter([SessionRequest(events=events)]), 30, wire.metadata)
        with pytest.raises(grpc.RpcError, match="number is taken"):
            list(call)
        abandoned = wire.session()
        abandoned.send_together([refused] * 500)
        next(abandoned.events)
        abandoned.call.cancel()
    assert "Traceback" not in broker.log


def test_a_slow_reader_stalls_only_itself_and_loses_nothing(broker, wire):
    before, count = status_of(broker, "a").finished, 60
    stream = wire.session()
    for task_id in range(count):
        stream.submit(task_id, "return 'x' * (2 << 20)")
    eventually(
        lambda: (s := status_of(broker, "a")).finished > before and s.queued and not s.running
    )
    for tenant in "ab":
        assert broker.client(tenant).run("return []").ok
    assert status_of(broker, "a").finished - before < count / 2
    stream.close()
    assert sorted(event.finished.task_id for event in stream.events) == list(range(count))


def test_calls_and_streams_keep_no_copy_of_a_large_message():
    def grown_by_less_than(copies):
        return process.memory_info().rss - before < copies * size

    size, env = 8 << 20, {"MALLOC_MMAP_THRESHOLD_": "65536"}  # so that freeing shows
    large = task("return _items", items=b'[{"json": {"s": "%b"}}]' % (b"x" * size))
    with TenantBroker({"a": "concurrency = 1"}, env=env) as broker, Wire(broker, "a") as wire:
        process = psutil.Process(broker.process.pid)
        assert wire.run(large).verdict == pb.VERDICT_OK
        before = process.memory_info().rss
        for _ in range(6):
            stream = wire.session()
            stream.send(submit=Submit(task=large))
            assert len(next(stream.events).finished.result.output) > size
            with pytest.raises(grpc.RpcError, match="over the limit"):
                wire.run(task("", items=large.items, limits=pb.Limits(items_bytes=1)))
        eventually(lambda: grown_by_less_than(5))
        stream.start_endless(1)
        request = RunRequest(task=large)
        calls = [wire.stub.Run.future(request, metadata=wire.metadata) for _ in range(6)]
        eventually(lambda: status_of(broker, "a").queued == len(calls))
        eventually(lambda: grown_by_less_than(2 * len(calls)))
        for call in calls:
            call.cancel()
        eventually(lambda: grown_by_less_than(5))
