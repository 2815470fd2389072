import base64
import hashlib
import hmac
import re
import struct
import uuid

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from taskcell import Limits


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("eval('1 + 1') + new Function('return 1')()", 3),
        ("items instanceof Array", True),
        ("Object.defineProperty({}, 'a', {value: 1}).a", 1),
        ("new (new Proxy(class { a = 1 }, {}))().a", 1),
        ("(1234.5).toLocaleString() + (1234.5).toLocaleString('de')", "1,234.51.234,5"),
        ("$jmespath({a: [{b: 1}, {b: 2}]}, 'a[].b')", [1, 2]),
        ("new URL('../b?q=1#f', 'https://bü.test/a/c').href", "https://xn--b-eha.test/b?q=1#f"),
        ("require('url').URL === URL", True),
        ("structuredClone(new Map([[1, new Date(5)]])).get(1).getTime()", 5),
        ("[btoa('é'), atob('6Q==')]", ["6Q==", "é"]),
        ("new TextDecoder('utf-16le').decode(new Uint8Array([104, 0]))", "h"),
        ("new TextEncoder().encodeInto('a😀b', new Uint8Array(4))", {"read": 1, "written": 1}),
        ("Buffer.from('hello').toString('utf8', 1, 3)", "el"),
        ("Buffer.from('hello').subarray(3) + ''", "lo"),
        ("Buffer.from('hello').indexOf('ll')", 2),
        ("Buffer.alloc(3, 'ab').readUInt16BE(1)", 0x6261),
        ("(form => (form.append('a', 1), [...form]))(new FormData())", [["a", "1"]]),
        ("await new Blob(['a', 'é']).text()", "aé"),
        ("require('path').join('a', '../b', 'c.txt')", "b/c.txt"),
        ("require('querystring').stringify({a: [1, 'b c']})", "a=1&a=b%20c"),
        ("await require('util').promisify(setTimeout)(1, 'woken')", "woken"),
        ("await Array.fromAsync(require('stream').Readable.from([1, 2]))", [1, 2]),
        ("(await import('luxon')).DateTime === DateTime", True),
        ("Object.groupBy([1, 2, 3], n => n % 2)", {"0": [2], "1": [1, 3]}),
        ("Map.groupBy([1, 2], n => n > 1).get(true)", [2]),
        ("[...new Set([1, 2]).symmetricDifference(new Set([2, 3]))]", [1, 3]),
        ("[1, 2, 3].values().drop(1).map(n => n * 2).toArray()", [4, 6]),
        ("Iterator.from([1]) instanceof Iterator", True),
        ("await Promise.try(() => 1)", 1),
        ("RegExp.escape('.')", "\\."),
        ("(() => { for (const key in new Set()) return key })()", None),
    ],
)
def test_the_platform(evaluate, expression, expected):
    assert evaluate(expression) == expected


def test_a_polyfill_of_the_scripts_own_is_left_alone(run):
    code = "Object.groupBy = () => 'mine'; new Set().union(new Set()); return Object.groupBy()"
    assert run(code).value == "mine"


def test_luxon_uses_the_workflows_time_zone(run, evaluate):
    expression = "[$now.zoneName, $today.hour, DateTime.fromISO('2024-06-01T09:00').toISO()]"
    assert evaluate(expression, context={"timezone": "Asia/Seoul"}) == [
        "Asia/Seoul",
        0,
        "2024-06-01T09:00:00.000+09:00",
    ]
    assert "Mars/Base" in run("$now", context={"timezone": "Mars/Base"}).error.message


@settings(max_examples=30)
@given(data=st.binary(max_size=64), repeats=st.sampled_from([1, 1000]))
def test_buffer_encodings_agree_with_python(evaluate, data, repeats):
    data *= repeats
    expression = """['hex', 'base64url', 'utf8', 'latin1'].map(
        encoding => Buffer.from($json.data, 'base64').toString(encoding))"""
    assert evaluate(expression, items=[{"data": base64.b64encode(data).decode()}]) == [
        data.hex(),
        base64.urlsafe_b64encode(data).decode().rstrip("="),
        data.decode(errors="replace"),
        data.decode("latin1"),
    ]


@settings(max_examples=30)
@given(
    units=st.lists(st.sampled_from([0x61, 0xE9, 0xAE40, 0xD83D, 0xDE00]), min_size=1, max_size=7)
)
@example(units=[0x61, 0xD83D, 0xDE00, 0xD83D, 0xDE00])
def test_long_text_is_encoded_whole_wherever_its_pieces_end(evaluate, units):
    expression = """require('crypto').createHash('md5').update(
        Buffer.from(String.fromCharCode(...$json.units).repeat(120_000))).digest('hex')"""
    text = (struct.pack(f"<{len(units)}H", *units) * 120_000).decode("utf-16le", "surrogatepass")
    expected = re.sub("[\ud800-\udfff]", "\ufffd", text).encode()
    assert evaluate(expression, items=[{"units": units}]) == hashlib.md5(expected).hexdigest()


