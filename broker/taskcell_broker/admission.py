"""Whether a task is let in, and on what terms."""

import math
from functools import lru_cache

import grpc
import msgspec

from taskcell.messages import LANGUAGE_NAMES, MODES
from taskcell.v1 import task_pb2 as pb
from taskcell.v1.runner_pb2 import Assign
from taskcell_broker.config import MIB, MIN_MEMORY_MIB, Ceilings, Tenant

MAX_CODE_BYTES = MIB
MAX_KEY_BYTES = 256
_BOOKKEEPING_BYTES = 1024


class Refusal(Exception):
    def __init__(self, code: grpc.StatusCode, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.code, self.retry_after = code, retry_after


def invalid(message: str) -> Refusal:
    return Refusal(grpc.StatusCode.INVALID_ARGUMENT, message)


def over_quota(message: str, retry_after: float) -> Refusal:
    return Refusal(grpc.StatusCode.RESOURCE_EXHAUSTED, message, retry_after)


def too_large(what: str, size: int, limit: int) -> Refusal:
    return invalid(f"the {what} {size:,} bytes, over the limit of {limit:,}")


def set_terms(assign: Assign, items_bytes: int, tenant: Tenant, *, may_exceed: bool) -> int:
    """Check the task, fill in its mode, limits and rights, and return the bytes that it holds."""
    task = assign.task
    task.DiscardUnknownFields()
    if task.language not in LANGUAGE_NAMES:
        raise invalid("the task's language must be Python or JavaScript")
    task.mode = task.mode or pb.MODE_ALL_ITEMS
    if task.mode not in MODES.values():
        raise invalid(f"the task's mode, {task.mode}, is unknown")
    _settle_limits(task.limits, tenant.limits, may_exceed)
    sizes = (
        ("code is", len(task.code.encode()), MAX_CODE_BYTES),
        ("isolation key is", len(task.isolation_key.encode()), MAX_KEY_BYTES),
        ("items are", items_bytes + len(task.context), task.limits.items_bytes),
    )
    for what, size, limit in sizes:
        if size > limit:
            raise too_large(what, size, limit)
    if task.language == pb.LANGUAGE_PYTHON:
        assign.packages.extend(tenant.python_packages)
        assign.reuse_cell = tenant.reuse_cells == "all"
    else:
        assign.packages.extend(tenant.npm_packages)
        assign.reuse_cell = tenant.reuse_cells != "none"
    return _BOOKKEEPING_BYTES + sum(size for _, size, _ in sizes)


def _settle_limits(limits: pb.Limits, usual: Ceilings, may_exceed: bool) -> None:
    given = limits.ListFields()
    limits.CopyFrom(_as_message(usual))
    for field, asked in given:
        name, default = field.name, getattr(usual, field.name)
        if not 0 < asked < math.inf:
            raise invalid(f"the limit {name} must be a positive number, not {asked}")
        if asked > default and not may_exceed:
            raise invalid(f"the limit {name} can be at most {default:,} here, not {asked:,}")
        if asked > default:
            _check_possible(name, asked)
        setattr(limits, name, asked)
    if limits.memory_mib < MIN_MEMORY_MIB:
        raise invalid(f"the limit memory_mib must be at least {MIN_MEMORY_MIB}")


@lru_cache
def _as_message(ceilings: Ceilings) -> pb.Limits:
    return pb.Limits(**msgspec.structs.asdict(ceilings))


def _check_possible(name: str, asked: float) -> None:
    try:
        msgspec.convert({name: asked}, Ceilings)
    except msgspec.ValidationError as error:
        raise invalid(f"the limit {name} cannot be {asked:,}: {error}") from None


class RateLimit:
    """A token bucket that holds one second's worth of tasks, and at least one."""

    def __init__(self) -> None:
        self._full_at = 0.0

    def take(self, per_second: float, now: float) -> float:
        """Zero if a task may pass, else the seconds until one can."""
        interval = 1 / per_second
        full_at = max(self._full_at, now) + interval
        wait = full_at - now - max(1, interval)
        if wait > 1e-9:
            return wait
        self._full_at = full_at
        return 0
