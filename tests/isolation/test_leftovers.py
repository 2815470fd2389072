"""Under default settings, nothing that a task leaves reaches the next."""

import pytest

from tests.services import TenantBroker

LEFTOVERS = {
    "global": ("javascript", "globalThis.left = 1", "typeof left !== 'undefined'"),
    "prototype": ("javascript", "Object.prototype.left = 1", "'left' in {}"),
    "built-in": ("javascript", "Math.max = () => 'left'", "Math.max(1) === 'left'"),
    "buffer": ("javascript", "Buffer.prototype.left = 1", "'left' in Buffer.alloc(1)"),
    "luxon": (
        "javascript",
        "require('luxon').Settings.defaultLocale = 'ko'",
        "DateTime.now().locale === 'ko'",
    ),
    "js module": ("javascript", "require('crypto').left = 1", "'left' in require('crypto')"),
    "regexp": ("javascript", "/(left)/.test('left')", "RegExp.$1 === 'left'"),
    "module": ("python", "import json\njson.left = 1", "hasattr(json, 'left')"),
    "context": (
        "python",
        "import decimal\ndecimal.getcontext().prec = 3",
        "decimal.getcontext().prec == 3",
    ),
    "seed": (
        "python",
        "import random\nrandom.seed(1)",
        "random.random() == random.Random(1).random()",
    ),
}
PRELUDE = {"python": "import decimal, json, random\n", "javascript": ""}


@pytest.mark.parametrize("name", LEFTOVERS)
def test_it_is_there_within_a_task_and_gone_in_the_next(client, name):
    language, leave, is_there = LEFTOVERS[name]
    options = {"language": language, "mode": "value", "isolation_key": "leftovers"}
    for _ in range(3):
        assert client.run(f"{leave}\nreturn {is_there}", **options).value is True
        assert client.run(f"{PRELUDE[language]}return {is_there}", **options).value is False


def test_a_timer_does_not_fire_in_the_next_task(client):
    options = {"language": "javascript", "mode": "value", "isolation_key": "timers"}
    wait = "await new Promise(done => setTimeout(done, 30)); return 1"
    tick = "setInterval(() => console.log('tick'), 1);"
    assert "tick" in client.run(tick + wait, **options).logs
    assert [client.run(wait, **options).logs for _ in range(3)] == [[], [], []]


@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("javascript", "return Math.random()"),
        ("python", "import random\nreturn random.random()"),
        ("python", "import uuid\nreturn uuid.uuid4()"),
        ("python", "import numpy\nreturn numpy.random.rand()"),
    ],
)
def test_tasks_draw_different_random_numbers(client, language, code):
    assert len({client.run(code, language=language, mode="value").value for _ in range(8)}) == 8


def test_a_tenant_can_choose_to_reuse_python_cells_or_none():
    count = "import json\njson.count = getattr(json, 'count', 0) + 1\nreturn json.count"
    with TenantBroker({"all": 'reuse_cells = "all"', "usual": ""}) as broker:
        reusing, usual = broker.client("all"), broker.client("usual")
        assert max(reusing.run(count, mode="value").value for _ in range(20)) > 1
        assert max(usual.run(count, mode="value").value for _ in range(20)) == 1
