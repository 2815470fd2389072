"""Runs taskcell as root, or as a user with no privileges."""

import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path

from taskcell_runner.runtimes.node import NodeRuntime
from taskcell_runner.runtimes.python_packages import installed_entries

NOBODY = 65534
AS_NOBODY = ("setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups")
PACKAGES = ("taskcell", "taskcell_broker", "taskcell_runner", "taskcell_engine", "taskcell_cli")
_UNNEEDED = shutil.ignore_patterns(
    "site-packages", "dist-packages", "test", "idlelib", "config-3*", "*.opt-?.pyc"
)


@dataclass
class Account:
    folder: Path
    python: str = sys.executable
    env: dict = field(default_factory=dict)
    switch: tuple = ()
    """Goes before a command. subprocess's `user` would fork, which gRPC does not survive."""

    def owned(self, path):
        if self.switch:
            os.chown(path, NOBODY, NOBODY)
        return path


@contextlib.contextmanager
def current_user():
    with tempfile.TemporaryDirectory() as folder:
        yield Account(Path(folder))


@contextlib.contextmanager
def nobody():
    """The checkout and its Python may be closed to other users, so this one gets a copy."""
    with tempfile.TemporaryDirectory() as name:
        prefix = Path(name)
        python, env = copy_python(sys.executable, prefix)
        (site := prefix / "packages").mkdir()
        for entry in installed_entries(["taskcell"]):
            if entry.suffix != ".pth":
                (shutil.copytree if entry.is_dir() else shutil.copy)(entry, site / entry.name)
        for package in PACKAGES:
            source = Path(find_spec(package).origin).parent
            shutil.copytree(source, site / package, dirs_exist_ok=True)
        node = shutil.copy(NodeRuntime.find().binary, prefix / "bin" / "node")
        open_to_all(prefix)
        env |= {"TASKCELL_NODE": str(node), "PYTHONPATH": str(site), "HOME": "/nonexistent"}
        yield Account(prefix, str(python), env, (*AS_NOBODY, "env", "--chdir=/"))


def copy_python(python, prefix):
    """Returns the copy, and the environment that it needs."""
    facts = "sysconfig.get_path('stdlib'), sys.base_prefix, os.path.realpath(sys.executable)"
    ask = f"import os, sys, sysconfig; print({facts}, sep='\\n')"
    standard, base, binary = map(
        Path, subprocess.check_output([python, "-c", ask], text=True).splitlines()
    )
    copy = prefix / standard.relative_to(base)
    shutil.copytree(standard, copy, ignore=_UNNEEDED, ignore_dangling_symlinks=True)
    (prefix / "bin").mkdir()
    (prefix / "lib").mkdir(exist_ok=True)
    for library in (base / "lib").glob("libpython*.so*"):
        shutil.copy(library, prefix / "lib")
    return shutil.copy(binary, prefix / "bin" / "python"), {"LD_LIBRARY_PATH": str(prefix / "lib")}


def open_to_all(folder):
    for path in (folder, *folder.rglob("*")):
        if not path.is_symlink():
            path.chmod(0o755)
