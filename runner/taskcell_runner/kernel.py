"""What this machine offers for confining cells."""

import os
import struct
from collections.abc import Callable
from dataclasses import dataclass

from taskcell_runner.errors import CannotConfine
from taskcell_runner.inside import landlock, libc

_GET_ACTION_AVAILABLE = 2


@dataclass(frozen=True)
class Feature:
    name: str
    present: bool
    detail: str


def _landlock() -> str:
    return f"ABI {landlock.abi_version()}"


def _seccomp() -> str:
    # Imported here because pyseccomp raises on import where libseccomp is missing.
    import pyseccomp

    from taskcell_runner import syscalls

    action = struct.pack("=I", pyseccomp.NOTIFY)
    libc.call("syscall", syscalls.number("seccomp"), _GET_ACTION_AVAILABLE, 0, action)
    return "filters and listeners"


def _pidfd() -> str:
    os.close(os.pidfd_open(os.getpid()))
    return "kills cannot reach a reused pid"


_PROBES: dict[str, tuple[Callable[[], str], str]] = {
    "Landlock": (_landlock, "it needs Linux 5.13 or newer, with landlock among the boot's LSMs"),
    "seccomp": (_seccomp, "it needs libseccomp 2.5 and a kernel with CONFIG_SECCOMP_FILTER"),
    "pidfd": (_pidfd, "it needs Linux 5.3 or newer, and a Python built for it"),
}


def features() -> list[Feature]:
    return [_probe(name, probe, remedy) for name, (probe, remedy) in _PROBES.items()]


def _probe(name: str, probe: Callable[[], str], remedy: str) -> Feature:
    try:
        return Feature(name, True, probe())
    except (OSError, RuntimeError, ImportError, AttributeError) as error:
        return Feature(name, False, f"{error}; {remedy}")


def require_confinement() -> None:
    missing = [f"{f.name} is not available ({f.detail})" for f in features() if not f.present]
    if missing:
        raise CannotConfine(f"scripts cannot be confined here: {'; '.join(missing)}")
