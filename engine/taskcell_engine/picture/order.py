"""Why a run came when it did. These are the rules of scheduling.py, put into words."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

from taskcell_engine.items import Source
from taskcell_engine.picture.history import History


@dataclass
class Order:
    """The explanations within one execution."""

    history: History

    def explain(self, node: str, run: int) -> str:
        sources = self.history.runs[node][run].source
        feeders = [source for source in sources if source]
        if not feeders:
            return "The execution started here."
        if self.history.is_sub_node(node):
            return f"'{feeders[0].node}' called it."
        if len(sources) > 1:
            return self._join(sources, feeders)
        feeder = feeders[0]
        if all(way.source != feeder.node for way in self.history.workflow.incoming(node)):
            return (
                f"The v0 order started it with an empty item, when items from '{feeder.node}' "
                "reached a node with several inputs that it also feeds."
            )
        return self._branch(node, run, feeder)

    def _join(self, sources: list[Source | None], feeders: list[Source]) -> str:
        if missing := [str(n) for n, source in enumerate(sources, 1) if source is None]:
            return (
                f"Nothing came on input {' or '.join(missing)}, so it waited until no other node "
                "was left to run, and went on with what it had."
            )
        last = max(feeders, key=lambda source: self.history.record(source).execution_index)
        return f"It waited for each of its inputs. The last came from '{last.node}'."

    def _branch(self, node: str, run: int, feeder: Source) -> str:
        siblings = self._fed_by[feeder.node, feeder.run]
        place = siblings.index((node, run))
        earlier = [name for name, _ in siblings[:place] if name != node]
        later = [name for name, _ in siblings[place + 1 :] if name != node]
        if not earlier and not later:
            return f"'{feeder.node}' sent it items."
        sentences = [f"'{feeder.node}' fed more than one branch."]
        sentences += [f"This one ran after {self._rival(name, node)}." for name in earlier[-1:]]
        sentences += [f"This one came before {self._rival(name, node)}." for name in later[:1]]
        if self.history.workflow.depth_first:
            sentences.append("Each branch runs to its end before the next starts.")
        else:
            sentences.append("In the v0 order, branches take turns, a node at a time.")
        return " ".join(sentences)

    def _rival(self, rival: str, node: str) -> str:
        """The other branch, with what ranks it against this one."""
        workflow = self.history.workflow
        (rival_y, rival_x), (y, x) = workflow.canvas_order(rival), workflow.canvas_order(node)
        if not workflow.depth_first:
            return f"'{rival}', by the order of the outputs and their connections"
        if rival_y != y:
            return f"'{rival}', which is {'higher' if rival_y < y else 'lower'} on the canvas"
        if rival_x != x:
            return f"'{rival}', which is level and further {'left' if rival_x < x else 'right'}"
        return f"'{rival}', which has the same position, so the order of the connections decides"

    @cached_property
    def _fed_by(self) -> dict[tuple[str, int], list[tuple[str, int]]]:
        """For each run, the nodes of one input that it fed, in the order that they took turns."""
        history, fed = self.history, defaultdict(list)
        wired = {(way.source, way.target) for way in history.workflow.connections}
        turns = [(node, run, history.runs[node][run].source) for node, run in history.steps]
        # Those that the execution did not get to still tell why the others came first.
        turns += [(s.node, -1, s.source.main) for s in history.execution.data.execution_data.stack]
        for node, run, sources in turns:
            if len(sources) == 1 and (source := sources[0]) and (source.node, node) in wired:
                fed[source.node, source.run].append((node, run))
        return fed
