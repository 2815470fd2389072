"""200 tenants send mixed tasks while runners are killed: python -m bench.soak [TASKS]

It speaks the protocol itself, so that a second answer or a stranger's would be seen.
"""

import asyncio
import contextlib
import random
import sys
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import grpc
import psutil

from bench.scoring import Score
from taskcell.messages import VERDICTS
from taskcell.v1 import task_pb2 as pb
from taskcell.v1.broker_pb2 import CallerEvent, SessionRequest, Submit
from taskcell.v1.broker_pb2_grpc import BrokerServiceStub
from tests.broker.wire import bearer
from tests.services import Service, TenantBroker, eventually, is_alive

TENANTS = [f"t{number}" for number in range(200)]
ACTIVE_AT_ONCE, BURST, IN_FLIGHT, KILLS = 8, 100, 2, 20
# Weight, verdict, Python, JavaScript. Each shows the stamp that it was sent, one way or another.
KINDS = (
    (800, pb.VERDICT_OK, "return stamp", "return stamp"),
    (100, pb.VERDICT_OK, "return host.echo(stamp)", "return host.echo(stamp)"),
    (95, pb.VERDICT_SCRIPT_ERROR, "raise ValueError(stamp)", "throw new Error(stamp)"),
    (3, pb.VERDICT_CPU_TIME_LIMIT, "print(stamp)\nwhile 1: pass", "console.log(stamp); for (;;);"),
    (2, pb.VERDICT_LOG_LIMIT, "while 1: print(stamp)", "for (;;) console.log(stamp)"),
)


@dataclass
class Tally:
    sent: int = 0
    verdicts: Counter[str] = field(default_factory=Counter)
    wrong: list[str] = field(default_factory=list)


def make_task(stamp: str, chance: random.Random) -> tuple[pb.Task, pb.Verdict.ValueType]:
    ((_, verdict, *scripts),) = chance.choices(KINDS, [kind[0] for kind in KINDS])
    language = chance.choice((pb.LANGUAGE_PYTHON, pb.LANGUAGE_JAVASCRIPT))
    task = pb.Task(language=language, code=scripts[language - 1], mode=pb.MODE_VALUE)
    task.context = b'{"variables": {"stamp": "%b"}}' % stamp.encode()
    task.limits.log_bytes = 1000
    task.limits.cpu_seconds = 0.03 if verdict == pb.VERDICT_CPU_TIME_LIMIT else 0
    return task, verdict


async def burst(stub: BrokerServiceStub, tenant: str, number: int, tally: Tally) -> None:
    call, chance = stub.Session(metadata=bearer(tenant)), random.Random(number)
    unsent, due = list(range(BURST)), {}

    async def submit() -> None:
        stamp = f"<{tenant}/{number}/{(task_id := unsent.pop())}>"
        task, verdict = make_task(stamp, chance)
        due[task_id], tally.sent = (stamp, verdict), tally.sent + 1
        await call.write(
            SessionRequest(events=[CallerEvent(submit=Submit(task_id=task_id, task=task))])
        )

    for _ in range(IN_FLIGHT):
        await submit()
    async for response in call:
        for event in response.events:
            if event.HasField("host_call"):
                asked = event.host_call
                reply = pb.HostReply(
                    task_id=asked.task_id, call_id=asked.call_id, value=asked.arguments[1:-1]
                )
                await call.write(SessionRequest(events=[CallerEvent(host_reply=reply)]))
                continue
            judge(event.finished.result, *due.pop(event.finished.task_id), tally)
            if unsent:
                await submit()
            elif not due:
                await call.done_writing()
    tally.wrong += [f"{stamp} got no answer" for stamp, _ in due.values()]


def judge(result: pb.Result, stamp: str, verdict: pb.Verdict.ValueType, tally: Tally) -> None:
    tally.verdicts[VERDICTS[result.verdict]] += 1
    shown = result.output.decode() + result.error.message + "".join(result.logs)
    if result.verdict != pb.VERDICT_RUNNER_LOST and (
        result.verdict != verdict or stamp not in shown
    ):
        tally.wrong.append(f"{stamp} got {result}")


def footprint(service: Service, cells: Sequence[psutil.Process] = ()) -> tuple[int, int]:
    """Its memory, and its descriptors less those of these cells: 4 each, or 5 once reused."""
    process = psutil.Process(service.process.pid)
    for_reuse = {f"/proc/{cell.pid}/clear_refs" for cell in cells}
    theirs = 4 * len(cells) + len(for_reuse & {file.path for file in process.open_files()})
    return process.memory_info().rss >> 20, process.num_fds() - theirs


async def soak(broker: TenantBroker, total: int, score: Score) -> list[psutil.Process]:
    """One runner lasts throughout, so that it can show a leak. The other keeps being killed."""
    tally, family, samples = Tally(), [], []
    numbers: Iterator[int] = iter(range(total // BURST))

    async def send() -> None:
        for number in numbers:
            await burst(stub, TENANTS[number % len(TENANTS)], number, tally)

    async def kill() -> None:
        for count in range(1, KILLS + 1):
            with await asyncio.to_thread(broker.runner, "--memory-budget", 8192) as victim:
                while tally.sent < total * count / (KILLS + 1):
                    await asyncio.sleep(0.1)
                family.extend(victim.descendants())
                cells = lasting.descendants()
                samples.append((footprint(broker), footprint(lasting, cells), len(cells)))

    began = time.monotonic()
    with broker.runner("--memory-budget", 8192) as lasting:
        async with grpc.aio.insecure_channel(broker.address) as channel:
            stub = BrokerServiceStub(channel)
            await asyncio.gather(kill(), *(send() for _ in range(ACTIVE_AT_ONCE)))
        family += lasting.descendants()
    figures = (
        f"{tally.sent:,} in {time.monotonic() - began:.0f} s, {KILLS} kills: {dict(tally.verdicts)}"
    )
    is_exact = tally.verdicts.total() == tally.sent == total and not tally.wrong
    score.check("each task gets one answer, its own", figures + "".join(tally.wrong[:3]), is_exact)
    judge_flatness(samples, score)
    return family


def judge_flatness(
    samples: list[tuple[tuple[int, int], tuple[int, int], int]], score: Score
) -> None:
    """Compares the second quarter of the run with the last."""
    series = {
        "broker's memory, MiB": ([s[0][0] for s in samples], 5),
        "broker's descriptors": ([s[0][1] for s in samples], 5),
        "runner's memory, MiB": ([s[1][0] for s in samples], 5),
        "runner's descriptors, less its cells'": ([s[1][1] for s in samples], 15),
    }
    for name, (values, slack) in series.items():
        early, late = max(values[KILLS // 4 : KILLS // 2]), max(values[-KILLS // 4 :])
        score.check(f"the {name} stay flat", f"{early}, then {late}", late <= early + slack)
    print(f"      the lasting runner's processes: {[s[2] for s in samples]}")


if __name__ == "__main__":
    with Score() as score:
        with TenantBroker(dict.fromkeys(TENANTS, ""), "--no-runner") as broker:
            family = asyncio.run(soak(broker, int(sys.argv[1]) if sys.argv[1:] else 100_000, score))
        with contextlib.suppress(AssertionError):
            eventually(lambda: not any(map(is_alive, family)), seconds=5)
        left = sum(map(is_alive, family))
        score.check("no process is left", f"{left} of the {len(family):,} seen", not left)
