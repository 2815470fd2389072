import asyncio
import gc
import itertools
import os
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from taskcell import (
    AsyncClient,
    BrokerUnavailable,
    Client,
    HostError,
    InvalidInput,
    Limits,
    TaskError,
    Verdict,
)
from tests.services import BrokerProcess, eventually

DOUBLE = "return [{'n': i['json']['n'] * 2} for i in _items]"
NAP = "import time\ntime.sleep(_items[0]['json']['ms'] / 1000)\nreturn _items"


def test_run_gives_items_logs_and_usage(client):
    result = client.run("print('hello')\n" + DOUBLE, [{"n": 1}], language="python")
    assert result.items == [{"json": {"n": 2}, "pairedItem": {"item": 0}}]
    assert (result.ok, result.verdict, result.logs) == (True, Verdict.OK, ["hello"])
    assert result.usage.cpu_seconds > 0
    assert result.usage.wall_seconds == result.timings.running > 0


def test_a_failure_is_a_result_whose_items_raise(client):
    code = "print('before')\nreturn {'n': 1 // _item['json']['n']}"
    result = client.run(code, [{"n": 1}, {"n": 0}], mode="each_item")
    assert (result.verdict, result.logs) == (Verdict.SCRIPT_ERROR, ["before", "before"])
    with pytest.raises(TaskError, match=r"^ZeroDivisionError: .* \[line 2, item 1\]$"):
        _ = result.items


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"language": "ruby"}, "language must be one of"),
        ({"mode": "each"}, "mode must be one of"),
        ({"items": [1]}, "item 0 is a number"),
        ({"items": [{"a": object()}]}, "items cannot be sent as JSON"),
        ({"limits": Limits(wall_seconds=0)}, "above zero"),
        ({"limits": Limits(wall_seconds=float("inf"))}, "positive number"),
        ({"limits": Limits(memory_mib=1.5)}, "not a possible value"),
        ({"limits": Limits(wall_seconds="1")}, "'1' is not a possible value"),
        ({"limits": Limits(memory_mib=513)}, "at most 512"),
        ({"isolation_key": "k" * 257}, "isolation key"),
    ],
)
def test_bad_arguments_name_their_cause(client, arguments, words):
    with pytest.raises(InvalidInput, match=words):
        client.run("return []", **arguments)


def test_a_misspelt_option_is_not_ignored(client):
    with pytest.raises(TypeError, match="limit"):
        client.run("return []", limit=Limits())


def test_messages_may_be_larger_than_grpcs_default(client):
    items = [{"s": "x" * (6 << 20)}]
    assert client.run("return _items", items).items[0]["json"] == items[0]


def test_map_keeps_order_and_failures_in_place(client):
    inputs = [{"ms": 80}, {"ms": "bad"}, {"ms": 0}]
    first, second, third = client.map(NAP, inputs)
    assert [first.items[0]["json"], third.items[0]["json"]] == [inputs[0], inputs[2]]
    assert second.error.type == "TypeError"


def test_map_runs_tasks_at_once_and_reads_its_input_lazily(client):
    together = threading.Barrier(4, timeout=30)
    endless = ({"n": n} for n in itertools.count())
    results = client.map(
        "host.meet()\n" + DOUBLE, endless, concurrency=4, functions={"meet": together.wait}
    )
    assert [r.items[0]["json"]["n"] for r in itertools.islice(results, 4)] == [0, 2, 4, 6]
    results.close()
    together.abort()


def test_threads_share_a_client(client):
    with ThreadPoolExecutor(8) as threads:
        results = threads.map(lambda n: client.run(DOUBLE, {"n": n}), range(32))
        assert [r.items[0]["json"]["n"] for r in results] == list(range(0, 64, 2))


@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("python", "return host.add(1, host.two())"),
        ("javascript", "return host.add(1, await host.two())"),
    ],
)
def test_scripts_call_plain_and_async_functions(shared_broker, language, code):
    async def two():
        return 2

    with Client(shared_broker.address, functions={"two": two}) as client:
        client.register("add", lambda a, b: a + b)
        assert client.run(code, language=language, mode="value").value == 3


