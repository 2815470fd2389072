"""Large items and outputs travel in parts."""

import json
import random

import grpc
import pytest

from taskcell import InvalidInput
from taskcell.payload import PART_BYTES
from taskcell.v1.broker_pb2 import CallerEvent, Submit
from tests.broker.wire import Wire, task
from tests.services import TenantBroker

LIMIT = 100_000
ECHO = "return [i['json'] for i in _items]"
LARGE = [{"n": n, "text": "é" * 500} for n in range(3 * PART_BYTES // 1000)]


@pytest.fixture(scope="module")
def broker():
    tenants = {"a": "", "tight": f"limits = {{ items_bytes = {LIMIT} }}"}
    with TenantBroker(tenants) as broker:
        yield broker


def send_in_parts(stream, task_id, items, cuts):
    for start, end in zip([0, *cuts], cuts, strict=False):
        stream.send(items_part=items[start:end])
    stream.submit(task_id, ECHO, items=items[cuts[-1] :])


@pytest.mark.parametrize("seed", range(5))
def test_items_may_be_cut_anywhere_and_belong_to_the_next_task_alone(broker, seed):
    rows = LARGE[:30]
    items = json.dumps([{"json": row} for row in rows], ensure_ascii=False).encode()
    cuts = sorted(random.Random(seed).choices(range(len(items) + 1), k=4**seed))
    with Wire(broker, "a") as wire:
        send_in_parts(stream := wire.session(), 1, items, cuts)
        assert json.loads(next(stream.events).finished.result.output) == rows
        stream.submit(2, ECHO)
        assert next(stream.events).finished.result.output == b"[]"


def test_parts_count_towards_the_limit_on_items(broker):
    with Wire(broker, "tight") as wire:
        stream = wire.session()
        send_in_parts(stream, 1, b"[]".rjust(LIMIT + 1), [LIMIT // 2, LIMIT])
        refused = next(stream.events).refused
        assert refused.code == grpc.StatusCode.INVALID_ARGUMENT.value[0]
        assert "items are 100,001 bytes" in refused.message
        send_in_parts(stream, 2, b"[]".rjust(LIMIT), [LIMIT // 2, LIMIT])
        assert next(stream.events).finished.result.output == b"[]"
    with pytest.raises(InvalidInput, match="over the limit of 100,000"):
        broker.client("tight").run(ECHO, LARGE)


@pytest.mark.parametrize("in_parts", [False, True])
def test_output_comes_in_parts_only_if_that_is_asked_for(broker, in_parts):
    submit = Submit(task=task(f"return 'x' * {5 * PART_BYTES}"), output_in_parts=in_parts)
    with Wire(broker, "a") as wire:
        stream, parts = wire.session(), []
        stream.send_together([CallerEvent(submit=submit)])
        while not (event := next(stream.events)).HasField("finished"):
            parts.append(event.output_part)
    assert bool(parts) == in_parts
    assert all(len(part) <= PART_BYTES for part in parts)
    assert json.loads(b"".join([*parts, event.finished.result.output])) == "x" * 5 * PART_BYTES


def test_large_tasks_on_one_stream_keep_their_own_items(broker):
    inputs = [LARGE[start:] for start in (0, 1, -1, 2, -2, 3)]
    results = broker.client("a").map(ECHO, inputs)
    assert [[item["json"] for item in result.items] for result in results] == inputs


def test_a_large_task_is_rerun_whole_when_its_runner_is_lost():
    code = f"import time\nprint('up')\ntime.sleep(0.5)\n{ECHO}"
    with TenantBroker({"a": ""}, "--no-runner") as broker, broker.runner() as first:
        others = []

        def replace_runner(_):
            if not others:
                first.process.kill()
                others.append(broker.runner())

        result = broker.client("a").run(code, LARGE, on_log=replace_runner)
        with others[0]:
            assert result.logs == ["up", "up"]
            assert [item["json"] for item in result.items] == LARGE


def test_a_function_can_make_the_items(broker):
    run = broker.client("a").run
    assert run(ECHO, lambda: b'[{"json":{"n":1}}]', mode="value").value == [{"n": 1}]
    with pytest.raises(InvalidInput, match="must return bytes, not list"):
        run(ECHO, list)
