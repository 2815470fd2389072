"""A workflow and its execution, indexed for looking back."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from heapq import heappop, heappush
from itertools import chain
from typing import NamedTuple

from msgspec import UnsetType
from msgspec.structs import astuple

from taskcell_engine.items import Item, Source
from taskcell_engine.lineage import Lineage, Place
from taskcell_engine.picture.labels import counted, output_names
from taskcell_engine.plan import Plan, draft_plan
from taskcell_engine.state import Execution, Ports, RunRecord
from taskcell_engine.workflow import Workflow


class Hop(NamedTuple):
    """Some items of one output, in order, each with the items that it was made from."""

    source: Source
    parents: dict[int, list[Place]]


def lists_in(ports: Ports | UnsetType | None) -> Sequence[Sequence[Item]]:
    """The items on each port, whether it is a main one or a sub-node's."""
    kinds = astuple(ports) if isinstance(ports, Ports) else ()
    return [items or () for kind in kinds if isinstance(kind, list) for items in kind]


@dataclass
class History:
    """What happened in one execution, which need not have ended."""

    workflow: Workflow
    execution: Execution
    _output_names: dict[str, list[str]] = field(default_factory=dict, init=False)

    @property
    def runs(self) -> Mapping[str, Sequence[RunRecord]]:
        return self.execution.data.result_data.run_data

    @cached_property
    def steps(self) -> dict[tuple[str, int], int]:
        """The node and the index of each run, numbered from 1 in the order that they ran."""
        runs = [(node, run) for node, records in self.runs.items() for run in range(len(records))]
        runs.sort(key=lambda step: self.runs[step[0]][step[1]].execution_index)
        return {step: number for number, step in enumerate(runs, 1)}

    @cached_property
    def plan(self) -> Plan:
        """The plan that the execution followed."""
        state = self.execution.data
        begun = chain(self.steps, ((step.node, 0) for step in state.execution_data.stack))
        return draft_plan(
            self.workflow,
            start=next((node for node, _ in begun if not self.is_sub_node(node)), None),
            until=state.start_data.destination_node,
            pins=state.result_data.pin_data,
        )

    def is_sub_node(self, node: str) -> bool:
        return node in self._sub_nodes

    def output_name(self, node: str, index: int) -> str:
        names = self._outputs_of(node)
        return names[index] if index < len(names) else f"output {index}"

    def record(self, source: Source) -> RunRecord:
        return self.runs[source.node][source.run]

    def items(self, source: Source) -> Sequence[Item]:
        outputs = lists_in(self.record(source).data)
        return outputs[source.output] if source.output < len(outputs) else ()

    def totals(self, node: str) -> Counter[int]:
        """The number of items that have left by each of a node's outputs, over all its runs."""
        totals: Counter[int] = Counter()
        for record in self.runs.get(node, ()):
            if record.execution_status != "waiting":
                totals.update(dict(enumerate(map(len, lists_in(record.data)))))
        return totals

    def warnings(self, node: str, record: RunRecord) -> list[str]:
        """A run's own, and one for the failed items that its On Error setting let go on."""
        outputs, setting = lists_in(record.data), self.workflow.nodes[node].on_error
        warnings = [hint.message for hint in record.hints]
        if record.error or setting == "stopWorkflow":
            return warnings
        if setting == "continueErrorOutput":
            failed = len(record.output(len(self._outputs_of(node)) - 1))
        else:
            failed = sum(bool(item.fields.get("error")) for items in outputs for item in items)
        if failed:
            warnings.append(f"{counted(failed, 'item')} left with an error, and it went on.")
        return warnings

    def is_troubled(self, node: str, record: RunRecord) -> bool:
        return record.tries > 1 or bool(self.warnings(node, record))

    def trail(
        self, starts: Mapping[Source, Iterable[int]], widest: int | None = None
    ) -> Iterator[Hop]:
        """These items and their ancestors, latest first, by at most `widest` parents of each.

        Parents come from earlier runs, so each output comes up once, with all that is asked of it.
        """
        lineage = Lineage(self.runs)
        wanted = {source: set(indexes) for source, indexes in starts.items()}
        queue = sorted(map(self._latest_first, wanted))
        while queue:
            source = heappop(queue)[-1]
            parents = lineage.parents(source, sorted(wanted.pop(source)))
            for places in parents.values():
                for parent, index in places[:widest]:
                    if parent not in wanted:
                        wanted[parent] = set()
                        heappush(queue, self._latest_first(parent))
                    wanted[parent].add(index)
            yield Hop(source, parents)

    def dead_end(self, source: Source) -> str:
        """Why an item here has no parent."""
        feeder = next(filter(None, self.record(source).source), None)
        if feeder is None:
            return "The execution started here."
        if self.is_sub_node(source.node):
            return f"This is an answer to '{feeder.node}', not made from an item."
        return "The trail breaks here: this node did not link an item to its input (pairedItem)."

    def _outputs_of(self, node: str) -> list[str]:
        if node not in self._output_names:
            self._output_names[node] = output_names(self.workflow.nodes[node])
        return self._output_names[node]

    def _latest_first(self, source: Source) -> tuple[int, int, Source]:
        return -self.record(source).execution_index, source.output, source

    @cached_property
    def _sub_nodes(self) -> set[str]:
        attached = {wire.source for wire in self.workflow.attachments}
        return {node for node in attached if not self.workflow.incoming(node)}
