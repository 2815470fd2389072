"""Landlock: a cell can read what its runtime needs, and do nothing else with any file."""

import os
import stat
import struct
from collections.abc import Callable, Iterable

from taskcell_runner.inside import libc

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446  # alike on every architecture
_ASK_VERSION = _PATH_BENEATH = 1
_EXECUTE, _READ_FILE, _READ_DIR = 1 << 0, 1 << 2, 1 << 3
# Each ABI adds rights as further bits, and a kernel refuses bits that it does not know.
_FILE_RIGHTS_SINCE = {1: 13, 2: 14, 3: 15, 5: 16}
_TCP_SINCE, _BIND_AND_CONNECT = 4, 0b11
_SCOPES_SINCE, _SIGNALS_AND_ABSTRACT_SOCKETS = 6, 0b11


def abi_version() -> int:
    return libc.call("syscall", _CREATE_RULESET, None, 0, _ASK_VERSION)


def build_ruleset(*, readable: Iterable[str], listable: Iterable[str], executable: bool) -> int:
    """Deny every right that this kernel knows, but for reading the given files and trees."""
    abi = abi_version()
    file_rights = max(bits for since, bits in _FILE_RIGHTS_SINCE.items() if since <= abi)
    handled = struct.pack(
        "=QQQ",
        (1 << file_rights) - 1,
        _BIND_AND_CONNECT if abi >= _TCP_SINCE else 0,
        _SIGNALS_AND_ABSTRACT_SOCKETS if abi >= _SCOPES_SINCE else 0,
    )
    ruleset = libc.call("syscall", _CREATE_RULESET, handled, len(handled), 0)
    for path in readable:
        _allow(ruleset, path, _READ_FILE | _READ_DIR | (_EXECUTE if executable else 0))
    for path in listable:
        _allow(ruleset, path, _READ_DIR)
    return ruleset


def _allow(ruleset: int, path: str, rights: int) -> None:
    target = os.open(path, os.O_PATH)
    try:
        if not stat.S_ISDIR(os.fstat(target).st_mode):
            rights &= ~_READ_DIR
        rule = struct.pack("=Qi", rights, target)
        libc.call("syscall", _ADD_RULE, ruleset, _PATH_BENEATH, rule, 0)
    finally:
        os.close(target)


def enforcer(ruleset: int) -> Callable[[], int]:
    return libc.bind("syscall", _RESTRICT_SELF, ruleset, 0)
