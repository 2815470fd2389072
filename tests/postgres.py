"""A real PostgreSQL of the tests' own. Import both fixtures where `postgres_url` is wanted."""

import contextlib
import os
import shutil
import signal
import subprocess
import tempfile
import time
import uuid
from pathlib import Path

import psycopg
import pytest

from tests.accounts import NOBODY


class Cluster:
    """It listens only on a socket in its own folder."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self._switch = ()
        if os.geteuid() == 0:
            os.chown(folder, NOBODY, NOBODY)
            self._switch = ("setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups")
        setup = (
            "--auth=trust",
            "--username=taskcell",
            "--encoding=UTF8",
            "--no-locale",
            "--no-sync",
        )
        subprocess.run(self._command("initdb", *setup), check=True, capture_output=True)

    def url(self, database="postgres"):
        return f"postgresql://taskcell@/{database}?host={self.folder}"

    def new_database(self):
        name = f"test_{uuid.uuid4().hex}"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def start(self):
        command = self._command("postgres", "-k", self.folder, "-h", "")
        with (self.folder / "log").open("ab") as log:
            self._process = subprocess.Popen(command, stdout=log, stderr=log)
        while self._process.poll() is None:
            with contextlib.suppress(psycopg.OperationalError), psycopg.connect(self.url()):
                return
            time.sleep(0.05)
        raise RuntimeError((self.folder / "log").read_text())

    def stop(self, how=signal.SIGINT):
        self._process.send_signal(how)
        self._process.wait()

    def _command(self, program, *arguments):
        # Debian keeps the server's programs off the PATH.
        packaged = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{program}"))
        if not (found := packaged[-1] if packaged else shutil.which(program)):
            raise RuntimeError("These tests need PostgreSQL: apt-get install postgresql")
        return [*self._switch, "env", "--chdir=/", found, "-D", self.folder / "data", *arguments]


@contextlib.contextmanager
def running_cluster():
    with tempfile.TemporaryDirectory(prefix="postgres-") as folder:
        cluster = Cluster(folder)
        cluster.start()
        try:
            yield cluster
        finally:
            # Without a last checkpoint, which would flush every test's database to the disk.
            cluster.stop(signal.SIGQUIT)


@pytest.fixture(scope="session")
def postgres():
    with running_cluster() as cluster:
        yield cluster


@pytest.fixture
def postgres_url(postgres):
    """An empty database."""
    return postgres.new_database()
