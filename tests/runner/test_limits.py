"""Each limit holds on both sides, has its own verdict, and leaves the next task unharmed."""

import pytest

from taskcell import InvalidInput, Limits, Verdict

SCRIPTS = {
    "sleep": (
        "import time\ntime.sleep(n)",
        "await new Promise(done => setTimeout(done, n * 1000))",
    ),
    "spin": (
        "for _ in range(int(n * 1e6)): pass",
        "let sum = 0; for (let i = 0; i < n * 1e6; i++) sum += i",
    ),
    "buffers": (
        "kept = [bytearray(1 << 20) for _ in range(n)]",
        "const kept = Array.from({length: n}, () => new Uint8Array(1 << 20).fill(1))",
    ),
    "objects": (
        "kept = [[float(i) for i in range(32_000)] for _ in range(n)]",
        "const kept = Array.from({length: n}, () => new Array(1 << 17).fill(0.5))",
    ),
    "print": (
        "for _ in range(n): print('x' * 100)",
        "for (let i = 0; i < n; i++) console.log('x'.repeat(100))",
    ),
    "blank lines": ("for _ in range(n): print()", "for (let i = 0; i < n; i++) console.log('')"),
    "call": ("for _ in range(n): host.f()", "for (let i = 0; i < n; i++) await host.f()"),
    "call with": ("host.f('x' * n)", "await host.f('x'.repeat(n))"),
    "return": ("return 'x' * n", "return 'x'.repeat(n)"),
}
CASES = [
    ("sleep", Limits(wall_seconds=1.5), 0.05, 50, Verdict.WALL_TIME_LIMIT, "1.5 s"),
    ("spin", Limits(cpu_seconds=0.3), 0.1, 10**6, Verdict.CPU_TIME_LIMIT, "0.3 s"),
    ("buffers", Limits(memory_mib=128), 100, 160, Verdict.MEMORY_LIMIT, "128 MiB"),
    ("objects", Limits(memory_mib=128), 80, 160, Verdict.MEMORY_LIMIT, "128 MiB"),
    ("buffers", Limits(memory_mib=16), 4, 32, Verdict.MEMORY_LIMIT, "16 MiB"),
    ("print", Limits(log_bytes=1000), 10, 11, Verdict.LOG_LIMIT, "1,000 bytes"),
    ("blank lines", Limits(log_bytes=160), 10, 11, Verdict.LOG_LIMIT, "160 bytes"),
    ("call", Limits(host_calls=5), 5, 6, Verdict.HOST_CALL_LIMIT, "5 calls"),
    ("call with", Limits(result_bytes=1000), 900, 1000, Verdict.HOST_CALL_LIMIT, "1,000 bytes"),
    ("return", Limits(result_bytes=1000), 998, 999, Verdict.RESULT_SIZE_LIMIT, "1,000 bytes"),
]
both = pytest.mark.parametrize("language", ["python", "javascript"])


def run(client, language, script, n, limits):
    return client.run(
        SCRIPTS[script][language == "javascript"],
        language=language,
        mode="value",
        limits=limits,
        context={"variables": {"n": n}},
        functions={"f": lambda *_: None},
    )


@both
@pytest.mark.parametrize(("script", "limits", "within", "beyond", "verdict", "words"), CASES)
def test_both_sides(client, language, script, limits, within, beyond, verdict, words):
    over = run(client, language, script, beyond, limits)
    assert over.verdict == verdict, over.error
    assert words in over.error.message
    assert run(client, language, script, within, limits).error is None


@both
def test_logs_from_before_the_limit_are_kept(client, language):
    code = (
        "print('before')\nwhile True: pass"
        if language == "python"
        else "console.log('before'); for (;;);"
    )
    result = client.run(code, language=language, limits=Limits(cpu_seconds=0.2))
    assert result.logs == ["before"]
    assert result.usage.cpu_seconds >= 0.2


@both
def test_wrapping_counts_towards_the_result_size(client, language):
    code = "return [{}] * 100" if language == "python" else "return Array(100).fill({})"
    size = len(client.run(code, language=language).output)
    assert client.run(code, language=language, limits=Limits(result_bytes=size)).ok
    tight = client.run(code, language=language, limits=Limits(result_bytes=size - 1))
    assert tight.verdict == Verdict.RESULT_SIZE_LIMIT


def test_replies_that_a_script_leaves_unread_count_as_its_memory(client):
    limits, functions = Limits(memory_mib=16, wall_seconds=30), {"f": lambda: "x" * (1 << 20)}
    options = {"language": "javascript", "limits": limits, "functions": functions}
    calls = "while (n--) host.f(); for (const end = Date.now() + ms; Date.now() < end;);"
    over = client.run(f"let n = 30, ms = 1e6; {calls}", **options)
    assert over.verdict == Verdict.MEMORY_LIMIT
    assert client.run(f"let n = 3, ms = 100; {calls} return []", **options).ok


def test_input_and_code_sizes(client):
    items = b'[{"json":{}}]'
    assert client.run("return []", items, limits=Limits(items_bytes=len(items))).ok
    with pytest.raises(InvalidInput, match="items are 13 bytes, over the limit of 12"):
        client.run("return []", items, limits=Limits(items_bytes=12))
    code = "return [] #".ljust(1 << 20, "x")
    assert client.run(code).ok
    with pytest.raises(InvalidInput, match="code is 1,048,577 bytes"):
        client.run(code + "x")


@both
def test_usage_is_the_tasks_own(client, language):
    large = run(client, language, "buffers", 100, Limits())
    assert large.usage.peak_memory_bytes > 100 << 20
    assert run(client, language, "spin", 20, Limits()).usage.cpu_seconds > 0.002
    asleep = run(client, language, "sleep", 0.3, Limits())
    assert asleep.usage.cpu_seconds < 0.3 <= asleep.usage.wall_seconds
