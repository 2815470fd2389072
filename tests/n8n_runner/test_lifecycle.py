"""Offers, cancelling, accidents, reconnecting and stopping."""

import signal
import urllib.request

import psutil
import pytest

from tests.n8n_runner.accidents import ACCIDENTS, SPIN
from tests.n8n_runner.double import TOKEN, Double, Task, start_runner
from tests.services import TenantBroker, eventually, is_alive

FOR_EVER = "console.log('started'); await new Promise(r => setTimeout(r, 1e6))"
FINE = "return [{ok: true}]"


def waiting_task(n8n, **options):
    """A script that runs until `answer` is called."""
    task = n8n.run(
        "return await helpers.httpRequest({})", helpers={"helpers.httpRequest": None}, **options
    )
    eventually(lambda: task.calls)
    return task


@pytest.fixture
def own_n8n():
    with Double() as double:
        yield double


def test_one_connection_offers_both_languages(n8n):
    assert n8n.info["types"] == ["javascript", "python"]
    eventually(lambda: len(n8n.open_offers("javascript")) == len(n8n.open_offers("python")) == 10)


def test_accidents_fail_only_their_own_tasks(own_n8n):
    env = {"N8N_RUNNERS_TASK_TIMEOUT": "3", "N8N_RUNNERS_MAX_OLD_SPACE_SIZE": "64"}
    with start_runner(own_n8n.port, **env):
        accidents = [(own_n8n.run(code, lang), cause) for lang, code, cause in ACCIDENTS.values()]
        neighbours = [own_n8n.run(FINE) for _ in range(4)]
        assert [task.json for task in neighbours] == [[{"ok": True}]] * 4
        for task, cause in accidents:
            assert cause in task.error["message"]
            assert ("N8N_RUNNERS_" in task.error["description"]) == ("limit" in cause)
        assert own_n8n.run(FINE).result


def test_what_is_too_large_for_n8n_fails_only_its_task(n8n):
    neighbour = waiting_task(n8n)
    for code in ("return {t: 'x'.repeat(3e6)}", "await helpers.binaryToString(Buffer.alloc(1e6))"):
        assert "N8N_RUNNERS_MAX_PAYLOAD" in n8n.run(code).error["message"]
    n8n.answer(neighbour, {"ok": True})
    assert neighbour.result


def test_a_message_that_cannot_be_read_fails_only_its_task(n8n):
    n8n.send("fromthefuture", taskId="x")
    n8n.send_text("not json")
    assert "nodeMode" in n8n.run(FINE, mode="runTwice").error["message"]
    n8n.take_offer(task := Task(FINE))
    head = f'{{"type":"broker:tasksettings","taskId":"{task.id}","settings":{{"items":'
    n8n.send_text(head + "[" * 100_000 + "]" * 100_000 + "}}")
    assert "nested too deeply" in task.error["message"]


def test_cancelling_kills_the_script(n8n):
    task = n8n.run(SPIN, "python")
    cell = psutil.Process(int(eventually(lambda: task.logs)[0].split()[-1]))
    n8n.send("taskcancel", taskId=task.id, reason="stopped")
    eventually(lambda: not is_alive(cell))


def test_slots_are_kept_to_and_cancelling_frees_them(own_n8n, broker_env):
    with start_runner(own_n8n.port, N8N_RUNNERS_MAX_CONCURRENCY="1"):
        spent = eventually(lambda: own_n8n.open_offers("javascript"))[0]
        task = own_n8n.run(FOR_EVER)
        eventually(lambda: task.logs)
        assert own_n8n.take_offer(Task(FINE), spent) == "runner:taskrejected"
        assert not own_n8n.open_offers("javascript")
        own_n8n.send("taskcancel", taskId=task.id, reason="stopped")
        assert own_n8n.run(FINE).result
        assert not task.ending.done()

        # n8n gave up waiting for the acceptance, and dropped every offer.
        own_n8n.take_offer(late := Task(FINE))
        own_n8n.offers.clear()
        own_n8n.send("taskcancel", taskId=late.id, reason="too slow")
        assert own_n8n.run(FINE).result
        assert own_n8n.run("return []", "python").result == []


