"""A tenant may have its cells run one task after another."""

import pytest

from taskcell import Limits
from tests.services import TenantBroker, eventually

PID = "import os\nreturn os.getpid()"


@pytest.fixture(scope="module")
def run():
    with TenantBroker({"acme": 'reuse_cells = "all"'}) as broker:
        client = broker.client("acme")
        limits = Limits(memory_mib=64)
        yield lambda code: client.run(code, [], language="python", mode="value", limits=limits)


def test_a_reused_cell_keeps_no_variables_builtins_or_output(run):
    def two_tasks_in_one_cell():
        spoil = "globals()['__builtins__']['abs'] = str"
        first = run(f"global left\nleft = 1\n{spoil}\nprint(abs(-1), end='')\n{PID}")
        second = run(f"print('left' in globals(), abs(-1))\n{PID}")
        assert (first.logs, second.logs) == (["-1"], ["False 1"])
        return first.value == second.value

    eventually(two_tasks_in_one_cell)


@pytest.mark.parametrize(
    "code",
    [
        "import threading\nthreading.Timer(600, print).start()",
        "bytearray(10**10)",
    ],
)
def test_a_cell_that_a_task_has_spoilt_is_not_reused(run, code):
    spoilt = int(run(f"import os\nprint(os.getpid())\n{code}").logs[0])
    assert spoilt not in [run(PID).value for _ in range(3)]
