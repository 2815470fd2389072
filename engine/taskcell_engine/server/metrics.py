"""What Prometheus reads at /metrics."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate
from typing import TYPE_CHECKING

from taskcell_engine.hooks import Hooks
from taskcell_engine.replies import Reply
from taskcell_engine.surroundings import Scene

if TYPE_CHECKING:
    from prometheus_client import Metric

_BUCKETS = (0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 60, float("inf"))


@dataclass
class Metrics(Hooks):
    """Plain counters: the Prometheus library is loaded only once somebody asks for them."""

    _requests: Counter[int] = field(default_factory=Counter)
    _durations: Counter[float] = field(default_factory=Counter)
    _seconds: float = 0
    _executions: Counter[str] = field(default_factory=Counter)

    def request_answered(self, status: int, seconds: float) -> None:
        self._requests[status] += 1
        self._durations[next(bound for bound in _BUCKETS if seconds <= bound)] += 1
        self._seconds += seconds

    async def execution_finished(self, scene: Scene) -> None:
        if not scene.depth:
            count = partial(self._executions.update, [scene.execution.status])
            scene.services.keeper.once_accepted(count)

    def page(self, unfinished: Mapping[str, int], workflows: Mapping[str, int]) -> Reply:
        from prometheus_client import PROCESS_COLLECTOR, exposition

        families = [*self._families(unfinished, workflows), *PROCESS_COLLECTOR.collect()]
        body = exposition.generate_latest(_Collected(families))
        return Reply(200, {"content-type": exposition.CONTENT_TYPE_LATEST}, body)

    def _families(
        self, unfinished: Mapping[str, int], workflows: Mapping[str, int]
    ) -> Iterator["Metric"]:
        from prometheus_client.core import CounterMetricFamily as Total
        from prometheus_client.core import GaugeMetricFamily as Gauge
        from prometheus_client.core import HistogramMetricFamily
        from prometheus_client.utils import floatToGoString

        for kind, name, meaning, counts in (
            (Total, "webhook_requests", "Requests answered", self._requests),
            (Total, "executions", "Executions that ended or began to wait here", self._executions),
            (Gauge, "unfinished_executions", "Executions in the store", unfinished),
            (Gauge, "workflow_files", "Files in the folder", workflows),
        ):
            family = kind(f"taskcell_{name}", meaning, labels=["status"])
            for status, count in counts.items():
                family.add_metric([str(status)], count)
            yield family
        totals = accumulate(self._durations[bound] for bound in _BUCKETS)
        buckets = list(zip(map(floatToGoString, _BUCKETS), totals, strict=True))
        yield HistogramMetricFamily(
            "taskcell_webhook_seconds", "Time to answer a request", buckets, self._seconds
        )


@dataclass
class _Collected:
    families: list["Metric"]

    def collect(self) -> list["Metric"]:
        return self.families
