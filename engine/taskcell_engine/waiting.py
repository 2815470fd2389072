"""Suspending an execution, and setting it going again. These functions do no I/O.

A node suspends its execution with `run.wait_until` or `wait_for_call`, and then returns what it is
to put out when the time is up.
"""

from abc import abstractmethod
from dataclasses import dataclass
from datetime import UTC, datetime

from msgspec.structs import replace

from taskcell_engine.items import Item, Outputs
from taskcell_engine.node import Node, NodeRun, NodeType
from taskcell_engine.outcome import link_automatically
from taskcell_engine.state import Execution, Ports

INDEFINITELY = datetime(3000, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class Confirm:
    """A page with one button, which sends the request again as a POST."""

    question: str
    button: str


class Resumable(NodeType):
    """A node that decides for itself what a call to its URL means."""

    @abstractmethod
    def answer(
        self, node: Node, items: list[Item], method: str, request: Item
    ) -> Outputs | Confirm:
        """The outputs to go on with. `Confirm`, or a `NodeError`, leaves the execution waiting.

        `items` are the node's input, and `request` is an item like a Webhook's. Calls that race are
        all answered, and one answer is used.
        """


class CallsInOrder(NodeType):
    """A node that, run again with the same input, calls the same sub-workflows in the same order.

    After a wait, a crash or a retry, each call carries on with the execution that it had begun.
    """


def wait_for_call(run: NodeRun, until: datetime = INDEFINITELY, suffix: str = "") -> str:
    """Suspend the execution once this run has returned. Returns the only URL that resumes it."""
    scene = run.view.scene
    run.wait_until(until)
    scene.execution.data.execution_data.resume_suffix = suffix = suffix.strip("/")
    return scene.services.resume_url(scene.execution, suffix)


def wake(execution: Execution, outputs: Outputs | None = None) -> None:
    """End the wait. The node puts out `outputs`, or else what it returned when it suspended."""
    *callers, sleeper = execution.with_callees()
    for caller in callers:
        _run_last_node_again(caller)
    state = sleeper.data
    step = state.execution_data.stack.pop(0)
    runs = state.result_data.run_data[step.node]
    runs[-1] = replace(runs[-1], execution_status="success")
    if outputs is not None:
        runs[-1].data = Ports(main=[*link_automatically(step.linked_inputs(), outputs)])
    state.execution_data.woken = True
    _set_running(sleeper)


def retry(execution: Execution) -> None:
    """Go back to just before the node that failed, or that was stopped."""
    for stopped in execution.with_callees():
        last = stopped.data.last_run
        # If it was cancelled while it waited, the wait begins again.
        if last and (last.data is None or last.execution_status == "waiting"):
            _run_last_node_again(stopped)
        else:
            _set_running(stopped)


def _run_last_node_again(execution: Execution) -> None:
    """Its step is on the stack already."""
    execution.data.drop_last_run()
    _set_running(execution)


def _set_running(execution: Execution) -> None:
    execution.status, execution.stopped_at = "running", None
    execution.data.result_data.error = execution.data.wait_till = None
    execution.data.execution_data.resume_suffix = None
