"""The verdict and the words for each limit that a task can hit."""

import re

from taskcell.messages import failure
from taskcell.v1 import task_pb2 as pb
from taskcell_runner.cell import Death
from taskcell_runner.runtimes.recipe import MIB

_OUT_OF_MEMORY = re.compile(r"out of memory|\bOOM\b|bad_alloc|MemoryError|allocat", re.IGNORECASE)
_NEARLY_ALL = 0.8


def exceeded(verdict: pb.Verdict.ValueType, limits: pb.Limits) -> pb.Result:
    what, limit = {
        pb.VERDICT_WALL_TIME_LIMIT: ("ran longer than its wall time", f"{limits.wall_seconds:g} s"),
        pb.VERDICT_CPU_TIME_LIMIT: ("used up its CPU time", f"{limits.cpu_seconds:g} s"),
        pb.VERDICT_MEMORY_LIMIT: ("needed more than its memory", f"{limits.memory_mib} MiB"),
        pb.VERDICT_RESULT_SIZE_LIMIT: (
            "returned more than its result size",
            _size(limits.result_bytes),
        ),
        pb.VERDICT_LOG_LIMIT: ("printed more than its log", _size(limits.log_bytes)),
        pb.VERDICT_HOST_CALL_LIMIT: (
            "went over its host call",
            f"{limits.host_calls:,} calls, with {_size(limits.result_bytes)} open at once",
        ),
    }[verdict]
    return failure(verdict, f"the script {what} limit of {limit}")


def judge_death(death: Death, limits: pb.Limits, baseline_resident: int) -> pb.Result:
    """A runtime that is refused memory often aborts, instead of throwing."""
    grown = (death.exit.peak_resident_kib << 10) - baseline_resident if death.exit else 0
    if _OUT_OF_MEMORY.search(death.stderr) or grown > _NEARLY_ALL * limits.memory_mib * MIB:
        return exceeded(pb.VERDICT_MEMORY_LIMIT, limits)
    if not death.exit:
        return failure(pb.VERDICT_INTERNAL_ERROR, f"the script's cell ended because {death}")
    return failure(pb.VERDICT_CRASHED, f"the script's cell died ({death})")


def _size(count: int) -> str:
    return f"{count // MIB} MiB" if count % MIB == 0 else f"{count:,} bytes"