def test_a_functions_failure_is_thrown_in_the_script(client):
    def refuse():
        raise HostError("NotFound", "no such customer")

    functions = {"refuse": refuse, "odd": object}
    errors = [
        client.run(f"\nawait host.{name}()", language="javascript", functions=functions).error
        for name in ("refuse", "odd", "missing")
    ]
    assert [e.type for e in errors] == ["NotFound", "TypeError", "UnknownFunction"]
    assert (errors[0].message, errors[0].line) == ("no such customer", 2)


@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("python", "try:\n    host.f()\nexcept Exception as error:\n    return error.status"),
        ("javascript", "return host.f().catch(error => error.status)"),
    ],
)
def test_an_errors_details_become_its_properties(client, language, code):
    def f():
        raise HostError("NotFound", "gone", {"status": 404})

    assert client.run(code, language=language, mode="value", functions={"f": f}).value == 404


def test_a_function_that_ends_oddly_still_answers(client):
    async def cancelled():
        raise asyncio.CancelledError

    def odd():
        raise HostError(404, "\ud800", {"cause": object()})

    for function, name in ((sys.exit, "SystemExit"), (cancelled, "CancelledError"), (odd, "404")):
        assert client.run("host.f()", functions={"f": function}).error.type == name


def test_logs_arrive_while_the_script_runs(client):
    seen = threading.Event()
    functions = {"wait": lambda: seen.wait(30)}
    code = "print('live')\nreturn host.wait()"
    result = client.run(code, mode="value", on_log=lambda _: seen.set(), functions=functions)
    assert (result.value, result.logs) == (True, ["live"])


def test_a_failing_log_callback_fails_only_its_own_run(client):
    with pytest.raises(ZeroDivisionError):
        client.run("print(1)\nwhile True: pass", on_log=lambda _: 1 / 0)
    with pytest.raises(SystemExit):
        client.run("print(1)\nwhile True: pass", on_log=sys.exit)
    assert client.run("return []").ok


@pytest.mark.anyio
async def test_the_async_client(broker_env):
    async with AsyncClient() as client:
        assert (await client.run(DOUBLE, {"n": 2})).items[0]["json"] == {"n": 4}
        inputs = [{"ms": ms} for ms in (60, 0, 30, 0)]
        results = [r async for r in client.map(NAP, inputs, concurrency=3)]
        assert [r.items[0]["json"] for r in results] == inputs
    with pytest.raises(BrokerUnavailable, match="closed"):
        await client.run("return []")


@pytest.mark.anyio
@pytest.mark.parametrize("turns", range(4))
async def test_closing_ends_a_run_however_far_it_has_got(broker_env, turns):
    client = AsyncClient()
    running = asyncio.create_task(client.run("while True: pass"))
    for _ in range(turns):
        await asyncio.sleep(0)
    await client.close()
    with pytest.raises(BrokerUnavailable, match="closed"):
        await asyncio.wait_for(running, 5)


def test_a_client_that_is_dropped_hangs_up():
    def is_hung_up():
        gc.collect()
        return not any(c.raddr for c in psutil.Process(broker.process.pid).net_connections())

    with BrokerProcess() as broker:
        client = Client(broker.address)
        assert client.run("return []").ok
        assert not is_hung_up()
        del client
        eventually(is_hung_up)


def test_a_forked_child_is_told_why_and_leaves_the_parents_client_alone(broker_env):
    program = """
import os, sys, taskcell
with taskcell.Client() as client:
    client.run("return []")
    if not os.fork():
        try:
            client.run("return []")
        except RuntimeError as error:
            sys.exit(print(error))
    print(os.wait()[1], client.run("return []").ok)
"""
    env = {name: value for name, value in os.environ.items() if not name.startswith("GRPC_")}
    command = [sys.executable, "-W", "ignore", "-c", program]
    done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=60)
    assert done.stdout.endswith("start workers with 'spawn'\n0 True\n")
    assert done.stderr == ""


def test_an_absent_broker_is_named():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{reserved.getsockname()[1]}"
        with Client(address, token="t") as client, pytest.raises(BrokerUnavailable, match=address):
            client.run("return []")


def test_it_reconnects_to_a_restarted_broker():
    def works():
        try:
            return client.run("return []").ok
        except BrokerUnavailable:
            return False

    with BrokerProcess() as first:
        client = Client(first.address)
        assert works()
    with BrokerProcess(listen=first.address), client:
        eventually(works)
