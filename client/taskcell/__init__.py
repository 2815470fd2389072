"""Run other people's Python and JavaScript in confined cells."""

from taskcell.async_client import AsyncClient
from taskcell.client import Client
from taskcell.endpoint import Tls
from taskcell.errors import (
    BrokerUnavailable,
    HostError,
    InvalidInput,
    QuotaExceeded,
    Refused,
    TaskcellError,
    TaskError,
    Unauthorized,
)
from taskcell.options import Limits
from taskcell.result import Result, Timings, Usage
from taskcell.verdict import Verdict

__all__ = [
    "AsyncClient",
    "BrokerUnavailable",
    "Client",
    "HostError",
    "InvalidInput",
    "Limits",
    "QuotaExceeded",
    "Refused",
    "Result",
    "TaskError",
    "TaskcellError",
    "Timings",
    "Tls",
    "Unauthorized",
    "Usage",
    "Verdict",
]
