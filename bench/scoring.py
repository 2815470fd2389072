"""Timing, and the table of targets that every benchmark prints."""

import statistics
import sys
import time
from collections.abc import Callable, Sequence

PAUSE_SECONDS = 0.005


def timed_ms(action: Callable[[], object], pause: float = PAUSE_SECONDS) -> float:
    time.sleep(pause)
    began = time.perf_counter()
    action()
    return (time.perf_counter() - began) * 1000


def median_ms(action: Callable[[], object], times: int, pause: float = PAUSE_SECONDS) -> float:
    """After a tenth as many calls to warm up."""
    for _ in range(1 + times // 10):
        timed_ms(action, pause)
    return statistics.median(timed_ms(action, pause) for _ in range(times))


def percentile(samples: Sequence[float], percent: int) -> float:
    return statistics.quantiles(samples, n=100, method="inclusive")[percent - 1]


class Score:
    """Prints a line for each target, and exits with 1 at the end if any was missed."""

    def __init__(self) -> None:
        self._missed = 0

    def check(self, what: str, figures: str, is_met: bool) -> None:
        self._missed += not is_met
        print(f"{'ok  ' if is_met else 'MISS'}  {what:52}{figures}", flush=True)

    def __enter__(self) -> "Score":
        return self

    def __exit__(self, error: object, *_: object) -> None:
        if self._missed and not error:
            sys.exit(1)