def test_long_text_is_encoded_without_more_copies(run):
    code = "return Buffer.from('김'.repeat(40e6)).length"
    assert run(code, mode="value", limits=Limits(memory_mib=256)).value == 120e6


def test_text_can_be_decoded_in_pieces(run):
    code = """
        const encoder = new TextEncoderStream();
        const writer = encoder.writable.getWriter();
        for (const half of '😀'.split('')) writer.write(half);
        writer.close();
        const bytes = new TransformStream({
            transform: (chunk, out) => chunk.forEach(byte => out.enqueue(Uint8Array.of(byte))),
        });
        const text = encoder.readable.pipeThrough(bytes).pipeThrough(new TextDecoderStream());
        return Array.fromAsync(text);
    """
    assert run(code).value == ["😀"]


@settings(max_examples=20)
@given(key=st.text(), text=st.text())
def test_hashes_agree_with_python(run, key, text):
    code = """
        const {createHash, createHmac, pbkdf2Sync} = require('node:crypto');
        const {key, text} = $json;
        const digest = await crypto.subtle.digest('SHA-512', new TextEncoder().encode(text));
        return [
            createHash('md5').update(key).update(Buffer.from(text)).digest('hex'),
            createHmac('sha256', key).update(text).digest().toString('hex'),
            Buffer.from(digest).toString('hex'),
            pbkdf2Sync(key, text, 2, 8, 'sha1').toString('hex'),
        ];
    """
    assert run(code, [{"key": key, "text": text}]).value == [
        hashlib.md5((key + text).encode()).hexdigest(),
        hmac.new(key.encode(), text.encode(), "sha256").hexdigest(),
        hashlib.sha512(text.encode()).hexdigest(),
        hashlib.pbkdf2_hmac("sha1", key.encode(), text.encode(), 2, 8).hex(),
    ]


def test_random_values(run):
    code = """
        const [a, b] = [crypto.randomBytes(16), crypto.getRandomValues(Buffer.alloc(16))];
        const equal = [a, b].map(other => crypto.timingSafeEqual(a, other));
        return [crypto.randomUUID(), crypto.randomInt(5, 6), equal, b.some(Boolean)];
    """
    identifier, *rest = run(code).value
    assert uuid.UUID(identifier).version == 4
    assert rest == [5, [True, False], True]


def test_timers_and_microtasks_run_in_order(run):
    code = """
        const order = [];
        setTimeout(() => order.push('timeout'), 2);
        clearTimeout(setTimeout(() => order.push('cleared')));
        Promise.resolve().then(() => order.push('microtask'));
        order.push(Buffer.from('statement').toString());
        await new Promise(resolve => {
            const interval = setInterval(() => {
                if (order.push('tick') == 5) clearInterval(interval), setTimeout(resolve, 10);
            }, 4);
        });
        return order;
    """
    assert run(code).value == ["statement", "microtask", "timeout", "tick", "tick"]


@pytest.mark.parametrize(
    ("code", "logs"),
    [
        ("console.log('a', 1, -0, 2n, null, undefined)", ["a 1 -0 2n null undefined"]),
        ("console.info('%s is %d', 'a', 1); console.warn('5%')", ["a is 1", "5%"]),
        ("console.error({a: [new Set([1])]})", ["{ a: [ Set(1) { 1 } ] }"]),
        ("console.log(new Error())", ["Error\n    at script:1:13"]),
        ("console.log(new URLSearchParams({a: 1}))", ["URLSearchParams { a=1 }"]),
        ("console.debug(Buffer.from('a'))", ["<Buffer 61>"]),
        ("const a = {}; a.a = a; console.dir(a)", ["<ref *1> { a: [Circular *1] }"]),
        ("console.group('a'); console.count(); console.groupEnd()", ["a", "  default: 1"]),
        ("console.assert(true); console.assert(false, 'a')", ["Assertion failed: a"]),
        (
            "console.table([{a: 1}])",
            ["┌─────────┬───┐\n│ (index) │ a │\n├─────────┼───┤\n│ 0       │ 1 │\n└─────────┴───┘"],
        ),
    ],
)
def test_console(run, code, logs):
    assert run(code).logs == logs


@pytest.mark.parametrize(
    "call",
    [
        "Buffer.from('v'.repeat(200_000))",
        "Buffer.isEncoding('base64url')",
        "require('node:crypto').createCipheriv('aes-128-gcm', Buffer.alloc(16), Buffer.alloc(12))",
        "await crypto.subtle.digest('SHA-256', new Uint8Array(1))",
        "console.group(); console.log('text')",
    ],
)
def test_common_calls_leave_the_last_match_alone(run, call):
    assert run(f"/(.+)=/.test('name=value'); {call}; return RegExp.$1").value == "name"