def test_it_waits_for_n8n_and_outlasts_its_restart_with_a_new_grant(own_n8n, broker_env):
    own_n8n.stop()
    env = {
        f"N8N_RUNNERS_HEALTH_CHECK_SERVER_{k}": v for k, v in (("ENABLED", "true"), ("PORT", "0"))
    }
    with start_runner(own_n8n.port, ready="waiting for n8n", **env) as runner:
        health = f"http://127.0.0.1:{runner.wait_for('health')['port']}/healthz"
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(health) as answer:
            assert answer.read() == b"OK"
        own_n8n.start()
        task = waiting_task(own_n8n)
        own_n8n.send("drain")
        own_n8n.answer(task, {"ok": True})
        assert task.result
        assert own_n8n.take_offer(Task(FINE)) == "runner:taskrejected"
        assert len(own_n8n.open_offers("javascript")) == 8
        own_n8n.stop()
        own_n8n.start()
        assert own_n8n.run(FINE).result
        assert len(own_n8n.grants) == 2
        assert not any(secret in runner.log for secret in (TOKEN, *own_n8n.grants))


def test_no_child_process_has_the_token(runner):
    assert runner.descendants()
    assert not any(TOKEN in str(child.environ()) for child in runner.descendants())


def test_a_signal_lets_tasks_finish_and_a_second_fails_the_rest(own_n8n, broker_env):
    with start_runner(own_n8n.port) as runner:
        quick, slow = waiting_task(own_n8n), waiting_task(own_n8n)
        runner.process.send_signal(signal.SIGTERM)
        runner.wait_for("draining")
        assert own_n8n.take_offer(Task(FINE)) == "runner:taskrejected"
        own_n8n.answer(quick, {"ok": True})
        assert quick.result
        runner.process.send_signal(signal.SIGTERM)
        assert "runner was stopped" in slow.error["message"]
        assert runner.process.wait(30) == 0


def test_a_shared_broker_keeps_its_tenants_limits_and_n8ns_timeout(own_n8n):
    with TenantBroker({"n8n": "limits = {wall_seconds = 1.5, memory_mib = 64}"}) as broker:
        shared = (own_n8n.port, "--broker", broker.address)
        with start_runner(*shared, TASKCELL_TOKEN="n8n", N8N_RUNNERS_TASK_TIMEOUT="1") as runner:
            slow, greedy = own_n8n.run(FOR_EVER), own_n8n.run("'x' * 10**8 * len(_items)", "python")
            assert "64 MiB" in greedy.error["message"]
            assert "time limit of 1 s" in slow.error["message"]
            runner.process.terminate()
            assert runner.process.wait(30) == 0
        with start_runner(*shared, "--memory=128", ready=None, TASKCELL_TOKEN="n8n") as runner:
            assert runner.process.wait(30) == 2
            assert "at most 64" in runner.log


def test_more_memory_than_any_script_could_get_ends_it(own_n8n):
    with start_runner(own_n8n.port, "--memory=999999999", ready=None) as runner:
        assert runner.process.wait(30) == 2
        assert "N8N_RUNNERS_MAX_OLD_SPACE_SIZE" in runner.log


def test_a_wrong_token_ends_it_without_being_shown(own_n8n, broker_env):
    with start_runner(own_n8n.port, ready=None, N8N_RUNNERS_AUTH_TOKEN="mistyped") as runner:
        assert runner.process.wait(30) == 2
        assert "N8N_RUNNERS_AUTH_TOKEN" in runner.log and "mistyped" not in runner.log


def test_a_grant_alone_serves_one_connection(own_n8n, broker_env):
    env = {"N8N_RUNNERS_AUTH_TOKEN": "", "N8N_RUNNERS_GRANT_TOKEN": own_n8n.grant()}
    with start_runner(own_n8n.port, **env) as runner:
        assert own_n8n.run(FINE).result
        own_n8n.stop()
        assert runner.process.wait(30) == 4
