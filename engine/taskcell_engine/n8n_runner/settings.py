"""The variables that n8n's own runners read, with the meaning that they have there."""

import math
import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from yarl import URL

from taskcell import InvalidInput, Limits

_PREFIX = "N8N_RUNNERS_"
SECRET_VARIABLES = (f"{_PREFIX}AUTH_TOKEN", f"{_PREFIX}GRANT_TOKEN")

_MIB = 1 << 20
# n8n reads a message into one V8 string, whatever its own limit says.
_MAX_MESSAGE_BYTES = 500 * _MIB
# The most that a broker can be asked for.
_MAX_ITEMS_BYTES = 250 * _MIB
_MAX_LOG_BYTES = 4 * _MIB


@dataclass(frozen=True, kw_only=True)
class Settings:
    """docs/n8n-runner.md names the variable behind each."""

    url: URL
    auth_token: str = field(repr=False)
    grant: str = field(repr=False)
    runner_id: str
    concurrency: int
    task_seconds: float
    drain_seconds: float
    message_bytes: int
    timezone: str
    health_address: tuple[str, int] | None

    @classmethod
    def from_environment(cls, environment: Mapping[str, str]) -> Self:
        given = _Variables(environment)
        auth_token, grant = given.secret("AUTH_TOKEN"), given.secret("GRANT_TOKEN")
        if not (auth_token or grant):
            raise InvalidInput(f"set {_PREFIX}AUTH_TOKEN to the value that n8n has")
        return cls(
            url=_url(given.text("TASK_BROKER_URI", "http://127.0.0.1:5679"))
            / given.text("PATH", "/runners").strip("/"),
            auth_token=auth_token,
            grant=grant,
            runner_id=given.text("ID", f"taskcell-{secrets.token_hex(8)}"),
            concurrency=given.number("MAX_CONCURRENCY", 10, most=1000),
            task_seconds=given.number("TASK_TIMEOUT", 300, most=10**9),
            drain_seconds=given.number("GRACEFUL_SHUTDOWN_TIMEOUT", 30, least=0),
            message_bytes=min(given.number("MAX_PAYLOAD", 1 << 30), _MAX_MESSAGE_BYTES),
            timezone=_timezone(environment.get("GENERIC_TIMEZONE") or "America/New_York"),
            health_address=_health_address(given),
        )

    def limits(self, memory_mib: int | None) -> Limits:
        """As near to n8n's own as a private broker goes."""
        return Limits(
            wall_seconds=self.task_seconds,
            cpu_seconds=self.task_seconds,
            memory_mib=memory_mib,
            items_bytes=_MAX_ITEMS_BYTES,
            result_bytes=_MAX_ITEMS_BYTES,
            log_bytes=_MAX_LOG_BYTES,
        )


class _Variables:
    def __init__(self, environment: Mapping[str, str]) -> None:
        self._environment = environment

    def text(self, name: str, default: str = "") -> str:
        return self._environment.get(_PREFIX + name, "").strip() or default

    def secret(self, name: str) -> str:
        """As in n8n, `NAME_FILE` may say where it is kept."""
        if self.text(name) or not (path := self.text(f"{name}_FILE")):
            return self.text(name)
        try:
            return Path(path).read_text(encoding="utf-8-sig", errors="replace").strip()
        except OSError as error:
            problem = f"cannot read {path}: {error.strerror}"
            raise InvalidInput(f"{_PREFIX}{name}_FILE: {problem}") from None

    def number(self, name: str, default: int, *, least: int = 1, most: float = math.inf) -> int:
        text = self.text(name, str(default))
        if not (text.isdecimal() and least <= int(text) <= most):
            span = f"of at least {least}" if most == math.inf else f"from {least} to {most:,}"
            raise InvalidInput(f"{_PREFIX}{name} must be a whole number {span}, not {text!r}")
        return int(text)


def _url(text: str) -> URL:
    try:
        url = URL(text if "://" in text else f"http://{text}")
    except ValueError:
        url = URL()
    if url.scheme not in ("http", "https") or not url.host or url.user or url.password:
        raise InvalidInput(f"{_PREFIX}TASK_BROKER_URI must have the form http://HOST:PORT")
    return url


def _timezone(name: str) -> str:
    try:
        return ZoneInfo(name).key
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise InvalidInput(f"GENERIC_TIMEZONE: {name!r} is not a known time zone") from None


def _health_address(given: _Variables) -> tuple[str, int] | None:
    if given.text("HEALTH_CHECK_SERVER_ENABLED").lower() not in ("true", "1"):
        return None
    port = given.number("HEALTH_CHECK_SERVER_PORT", 5681, least=0, most=65535)
    return given.text("HEALTH_CHECK_SERVER_HOST", "127.0.0.1"), port
