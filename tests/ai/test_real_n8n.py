"""Runs real_n8n.py where n8n cannot call home. Opt in with N8N_DIR (see docs/n8n-runner.md)."""

from pathlib import Path

import pytest

from tests.n8n_runner.installed import run_without_network


@pytest.mark.timeout(900)
def test_against_the_real_n8n():
    assert run_without_network(Path(__file__).with_name("real_n8n.py")) == 0
