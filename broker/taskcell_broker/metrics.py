"""Prometheus metrics, by tenant."""

import asyncio
from collections.abc import Iterator, Sequence

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Histogram,
    ProcessCollector,
    start_http_server,
)
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from taskcell.messages import LANGUAGE_NAMES, VERDICTS
from taskcell.v1 import task_pb2 as pb
from taskcell.v1.broker_pb2 import GetStatusResponse
from taskcell_broker.broker import Broker
from taskcell_broker.config import MIB, Principal
from taskcell_broker.job import Job
from taskcell_broker.server import CannotListen

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10, 30, 60)
_BYTES = [MIB << power for power in range(4, 13)]
_TASK_GAUGES = {
    "queued": "Tasks in the queue",
    "running": "Tasks that are running",
    "waiting": "Tasks that wait for a host reply",
}


class Metrics(Collector):
    def __init__(self, broker: Broker) -> None:
        self._broker, self._loop = broker, asyncio.get_running_loop()
        self._registry = registry = CollectorRegistry()
        registry.register(self)
        ProcessCollector(registry=registry)

        def histogram(name: str, about: str, buckets: Sequence[float]) -> Histogram:
            return Histogram(
                name, about, ["tenant"], "taskcell", registry=registry, buckets=buckets
            )

        self._wait = histogram("wait_seconds", "Time in the queue", _SECONDS)
        self._run = histogram("run_seconds", "Time in a cell", _SECONDS)
        self._memory = histogram("peak_memory_bytes", "Peak memory of a task's cell", _BYTES)
        self._cpu = Counter("taskcell_cpu_seconds", "CPU time", ["tenant"], registry=registry)
        labels = ["tenant", "language", "verdict"]
        self._tasks = Counter("taskcell_tasks", "Finished tasks", labels, registry=registry)
        broker.observers.append(self._observe)

    def serve(self, host: str, port: int) -> int:
        """Returns the port."""
        try:
            server, _ = start_http_server(port, host, self._registry)
        except OSError as error:
            raise CannotListen(f"cannot serve metrics on {host}:{port}: {error.strerror}") from None
        return server.server_port

    def collect(self) -> Iterator[Metric]:
        """Called on the HTTP server's thread."""
        status = asyncio.run_coroutine_threadsafe(self._status(), self._loop).result()
        for field, about in _TASK_GAUGES.items():
            gauge = GaugeMetricFamily(f"taskcell_{field}_tasks", about, labels=["tenant"])
            for tenant in status.tenants:
                gauge.add_metric([tenant.name], getattr(tenant, field))
            yield gauge
        yield GaugeMetricFamily("taskcell_runners", "Connected runners", len(status.runners))
        for field in ("slots", "slots_used", "memory_mib", "memory_mib_used"):
            total = sum(getattr(runner, field) for runner in status.runners)
            yield GaugeMetricFamily(f"taskcell_runner_{field}", "Summed over all runners", total)

    async def _status(self) -> GetStatusResponse:
        return self._broker.status(Principal(is_operator=True))

    def _observe(self, job: Job, result: pb.Result) -> None:
        tenant = job.share.name
        self._tasks.labels(tenant, LANGUAGE_NAMES[job.language], VERDICTS[result.verdict]).inc()
        self._wait.labels(tenant).observe(result.timings.queued)
        if result.HasField("usage"):
            self._run.labels(tenant).observe(result.usage.wall_seconds)
            self._memory.labels(tenant).observe(result.usage.peak_memory_bytes)
            self._cpu.labels(tenant).inc(result.usage.cpu_seconds)
