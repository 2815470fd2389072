"""Tasks that share a process share nothing else."""

import pytest

IS_OURS = """
    const isOurs = value => Object(value) !== value || value instanceof Object;
"""


@pytest.mark.parametrize(
    ("leave", "look"),
    [
        ("left = 1", "typeof left"),
        ("Object.prototype.left = 1", "typeof {}.left"),
        ("Buffer.prototype.left = 1", "typeof Buffer.alloc(0).left"),
        ("require('crypto').createHash.left = 1", "typeof crypto.createHash.left"),
        ("require('luxon').Settings.defaultZone = 'Asia/Seoul'", "DateTime.now().zoneName"),
        ("await import('fs').catch(e => { e.constructor.left = 1 })", "typeof Error.left"),
        ("/(left)/.test('left')", "RegExp.$1 === 'left'"),
    ],
)
def test_state_does_not_reach_the_next_task(run, evaluate, leave, look):
    before = evaluate(look)
    assert run(f"{leave}; return {look}").value != before
    assert evaluate(look) == before


def test_a_repeated_script_starts_afresh(run):
    code = "const tag = strings => strings; globalThis.n = (globalThis.n ?? 0) + 1;"
    code += "return [n, tag`a` instanceof Array]"
    assert [run(code).value for _ in range(3)] == [[1, True]] * 3


@pytest.mark.parametrize(
    "leave",
    [
        "setInterval(() => console.log('left'))",
        "setTimeout(() => { throw new Error('left') })",
        "new FinalizationRegistry(() => console.log('left')).register({}, 1)",
        "WebAssembly.compile(new Uint8Array([0, 97, 115, 109, 1, 0, 0, 0])).then(console.log)",
        "host.missing().catch(() => setTimeout(() => console.log('left')))",
    ],
)
def test_pending_work_does_not_reach_the_next_task(run, leave):
    assert run(f"{leave}; return 1").ok
    result = run("await new Promise(resolve => setTimeout(resolve, 10)); return 2")
    assert (result.value, result.logs) == (2, [])


def test_a_task_lasts_until_its_promise_chains_end(run):
    code = "(async () => { for (let i = 0; i < 1e4; i++) await 0; console.log('done') })()"
    assert run(code).logs == ["done"]


def test_nothing_can_wait_on_the_hosts_event_loop(evaluate):
    names = "[Atomics.waitAsync, WebAssembly.compileStreaming, WebAssembly.instantiateStreaming]"
    assert evaluate(f"{names}.map(name => typeof name)") == ["undefined"] * 3


@pytest.mark.parametrize(
    "collect",
    [
        "const promise = import('x'); seen.push(promise, await promise.catch(error => error))",
        "seen.push(await eval(`import('x')`).catch(error => error))",
        "try { atob('*') } catch (error) { seen.push(error) }",
        "try { crypto.randomBytes({}) } catch (error) { seen.push(error) }",
        "seen.push(await host.missing().catch(error => error))",
        """
        Error.prepareStackTrace = new Proxy(() => {}, {apply: (_, __, args) => seen.push(args)});
        seen.push(new Error().stack);
        """,
        """
        const error = Object.assign(new Error(), {name: Symbol()});
        try { seen.push(error.stack) } catch (thrown) { seen.push(thrown) }
        """,
        # Node reads a property of each rejected promise, from its own realm.
        """
        const get = new Proxy(() => {}, {apply: (_, __, args) => void seen.push(args)});
        const {promise, reject} = Promise.withResolvers();
        Object.setPrototypeOf(promise, new Proxy({}, {get}));
        reject();
        Object.setPrototypeOf(promise, Promise.prototype).catch(() => {});
        """,
    ],
)
def test_no_object_of_the_host_is_reachable(run, collect):
    code = f"{IS_OURS} const seen = []; {collect}; return seen.map(isOurs)"
    assert set(run(code).value) == {True}


@pytest.mark.parametrize("action", ["btoa('a')", "new Error().stack", "console.log('a')"])
def test_a_stack_overflow_at_any_depth_is_the_scripts_own(run, action):
    code = f"""
        {IS_OURS}
        const seen = [];
        let successes = 0;
        const act = () => {action};
        function dive() {{
            try {{ dive() }} catch (error) {{ seen.push(error) }}
            if (successes < 50) try {{ act(); successes++ }} catch (error) {{ seen.push(error) }}
        }}
        act();
        dive();
        return [successes, seen.every(isOurs)];
    """
    assert run(code).value == [50, True]


def test_no_function_leads_out_of_the_context(run):
    code = """
        const given = [require, console.log, setTimeout, Buffer, $, host.any, helpers.request];
        return [
            ...given.map(f => f.constructor.constructor('return typeof process')()),
            await Promise.resolve().then(function f() { return f.caller }),
            await new Promise(resolve => setTimeout(function f() { resolve(f.caller) })),
        ];
    """
    assert run(code).value == ["undefined"] * 7 + [None, None]
