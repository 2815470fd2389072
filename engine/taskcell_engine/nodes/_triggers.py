"""Triggers as start points: each passes on the items that the execution was started with."""

from typing import ClassVar
from zoneinfo import ZoneInfo

from taskcell_engine.node import Item, Node, NodeRun, NodeType, Outputs, Schema, Verbatim


class Trigger(NodeType):
    trigger = True

    def parameters(self, node: Node) -> Schema:
        # They say when the trigger fires, which does not bear on an execution that has begun.
        return dict.fromkeys(node.parameters, Verbatim())

    async def execute(self, run: NodeRun) -> Outputs:
        given = len(run.items) > 1 or run.items[0].json or run.items[0].binary
        return [run.items if given else [self.default_item(run)]]

    def default_item(self, run: NodeRun) -> Item:
        return Item({})


class Manual(Trigger):
    name = "n8n-nodes-base.manualTrigger"


class Start(Trigger):
    name = "n8n-nodes-base.start"


class Cron(Trigger):
    name = "n8n-nodes-base.cron"


class Interval(Trigger):
    name = "n8n-nodes-base.interval"


class Schedule(Trigger):
    name = "n8n-nodes-base.scheduleTrigger"
    versions = (1, 1.1, 1.2, 1.3, 1.4)

    def default_item(self, run: NodeRun) -> Item:
        now = run.services.clock.now().astimezone(ZoneInfo(run.timezone))
        timestamp = now.isoformat(timespec="milliseconds")
        time = f"{now.hour % 12 or 12}:{now:%M:%S} {'am' if now.hour < 12 else 'pm'}"
        ordinal = {1: "st", 21: "st", 31: "st", 2: "nd", 22: "nd", 3: "rd", 23: "rd"}
        return Item(
            {
                "timestamp": timestamp,
                "Readable date": f"{now:%B} {now.day}{ordinal.get(now.day, 'th')} {now:%Y}, {time}",
                "Readable time": time,
                "Day of week": f"{now:%A}",
                "Year": f"{now:%Y}",
                "Month": f"{now:%B}",
                "Day of month": f"{now:%d}",
                "Hour": f"{now:%H}",
                "Minute": f"{now:%M}",
                "Second": f"{now:%S}",
                "Timezone": f"{run.timezone} (UTC{timestamp[-6:]})",
            }
        )


class EventTrigger(Trigger):
    """One whose data comes from outside."""

    empty_fields: ClassVar[tuple[str, ...]] = ()

    def default_item(self, run: NodeRun) -> Item:
        run.warn("This trigger was given no data, so its item is empty. Use --input FILE")
        return Item({field: {} for field in self.empty_fields})


class Form(EventTrigger):
    name = "n8n-nodes-base.formTrigger"
    versions = (1, 2, 2.1, 2.2, 2.3, 2.4, 2.5, 2.6)


class Error(EventTrigger):
    name = "n8n-nodes-base.errorTrigger"
    empty_fields = ("execution", "workflow")


class Instance(EventTrigger):
    name = "n8n-nodes-base.n8nTrigger"


class Activation(EventTrigger):
    name = "n8n-nodes-base.workflowTrigger"


TRIGGERS = {
    kind.name: kind()
    for kind in (Manual, Start, Cron, Interval, Schedule, Form, Error, Instance, Activation)
}
