"""Promise 1: a script that runs native code is still held by the kernel."""

import errno
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from taskcell import BrokerUnavailable, Limits, Verdict
from tests.services import eventually, is_alive

FILES = "read list write create truncate_on_open truncate chmod touch rename link unlink mkdir lock"
SOCKETS = "tcp udp unix socketpair"
PROGRAMS = "fork clone execve execveat"
PROCESSES = "kill tgkill signal_by_owner pidfd ptrace read_memory limit_another renice_another"
PROC = "proc_environ proc_cmdline proc_own_memory proc_link proc_list"
ITSELF = "limit_itself forget_parent setsid memfd map_shared map_growing"
NOT_ON_EVERY_MACHINE = "shared_segment io_uring keyring user_namespace"
EVERYTHING = " ".join([FILES, SOCKETS, PROGRAMS, PROCESSES, PROC, ITSELF, NOT_ON_EVERY_MACHINE])


@pytest.mark.parametrize("name", EVERYTHING.split())
def test_it_is_denied_in_both_cells_and_works_outside(probe, probe_client, name):
    with probe.canaries() as targets:
        for language in ("python", "javascript"):
            answer = probe.in_cell(probe_client, language, name, targets).value
            assert answer in (errno.EPERM, errno.EACCES, errno.ENOSYS), language
        control = probe.unconfined(name, targets)
    if control and name in NOT_ON_EVERY_MACHINE.split():
        pytest.skip(f"this machine denies {name} to everyone")
    assert control == 0


def test_the_probe_reports_success_from_a_cell(probe, probe_client, language):
    assert probe.in_cell(probe_client, language, "nothing").value == 0


def test_memory_is_refused_at_the_limit_and_given_below_it(probe, probe_client, language):
    refused = probe.in_cell(probe_client, language, "hoard", limits=Limits(memory_mib=64))
    assert refused.verdict == Verdict.MEMORY_LIMIT or refused.value == errno.ENOMEM
    assert 60 << 20 < refused.usage.peak_memory_bytes < 90 << 20
    assert probe.in_cell(probe_client, language, "hoard", limits=Limits(memory_mib=420)).value == 0


def test_memory_made_read_only_still_counts(probe, probe_client, language):
    result = probe.in_cell(probe_client, language, "hoard_read_only", limits=Limits(memory_mib=64))
    assert result.verdict == Verdict.MEMORY_LIMIT or result.value == errno.ENOMEM


def test_a_thread_cannot_hide_behind_a_dead_main_thread(probe, probe_client, language):
    result = probe.in_cell(probe_client, language, "hoard_unseen", limits=Limits(memory_mib=64))
    assert result.verdict in (Verdict.CRASHED, Verdict.MEMORY_LIMIT)


def test_threads_are_bounded(probe, probe_client, language):
    assert "threads" in probe.in_cell(probe_client, language, "threads").error.message


def test_ignoring_signals_does_not_outlast_the_deadline(probe, probe_client, language):
    result = probe.in_cell(probe_client, language, "linger", limits=Limits(wall_seconds=0.2))
    assert result.verdict == Verdict.WALL_TIME_LIMIT


def test_it_does_not_outlive_the_runner(probe, language):
    with probe.broker() as broker, ThreadPoolExecutor() as threads:
        running = threads.submit(probe.in_cell, broker.client("a"), language, "linger")
        eventually(lambda: any(_has_closed_stderr(p) for p in broker.descendants()))
        family = broker.descendants()
        broker.process.kill()
        eventually(lambda: not any(map(is_alive, family)))
        with pytest.raises(BrokerUnavailable):
            running.result()


def _has_closed_stderr(process):
    descriptors = Path(f"/proc/{process.pid}/fd")
    return (descriptors / "3").is_symlink() and not (descriptors / "2").is_symlink()
