"""The tenants file. docs/broker.md explains each setting."""

import hashlib
import os
import secrets
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self, TypeVar

import msgspec
from msgspec import Meta

from taskcell import InvalidInput

MIB = 1 << 20
MIN_MEMORY_MIB = 16

Digest = Annotated[str, Meta(pattern=r"\Asha256:[0-9a-f]{64}\Z")]
Positive = Annotated[float, Meta(gt=0, le=10**9)]
Count = Annotated[int, Meta(gt=0, lt=2**32)]
PayloadBytes = Annotated[int, Meta(gt=0, le=250 * MIB)]  # leaves room in a gRPC message
PythonPackage = Annotated[str, Meta(pattern=r"\A[A-Za-z_]\w*\Z")]
NpmPackage = Annotated[str, Meta(pattern=r"\A(@[\w-][\w.-]*/)?[\w-][\w.-]*\Z")]

# What to say about a setting, where msgspec would quote a pattern or leave out the choices.
_ADVICE = {
    "tokens[": "write the whole hash that `taskcell token` prints, not the token",
    "python_packages[": "write the top-level name that a script imports, such as sklearn",
    "npm_packages[": "write a package's name, such as lodash or @scope/name",
    "reuse_cells": 'write "none", "javascript" or "all"',
    "tenants": "give each tenant a table of its own, such as [tenants.acme]",
}


class Section(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A misspelt key is an error, because ignoring it could lift a quota."""


S = TypeVar("S", bound=Section)


class Ceilings(Section, frozen=True):
    wall_seconds: Positive = 60
    cpu_seconds: Positive = 60
    memory_mib: Annotated[int, Meta(ge=MIN_MEMORY_MIB, lt=2**32)] = 512
    items_bytes: PayloadBytes = 128 * MIB
    result_bytes: PayloadBytes = 128 * MIB
    log_bytes: Annotated[int, Meta(gt=0, le=4 * MIB)] = MIB
    host_calls: Count = 100_000


class Tenant(Section, frozen=True):
    tokens: tuple[Digest, ...] = ()
    weight: Positive = 1
    concurrency: Count = 64
    queue_tasks: Count = 10_000
    queue_mib: Count = 512
    queue_seconds: Positive = 60
    tasks_per_second: Positive | None = None
    python_packages: tuple[PythonPackage, ...] = ("numpy", "pandas")
    npm_packages: tuple[NpmPackage, ...] = ()
    reuse_cells: Literal["none", "javascript", "all"] = "javascript"
    limits: Ceilings = Ceilings()


class _File(Section, frozen=True):
    runner_tokens: tuple[Digest, ...] = ()
    operator_tokens: tuple[Digest, ...] = ()
    queue_mib: Count = 4096
    defaults: dict[str, Any] = {}
    tenants: dict[str, dict[str, Any]] = {}


class Principal(NamedTuple):
    """Whom a token stands for."""

    tenant: str | None = None
    is_runner: bool = False
    is_operator: bool = False


@dataclass(frozen=True)
class Config:
    tenants: Mapping[str, Tenant]
    principals: Mapping[str, Principal]
    queue_mib: int = _File().queue_mib
    is_private: bool = False
    """The caller started this broker, so limits are defaults that it may raise."""

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            return cls.parse(path.read_text(encoding="utf-8-sig"))
        except OSError as error:
            raise InvalidInput(f"cannot read {path}: {error.strerror}") from None
        except UnicodeDecodeError as error:
            raise InvalidInput(f"{path}: byte {error.start} is not UTF-8; save it so") from None
        except RecursionError:
            raise InvalidInput(f"{path} is nested too deeply") from None
        except ValueError as error:
            raise InvalidInput(f"{path}: {error}") from None

    @classmethod
    def parse(cls, text: str) -> Self:
        file = _convert(tomllib.loads(text), _File, "")
        if "tokens" in file.defaults:
            raise InvalidInput("[defaults] cannot hold tokens, as each belongs to one tenant")
        _convert(file.defaults, Tenant, "in [defaults]: ")
        tenants = {
            name: _convert(_over(file.defaults, table), Tenant, f"in [tenants.{name}]: ")
            for name, table in file.tenants.items()
        }
        if not tenants:
            raise InvalidInput("it names no tenant; add a table such as [tenants.acme]")
        grants = [(token, Principal(is_runner=True)) for token in file.runner_tokens]
        grants += [(token, Principal(is_operator=True)) for token in file.operator_tokens]
        grants += [(token, Principal(name)) for name in tenants for token in tenants[name].tokens]
        principals: dict[str, Principal] = {}
        for token, principal in grants:
            if principals.setdefault(token, principal) != principal:
                raise InvalidInput(f"the token {token[:15]}… is given to two holders")
        return cls(tenants, principals, file.queue_mib)

    @classmethod
    def for_own_user(cls, token: str, runner_token: str | None) -> Self:
        """One tenant, who is also the operator. Without a runner token, the broker is private."""
        principals = {digest(token): Principal("local", is_operator=True)}
        if runner_token:
            principals[digest(runner_token)] = Principal(is_runner=True)
        settings: dict[str, Any] = {"concurrency": 1024, "queue_seconds": 3600}
        for key in ("python_packages", "npm_packages"):
            if (names := os.environ.get(f"TASKCELL_{key.upper()}")) is not None:
                settings[key] = names.replace(",", " ").split()
        tenant = _convert(settings, Tenant, "in the TASKCELL_*_PACKAGES variables: ")
        return cls({"local": tenant}, principals, is_private=not runner_token)


def mint_token() -> str:
    return f"tc_{secrets.token_urlsafe(32)}"


def digest(token: str) -> str:
    """A token is 256 random bits, so a fast hash is enough."""
    return f"sha256:{hashlib.sha256(token.encode()).hexdigest()}"


def _over(defaults: dict[str, Any], table: dict[str, Any]) -> dict[str, Any]:
    merged = defaults | table
    if isinstance(table.get("limits"), dict):
        merged["limits"] = defaults.get("limits", {}) | table["limits"]
    return merged


def _convert(table: dict[str, Any], section: type[S], place: str) -> S:
    try:
        return msgspec.convert(table, section)
    except msgspec.ValidationError as error:
        problem, _, setting = str(error).partition(" - at `$.")
        if setting:
            advice = (text for ending, text in _ADVICE.items() if ending in setting)
            problem = f"`{setting}: {next(advice, problem)}"
        raise InvalidInput(place + problem) from None
