"""What either route gives back: one template's result for every item."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from taskcell_engine.expressions import js


@dataclass(slots=True)
class Column:
    """Values, failures and swallowed errors, by their position among the evaluated items."""

    values: Sequence[js.Value]
    failures: dict[int, str] = field(default_factory=dict)
    warnings: dict[int, str] = field(default_factory=dict)
    has_dates: bool = False
