"""What a caller can say about a task."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias, TypedDict

Language: TypeAlias = Literal["python", "javascript"]
Mode: TypeAlias = Literal["all_items", "each_item", "value"]
HostFunctions: TypeAlias = Mapping[str, Callable[..., object]]
Items: TypeAlias = Iterable[Mapping[str, Any]] | Mapping[str, Any] | bytes | Callable[[], bytes]
"""Plain objects or items, a single one, the JSON of a list of items, or a function to make that."""


@dataclass(frozen=True, kw_only=True)
class Limits:
    """What a task may use. None means the tenant's limit, which a tenant can only tighten."""

    wall_seconds: float | None = None
    cpu_seconds: float | None = None
    memory_mib: int | None = None
    items_bytes: int | None = None
    result_bytes: int | None = None
    log_bytes: int | None = None
    host_calls: int | None = None


class Options(TypedDict, total=False):
    """The keyword arguments of `run` and `map`. docs/client.md explains each."""

    language: Language
    mode: Mode
    limits: Limits
    isolation_key: str
    context: Mapping[str, Any] | bytes
    continue_on_error: bool
    leave_unpaired: bool
    functions: HostFunctions
    on_log: Callable[[str], object] | None
