"""Why a node did not run, worked out from what the execution left behind."""

from dataclasses import dataclass
from functools import cached_property

from taskcell_engine import scheduling
from taskcell_engine.picture.history import History, lists_in
from taskcell_engine.picture.labels import listed
from taskcell_engine.state import UNDER_WAY
from taskcell_engine.workflow import Connection


@dataclass(frozen=True)
class Reason:
    """A few words for the node's card, and a sentence or two for its panel."""

    brief: str
    text: str


@dataclass
class Idleness:
    """The reasons within one execution."""

    history: History

    def reason(self, node: str) -> Reason:
        """For a node that has no run."""
        if self.history.is_sub_node(node):
            return self._unused(node)
        return (
            self._outside_plan(node)
            or self._short_of_input(node)
            or self._cut_off(node)
            or self._passed_over(node)
            or self._starved(node)
        )

    def leftover(self, node: str) -> str | None:
        """For a node that has run: why other items that reached it made no run."""
        cause = self._left_waiting.get(node)
        return cause and f"More items reached it and made no run: {cause}."

    def _unused(self, node: str) -> Reason:
        workflow = self.history.workflow
        if workflow.nodes[node].disabled:
            return Reason("disabled", "It is disabled.")
        owners = listed(wire.target for wire in workflow.attachments if wire.source == node)
        return Reason("not called", f"It runs only when {owners} calls it, and no call came.")

    def _outside_plan(self, node: str) -> Reason | None:
        workflow, plan = self.history.workflow, self.history.plan
        if node in plan.nodes:
            return None
        if plan.until is not None and node in self._after_start:
            return Reason(
                "outside --until",
                f"Only the nodes that lead to '{plan.until}' were asked for (--until).",
            )
        apart = f"The execution started at '{plan.start}', and no connection leads here from it."
        if workflow.nodes[node].disabled:
            return Reason("disabled", f"It is disabled. {apart}")
        return Reason("not reachable", apart)

    def _short_of_input(self, node: str) -> Reason | None:
        cause = self._left_waiting.get(node)
        return Reason("an input never came", f"Items reached it, but {cause}.") if cause else None

    def _cut_off(self, node: str) -> Reason | None:
        execution = self.history.execution
        if node not in self._still_ahead:
            return None
        result, stack = execution.data.result_data, execution.data.execution_data.stack
        current = stack[0].node if stack else None
        if execution.status == "waiting":
            return Reason("not yet", f"The execution is waiting at '{current}'.")
        if execution.status in UNDER_WAY:
            return Reason("not yet", "The execution has not got this far yet.")
        if result.error and result.error.node_name:
            cause = f"The execution stopped when '{result.error.node_name}' failed"
        else:
            cause = result.error.message if result.error else "The execution stopped"
        turn = "It was running, or about to." if node == current else "Its turn never came."
        return Reason("stopped first", f"{turn} {cause.rstrip('.')}.")

    def _passed_over(self, node: str) -> Reason | None:
        workflow = self.history.workflow
        fed = {way.input for way in workflow.incoming(node) if self._carried_items(way)}
        if fed and 0 not in fed and not workflow.depth_first:
            return Reason(
                "an input never came",
                "In the v0 order it needs items on its first input, and none came.",
            )
        if fed or node == self.history.plan.start:
            return Reason("no output", "It had its turn, and gave nothing to record.")
        return None

    def _starved(self, node: str) -> Reason:
        workflow, runs = self.history.workflow, self.history.runs
        ways = workflow.incoming(node)
        causes = [self._gave_nothing(way) for way in ways if runs.get(way.source)]
        if idle := [way.source for way in ways if not runs.get(way.source)]:
            causes.append(f"{listed(idle)} did not run")
        causes = list(dict.fromkeys(causes)) or ["nothing is connected to it"]
        text = f"No items reached it: {'; '.join(causes)}."
        if workflow.nodes[node].disabled:
            return Reason("disabled", f"It is disabled, so it would only pass items on. {text}")
        return Reason("no items came", text)

    def _gave_nothing(self, way: Connection) -> str:
        if way.source == self.history.plan.until:
            return f"the execution ended at '{way.source}' (--until)"
        name = self.history.output_name(way.source, way.output)
        cause = f"'{way.source}' gave none" + (f" on '{name}'" if name else "")
        if name == "done" and self._is_stalled_loop(way.source):
            return f"{cause}, because nothing came back to it from its latest batch"
        return cause

    def _is_stalled_loop(self, node: str) -> bool:
        outputs = enumerate(lists_in(self.history.runs[node][-1].data))
        return any(items and self.history.output_name(node, n) == "loop" for n, items in outputs)

    def _carried_items(self, way: Connection) -> bool:
        runs = self.history.runs.get(way.source, ())
        return way.source != self.history.plan.until and any(r.output(way.output) for r in runs)

    @cached_property
    def _after_start(self) -> set[str]:
        return set(self.history.workflow.downstream(self.history.plan.start))

    @cached_property
    def _left_waiting(self) -> dict[str, str]:
        if self._still_ahead:
            return {}
        return dict(scheduling.left_waiting(self.history.plan, self.history.execution.data))

    @cached_property
    def _still_ahead(self) -> set[str]:
        """The nodes that items could have reached, had the execution gone on."""
        execution = self.history.execution
        todo = execution.data.execution_data
        if execution.status in (*UNDER_WAY, "crashed"):
            # It may have been saved in the middle of a step, which is then on no list.
            return set(self.history.plan.nodes)
        if not todo.stack:
            return set()
        ahead: set[str] = set()
        for node in (*(step.node for step in todo.stack), *todo.waiting):
            if node not in ahead:
                ahead.update([node, *self.history.workflow.downstream(node)])
        return ahead
