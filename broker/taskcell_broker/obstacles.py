"""Tells a caller why its task did not start."""

from taskcell.messages import LANGUAGE_NAMES
from taskcell_broker.ledger import Ticket
from taskcell_broker.scheduler import Obstacle

_REASONS = {
    Obstacle.NO_RUNNER: "no runner serves {language}",
    Obstacle.TOO_LARGE: "no runner has the {memory:,} MiB of memory that it asks for",
    Obstacle.OWN_CONCURRENCY: "its tenant is at its own quota of {concurrency} tasks at once",
    Obstacle.OWN_CELLS: "its tenant is at its own quota of tasks that wait for host replies",
    Obstacle.UNREAD_RESULTS: "its caller has not read earlier results",
    Obstacle.NO_SLOT: "all runners are busy",
    Obstacle.NO_MEMORY: "all runners are busy, with too little memory left",
}


def explain(obstacle: Obstacle, ticket: Ticket) -> str:
    return _REASONS[obstacle].format(
        language=LANGUAGE_NAMES[ticket.language],
        memory=ticket.memory_mib,
        concurrency=ticket.share.tenant.concurrency,
    )
