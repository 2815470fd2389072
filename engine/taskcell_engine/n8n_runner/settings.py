"""The variables that n8n's own runners read, with the meaning that they have there."""

import secrets
from dataclasses import dataclass, field
from typing import Self
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from yarl import URL

from taskcell import InvalidInput, Limits
from taskcell_engine.n8n_runner.variables import Variables

_AUTH_TOKEN, _GRANT_TOKEN = SECRET_VARIABLES = ("N8N_RUNNERS_AUTH_TOKEN", "N8N_RUNNERS_GRANT_TOKEN")
MEMORY_VARIABLE = "N8N_RUNNERS_MAX_OLD_SPACE_SIZE"
TIMEOUT_VARIABLE = "N8N_RUNNERS_TASK_TIMEOUT"

_MIB = 1 << 20
# n8n reads a message into one V8 string, whatever its own limit says.
_MAX_MESSAGE_BYTES = 500 * _MIB
# The most that a broker can be asked for.
_MAX_ITEMS_BYTES = 250 * _MIB
_MAX_PORT = 65535
_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}
_LOG_LEVELS = {"debug": "debug", "info": "info", "warn": "warning", "error": "error"}


@dataclass(frozen=True, kw_only=True)
class Settings:
    """docs/n8n-runner.md names the variable behind each."""

    url: URL
    auth_token: str = field(repr=False)
    grant: str = field(repr=False)
    runner_id: str
    concurrency: int
    task_seconds: int
    drain_seconds: int
    memory_mib: int | None
    message_bytes: int
    timezone: str
    log_level: str
    health_address: tuple[str | None, int] | None

    @classmethod
    def read(cls, given: Variables) -> Self:
        auth_token, grant = given.text(_AUTH_TOKEN), given.text(_GRANT_TOKEN)
        if not (auth_token or grant):
            raise InvalidInput(f"set {_AUTH_TOKEN} to the value that n8n has")
        return cls(
            url=_broker_url(given) / given.text("N8N_RUNNERS_PATH", "/runners").strip("/"),
            auth_token=auth_token,
            grant=grant,
            runner_id=given.text("N8N_RUNNERS_ID", f"taskcell-{secrets.token_hex(8)}"),
            concurrency=given.number("N8N_RUNNERS_MAX_CONCURRENCY", 10, most=1000),
            task_seconds=given.number(TIMEOUT_VARIABLE, 300, most=10**9),
            drain_seconds=given.number("N8N_RUNNERS_GRACEFUL_SHUTDOWN_TIMEOUT", 30, least=0),
            memory_mib=given.number(MEMORY_VARIABLE, 0, least=16, most=2**32 - 1) or None,
            message_bytes=min(given.number("N8N_RUNNERS_MAX_PAYLOAD", 1 << 30), _MAX_MESSAGE_BYTES),
            timezone=_timezone(given),
            log_level=given.choice("N8N_RUNNERS_LAUNCHER_LOG_LEVEL", _LOG_LEVELS, "info"),
            health_address=_health_address(given),
        )

    def limits(self, *, is_shared: bool) -> Limits:
        """A shared broker would refuse more than its tenant has. A private one comes near n8n."""
        if is_shared:
            return Limits(memory_mib=self.memory_mib)
        return Limits(
            wall_seconds=self.task_seconds,
            cpu_seconds=self.task_seconds,
            memory_mib=self.memory_mib,
            items_bytes=_MAX_ITEMS_BYTES,
            result_bytes=_MAX_ITEMS_BYTES,
        )


def _broker_url(given: Variables) -> URL:
    name = "N8N_RUNNERS_TASK_BROKER_URI"
    text = given.text(name, "http://127.0.0.1:5679")
    try:
        url = URL(text if "://" in text else f"http://{text}")
    except ValueError:
        url = URL()
    if url.scheme not in ("http", "https") or not url.host or url.user or url.password:
        raise InvalidInput(f"{name} must have the form http://HOST:PORT")
    return url


def _timezone(given: Variables) -> str:
    name = given.text("GENERIC_TIMEZONE", "America/New_York")
    try:
        return ZoneInfo(name).key
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise InvalidInput(f"GENERIC_TIMEZONE: {name!r} is not a known time zone") from None


def _health_address(given: Variables) -> tuple[str | None, int] | None:
    """Probes written for n8n's launcher come from outside its container, to any interface."""
    host = given.text("N8N_RUNNERS_HEALTH_CHECK_SERVER_HOST")
    if port := given.number("N8N_RUNNERS_LAUNCHER_HEALTH_CHECK_PORT", 0, most=_MAX_PORT):
        return host or None, port
    if not given.choice("N8N_RUNNERS_HEALTH_CHECK_SERVER_ENABLED", _BOOLEANS, "false"):
        return None
    port = given.number("N8N_RUNNERS_HEALTH_CHECK_SERVER_PORT", 5681, least=0, most=_MAX_PORT)
    return host or "127.0.0.1", port
