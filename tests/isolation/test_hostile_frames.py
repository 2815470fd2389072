"""A cell that breaks the rules of its channel ends alone."""

import pytest

from taskcell import Limits, Verdict
from taskcell_runner.inside.wire import HEADER, FromCell
from tests.services import BARE_TASKCELL, TenantBroker


def frame(kind, payload=b"", number=0):
    return HEADER.pack(len(payload), kind, number) + payload


CASES = {
    "garbage": (b"\xff" * 100, Verdict.CRASHED),
    "ready out of turn": (frame(FromCell.READY), Verdict.CRASHED),
    "forged compilation": (frame(FromCell.COMPILED, b"x"), Verdict.CRASHED),
    "oversized result": (HEADER.pack(2**32 - 1, FromCell.ENTRIES, 0), Verdict.RESULT_SIZE_LIMIT),
    "uncounted entries": (frame(FromCell.SOME_ENTRIES, b"{}\n"), Verdict.CRASHED),
    "a second count": (frame(FromCell.COUNT) * 2, Verdict.CRASHED),
    "entries without end": (
        frame(FromCell.COUNT) + frame(FromCell.SOME_ENTRIES, b"{}\n") * 2000,
        Verdict.RESULT_SIZE_LIMIT,
    ),
    "oversized log": (HEADER.pack(2**31, FromCell.LOG, 0), Verdict.LOG_LIMIT),
    "oversized call": (HEADER.pack(2**31, FromCell.CALL, 0), Verdict.HOST_CALL_LIMIT),
    "oversized error": (HEADER.pack(2**20, FromCell.ERROR, 0), Verdict.CRASHED),
    "half a header": (b"\x01\x00\x00", Verdict.WALL_TIME_LIMIT),
    "half a payload": (frame(FromCell.VALUE, b"[1, 2]")[:-2], Verdict.WALL_TIME_LIMIT),
    "not JSON": (frame(FromCell.ENTRIES, b'{"json": {"a": NaN}}\n'), Verdict.INVALID_RESULT),
    "two values on a line": (frame(FromCell.ENTRIES, b'{},{"json":1}\n'), Verdict.INVALID_RESULT),
    "not UTF-8": (frame(FromCell.ENTRIES, b'{"a": "\xff"}\n'), Verdict.INVALID_RESULT),
    "deep nesting": (frame(FromCell.VALUE, b'{"a":' + b"[" * 50_000), Verdict.INVALID_RESULT),
    "malformed error": (frame(FromCell.ERROR, b'{"type": 1}'), Verdict.CRASHED),
    "forged verdict": (
        frame(FromCell.ERROR, b'{"type":"","message":"","verdict":"ok"}'),
        Verdict.CRASHED,
    ),
    "alarm flood": (frame(FromCell.ALARM, number=10**6) * 1000, Verdict.CRASHED),
    "log flood": (frame(FromCell.LOG) * 70_000, Verdict.LOG_LIMIT),
    "nameless call": (frame(FromCell.CALL, b"[]"), Verdict.CRASHED),
    "repeated call": (frame(FromCell.CALL, b"f\n[]", 1) * 2, Verdict.CRASHED),
    "too many calls": (
        b"".join(frame(FromCell.CALL, b"f\n[]", n) for n in range(65)),
        Verdict.CRASHED,
    ),
}
WRITE = {
    "python": "import os, time\nos.write(3, bytes.fromhex(data))\ntime.sleep(60)",
    "javascript": "require('fs').writeSync(3, Buffer.from(data, 'hex')); for (;;);",
}


@pytest.fixture(scope="module")
def bare_client():
    with TenantBroker({"a": ""}, command=BARE_TASKCELL) as broker:
        yield broker.client("a")


@pytest.mark.parametrize("name", CASES)
def test_it_ends_alone(bare_client, language, name):
    data, verdict = CASES[name]
    seconds = 0.5 if verdict == Verdict.WALL_TIME_LIMIT else 30
    result = bare_client.run(
        WRITE[language],
        language=language,
        context={"variables": {"data": data.hex()}},
        limits=Limits(wall_seconds=seconds, result_bytes=1 << 20),
    )
    assert result.verdict == verdict
    assert bare_client.run("return 7", language=language, mode="value").value == 7


def test_a_cell_that_exits_mid_frame_is_reported_with_its_status(bare_client):
    result = bare_client.run("import os\nos.write(3, b'\\x09')\nos._exit(3)")
    assert (result.verdict, result.error.message) == (
        Verdict.CRASHED,
        "the script's cell died (exit status 3)",
    )
