import contextlib
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.accounts import open_to_all
from tests.services import WITHOUT_LANGUAGE_LAYER, TenantBroker, require_program


class Probe:
    """probe.c, built as a stand-in for Node and as a Python package."""

    def __init__(self, account):
        self.account = account
        self.folder = Path(tempfile.mkdtemp(dir=account.folder))
        self.program = self.folder / "node"
        self.library = self.folder / "nativeprobe" / "probe.so"
        self.library.parent.mkdir()
        compiler, source = require_program("cc"), Path(__file__).with_name("probe.c")
        for output, flags in ((self.program, []), (self.library, ["-shared", "-fPIC"])):
            subprocess.run([compiler, "-pthread", *flags, source, "-o", output], check=True)
        shutil.copy(self.program, self.library.parent)
        open_to_all(self.folder)

    def broker(self):
        path = os.pathsep.join(filter(None, [self.account.env.get("PYTHONPATH"), str(self.folder)]))
        env = {"TASKCELL_NODE": str(self.program), "PYTHONPATH": path}
        tenant = 'python_packages = ["nativeprobe"]\nreuse_cells = "none"'
        return bare_broker(self.account, {"a": tenant}, env)

    def in_cell(self, client, language, name, targets="", **options):
        """Each kind of cell is pointed at a program that it is allowed to read."""
        if language == "javascript":
            code = f"{name} {self.program} {targets}"
        else:
            line = f"{name} {self.library.with_name('node')} {targets}".encode()
            code = f"import ctypes\nreturn ctypes.CDLL({str(self.library)!r}).run({line!r})"
        return client.run(code, language=language, mode="value", **options)

    def unconfined(self, name, targets=""):
        command = [*self.account.switch, self.program, "--run", f"{name} {self.program} {targets}"]
        return int(subprocess.check_output(command))

    @contextlib.contextmanager
    def canaries(self):
        """A file, two listeners and a process, all within the account's ordinary rights."""
        with contextlib.ExitStack() as stack:
            folder = self.account.owned(Path(tempfile.mkdtemp(dir=self.folder)))
            (folder / "canary").write_text("canary")
            tcp = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
            stack.enter_context(socket.create_server(str(folder / "socket"), family=socket.AF_UNIX))
            for path in folder.iterdir():
                self.account.owned(path)
            command = [*self.account.switch, self.program, "--canary"]
            process = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE))
            stack.callback(process.kill)
            process.stdout.read()
            yield f"{folder} {tcp.getsockname()[1]} {process.pid}"


def bare_broker(account, tenants, env):
    command = [*account.switch, account.python, "-c", WITHOUT_LANGUAGE_LAYER]
    return TenantBroker(tenants, command=command, env=account.env | env)


@pytest.fixture(scope="session")
def probe(account):
    return Probe(account)


@pytest.fixture(scope="session")
def probe_client(probe):
    with probe.broker() as broker:
        yield broker.client("a")


@pytest.fixture(scope="session")
def bare(account):
    """Real Python and Node, with only the kernel to stop them."""
    with bare_broker(account, {"a": "", "b": ""}, {"PLANTED": "planted-in-environment"}) as broker:
        yield broker


@pytest.fixture(params=["python", "javascript"])
def language(request):
    return request.param
