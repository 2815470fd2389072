"""Hands a node's items to a format's JavaScript library, which runs in a cell.

Only these libraries give n8n's output to the letter, and the cell bounds the time and memory that
a hostile document can take. The other side is `realm/formats` in the JavaScript cell.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import msgspec

from taskcell import Limits
from taskcell_engine.expressions import js
from taskcell_engine.node import Item, JsonObject, NodeError, NodeRun
from taskcell_engine.node_run import Produced
from taskcell_engine.nodes._runaways import Search

_SCRIPT = "return $convertEach(converter, shared)"

# A larger run takes several tasks, so that a cell's limits bound a document, not the item count.
BATCH_ITEMS = 10_000
BATCH_BYTES = 8 * 2**20
BYTES_PER_CPU_SECOND = 20_000
# Past this, the cell's own limit applies.
MAX_CPU_SECONDS = 30


class _Outcome(msgspec.Struct, gc=False):
    value: js.Value = js.UNDEFINED
    error: str | None = None


_OUTCOMES = msgspec.json.Decoder(list[_Outcome])


@dataclass(frozen=True)
class Converter:
    """A function of a bundle, as `FORMAT.FUNCTION`, and the words that open its errors."""

    name: str
    failure: str
    # For a library that hostile text can keep busy: a task gets the CPU that its size warrants.
    backtracks: bool = False

    async def once(self, run: NodeRun, arguments: JsonObject, options: js.Value) -> js.Value:
        (outcome,) = await self._call(run, [arguments], {"options": _sendable(options)})
        return self._value_of(outcome)

    async def each(
        self,
        run: NodeRun,
        finish: Callable[[Item, int, js.Value], Produced],
        *,
        parameters: Sequence[str] = (),
        arguments: Callable[[Item, int], JsonObject] = lambda item, index: {},
        shared: JsonObject | None = None,
    ) -> list[Item]:
        """Call it for each item, and make the node's output of the results.

        Its one argument holds the named `parameters`, the item's `arguments` and what is `shared`.
        """
        varying = {name: run.reader(name) for name in parameters if run.parameters.varies(name)}
        fixed = {name: run.param(name) for name in parameters if name not in varying}
        jobs: list[JsonObject] = []
        unsent: dict[int, NodeError] = {}
        for index, item in enumerate(run.items):
            try:
                given = _sendable({name: read(index) for name, read in varying.items()})
                jobs.append(given | arguments(item, index))
            except NodeError as error:
                unsent[index] = error
                if not run.continue_on_fail:
                    break
        outcomes = iter(await self._call(run, jobs, _sendable(fixed | (shared or {}))))

        def produce(item: Item, index: int) -> Produced:
            if index in unsent:
                raise unsent[index]
            return finish(item, index, self._value_of(next(outcomes)))

        return run.each(produce)

    async def _call(
        self, run: NodeRun, jobs: list[JsonObject], shared: JsonObject
    ) -> list[_Outcome]:
        variables = {"converter": self.name, "shared": shared}

        async def convert(batch: Sequence[msgspec.Raw]) -> list[_Outcome]:
            limits = _limits_for(batch) if self.backtracks else None
            return _OUTCOMES.decode(
                await run.script(_SCRIPT, batch, mode="value", variables=variables, limits=limits)
            )

        search = Search(run, convert, lambda error: _Outcome(error=error.message))
        return [outcome for batch in _batches(jobs) for outcome in await search.answers(batch)]

    def _value_of(self, outcome: _Outcome) -> js.Value:
        if outcome.error is not None:
            raise NodeError(f"{self.failure}: {outcome.error}")
        return outcome.value


def _limits_for(batch: Sequence[msgspec.Raw]) -> Limits | None:
    seconds = 2 + sum(map(len, batch)) // BYTES_PER_CPU_SECOND
    return Limits(cpu_seconds=seconds) if seconds < MAX_CPU_SECONDS else None


def _batches(jobs: list[JsonObject]) -> Iterator[list[msgspec.Raw]]:
    batch: list[msgspec.Raw] = []
    size = 0
    for job in jobs:
        batch.append(msgspec.Raw(msgspec.json.encode(Item(job))))
        size += len(batch[-1])
        if len(batch) == BATCH_ITEMS or size >= BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _sendable(value: js.Value) -> js.Value:
    """Evaluated parameters as JSON: a date is marked as one, and `undefined` is left out."""
    if isinstance(value, js.Date):
        return {"$date": value.epoch_ms, "zone": value.zone}
    if isinstance(value, dict):
        return {key: _sendable(each) for key, each in value.items() if each is not js.UNDEFINED}
    if isinstance(value, list):
        return [None if each is js.UNDEFINED else _sendable(each) for each in value]
    # As null, NaN would pass for zero.
    return js.to_string(value) if isinstance(value, float) and not math.isfinite(value) else value
