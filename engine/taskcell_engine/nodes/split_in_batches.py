"""Loop Over Items: hands out a batch on each run, and at the end all that came back."""

from taskcell_engine.expressions import js
from taskcell_engine.lineage import linked_to
from taskcell_engine.node import (
    Group,
    Item,
    Link,
    Node,
    NodeError,
    NodeRun,
    NodeType,
    Outputs,
    Schema,
)


class LoopOverItems(NodeType):
    name = "n8n-nodes-base.splitInBatches"
    versions = (1, 2, 3)
    per_item = False
    any_json = True

    def parameters(self, node: Node) -> Schema:
        return {"batchSize": 1 if node.version >= 3 else 10, "options": Group(reset=False)}

    def outputs(self, node: Node) -> int:
        return 1 if node.version == 1 else 2

    async def execute(self, run: NodeRun) -> Outputs | None:
        size = _batch_size(run)
        starting = "pending" not in run.held or run.param("options.reset") is True
        batch = _first_batch(run, size) if starting else _next_batch(run, size)
        run.context["noItemsLeft"] = not run.held["pending"]
        if run.version == 1:
            return [batch] if batch else None
        run.context["done"] = not batch
        done = [] if batch else run.held["returned"][:]
        return [batch, done] if run.version == 2 else [done, batch]


def _batch_size(run: NodeRun) -> int:
    written = run.param("batchSize")
    size = js.to_number(written)
    if not size >= 1:
        raise NodeError(f"The batch size must be 1 or more, not {js.stringify(written)}")
    return int(min(size, 2**53))


def _first_batch(run: NodeRun, size: int) -> list[Item]:
    run.context.update(currentRunIndex=0, maxRunIndex=-(-len(run.items) // size))
    # Later runs have another input, so these items must name where they came from. They are kept
    # last first, which makes taking a batch cost only its size.
    source = run.view.source
    run.held["pending"] = [
        run.items[index].linked(Link(index, 0, source))
        for index in range(len(run.items) - 1, size - 1, -1)
    ]
    run.held["returned"] = []
    return run.items[:size]


def _next_batch(run: NodeRun, size: int) -> list[Item]:
    run.context["currentRunIndex"] += 1
    if run.view.source:
        run.held["returned"] += linked_to(run.view.source, run.items)
    pending = run.held["pending"]
    return [pending.pop() for _ in range(min(size, len(pending)))]


NODE = LoopOverItems()
