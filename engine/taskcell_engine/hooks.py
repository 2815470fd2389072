"""Where storage, progress and reports attach to an execution."""

from taskcell_engine.state import RunRecord, Step
from taskcell_engine.surroundings import Scene


class Hooks:
    """Override what you need. Sub-workflows call the same hooks, with a scene of their own.

    During `node_finished` and `execution_finished`, the execution is in a state to be saved.
    """

    async def execution_started(self, scene: Scene) -> None:
        """Before the first step."""

    async def node_started(self, scene: Scene, step: Step) -> None:
        """The step has been taken off the stack."""

    def node_logged(self, scene: Scene, step: Step, line: str) -> None:
        """A script has printed a line."""

    async def node_finished(self, scene: Scene, step: Step, record: RunRecord) -> None:
        """The run is recorded, and its items are on their way to the next nodes."""

    async def node_skipped(self, scene: Scene, node: str, reason: str) -> None:
        """Items reached a node that did not run with them."""

    async def execution_finished(self, scene: Scene) -> None:
        """The execution has ended, or is waiting."""
