"""Runs real_n8n.py where n8n cannot call home. Opt in with N8N_DIR (see docs/n8n-runner.md)."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.services import require_program


@pytest.mark.skipif(not os.environ.get("N8N_DIR"), reason="N8N_DIR names no installed n8n")
@pytest.mark.timeout(900)
def test_against_the_real_n8n():
    unshare = [require_program("unshare"), "--net" if os.geteuid() == 0 else "-rn"]
    with_loopback = ["sh", "-c", 'ip link set lo up && exec "$@"', "-"]
    suite = Path(__file__).with_name("real_n8n.py")
    pytest_run = [sys.executable, "-m", "pytest", "--verbose", "--timeout=300", suite]
    assert subprocess.run([*unshare, *with_loopback, *pytest_run]).returncode == 0
