"""Which modules a script may import, and what it is told about the others."""

import sys
from collections.abc import Collection, Mapping, Sequence
from importlib import import_module
from types import ModuleType

from .errors import NO_FILES, NO_NETWORK, NO_PROGRAMS


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


# `os`, `sys`, `io` and `pathlib` are here for their harmless parts. The kernel denies the rest.
ALLOWED = _names("""
    __future__ abc argparse array ast asyncio base64 binascii bisect bz2 calendar cmath codecs
    collections colorsys concurrent configparser contextlib contextvars copy csv dataclasses
    datetime decimal difflib email encodings enum errno fnmatch fractions functools getopt gettext
    graphlib gzip hashlib heapq hmac html http io ipaddress itertools json keyword locale logging
    lzma math mimetypes ntpath numbers operator os pathlib platform plistlib posixpath pprint
    queue quopri random re reprlib sched secrets shlex sqlite3 statistics string stringprep struct
    sys tarfile textwrap threading time timeit tomllib traceback types typing unicodedata urllib
    uuid warnings wave weakref xml zipfile zlib zoneinfo
""")
_STAND_INS = ("micropip", "pyodide")

_DENIED = {
    module: denial
    for denial, modules in {
        NO_NETWORK: """
            _socket aiohttp ftplib http.client http.server httpx imaplib poplib pyodide.http
            requests smtplib socket socketserver ssl telnetlib urllib.request urllib3 xmlrpc
        """,
        NO_FILES: "dbm fileinput glob shelve shutil tempfile",
        NO_PROGRAMS: "_posixsubprocess multiprocessing pty subprocess webbrowser",
    }.items()
    for module in _names(modules)
}

# Why each allowed package that did not load failed. A second try often gives another reason.
_broken: dict[str, str] = {}


def preload(package: str) -> None:
    """A script may only mention the package, or do without it, so a failure waits for `import`."""
    try:
        import_module(package)
    except (Exception, SystemExit) as error:
        _broken[package] = f"{type(error).__name__}: {error}"


class ImportGuard:
    """The script's `__import__`. Modules that it imports have the real one."""

    def __init__(self, packages: Collection[str]) -> None:
        self._packages = packages

    def __call__(
        self,
        name: str,
        globals: Mapping[str, object] | None = None,
        locals: Mapping[str, object] | None = None,
        fromlist: Sequence[str] | None = (),
        level: int = 0,
    ) -> ModuleType:
        # C code imports through its caller's builtins too, as `strptime` does. Unlike an import
        # statement, it passes a list.
        if type(fromlist) is not list:
            if level:
                raise ImportError("a script is not in a package, so it has no relative imports")
            self._check(name)
            for member in fromlist or ():
                self._check(f"{name}.{member}")
        return __import__(name, globals, locals, fromlist or (), level)

    def _check(self, name: str) -> None:
        package = name.partition(".")[0]
        if cause := _broken.get(package):
            raise ImportError(f"the package {package} fails on import: {cause}", name=name)
        if package in self._packages:
            return
        if denial := _DENIED.get(name) or _DENIED.get(package):
            raise ImportError(f"{denial}, so {name} cannot be imported", name=name)
        if package in ALLOWED or package in _STAND_INS:
            return
        if package == "js":
            raise ImportError(
                "Pyodide's js module is not there: use a JavaScript script", name=name
            )
        if package in sys.stdlib_module_names:
            raise ImportError(f"scripts are not allowed to import {package}", name=name)
        message = f"the package {package} is not installed, or not allowed for scripts"
        if package in ("numpy", "pandas"):
            message += "; it comes with the data extra: pip install 'taskcell[data]'"
        raise ModuleNotFoundError(message, name=name)
