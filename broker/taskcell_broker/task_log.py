"""One structured log record for each task."""

import logging

from taskcell.messages import LANGUAGE_NAMES, VERDICTS
from taskcell.v1 import task_pb2 as pb
from taskcell_broker.job import Job

log = logging.getLogger("taskcell.broker")


def log_task(job: Job, result: pb.Result) -> None:
    """It leaves out the error's message, which can quote the script or its items."""
    verdict = VERDICTS[result.verdict]
    facts = {
        "task": job.id,
        "tenant": job.share.name,
        "language": LANGUAGE_NAMES[job.language],
        "verdict": verdict,
        "runs": job.runs,
        "queued_seconds": round(result.timings.queued, 6),
        "wall_seconds": round(result.usage.wall_seconds, 6),
        "cpu_seconds": round(result.usage.cpu_seconds, 6),
    }
    log.log(
        logging.WARNING if verdict.is_service_fault else logging.DEBUG, "task ended", extra=facts
    )
