import json

import pytest

from tests.services import TenantBroker

FILES = {
    "shout/package.json": json.dumps({"main": "lib/main.js", "dependencies": {"marks": "1"}}),
    "shout/lib/main.js": """
        const fs = require('node:fs');
        const {EventEmitter} = require('events');
        const {mark} = require('marks');
        let count = 0;
        module.exports = {
            shout: text => text.toUpperCase() + mark + require('./suffix.json'),
            count: () => ++count,
            read: () => fs.readFileSync('/'),
            version: process.version,
            mode: process.env.NODE_ENV ?? 'none',
            Shouter: class extends EventEmitter {},
        };
    """,
    "shout/lib/suffix.json": '"?"',
    "shout/extra.js": "exports.main = require('.')",
    "marks/package.json": "{}",
    "marks/index.js": "exports.mark = '!'",
    "@acme/dual/package.json": json.dumps(
        {"name": "@acme/dual", "exports": {"import": "./new.mjs", "require": "./old.cjs"}}
    ),
    "@acme/dual/old.cjs": "module.exports = 'old'",
    "modern/package.json": json.dumps({"type": "module"}),
    "modern/index.js": "export default 1",
}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    node_modules = tmp_path_factory.mktemp("packages") / "node_modules"
    for name, text in FILES.items():
        (node_modules / name).parent.mkdir(parents=True, exist_ok=True)
        (node_modules / name).write_text(text)
    tenants = {"acme": 'npm_packages = ["shout", "@acme/dual", "modern"]'}
    with TenantBroker(tenants, "--node-modules", node_modules) as broker:
        client = broker.client("acme")
        yield lambda code: client.run(code, [], language="javascript", mode="value")


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("require('shout').shout('hi')", "HI!?"),
        ("require('shout/extra').main === require('shout')", True),
        ("new (require('shout').Shouter)() instanceof require('events')", True),
        ("[require('shout').mode, typeof process]", ["none", "undefined"]),
        (r"/^v\d+\.\d+\.\d+$/.test(require('shout').version)", True),
        ("require('@acme/dual')", "old"),
    ],
)
def test_an_allowed_package_loads(run, expression, expected):
    assert run(f"return {expression}").value == expected


def test_a_package_starts_afresh_in_each_task(run):
    assert [run("return require('shout').count()").value for _ in range(2)] == [1, 1]


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("require('shout').read()", "scripts cannot read or write files"),
        ("require('shout'); require('marks')", "'marks' is not among"),
        ("require('shout/../marks')", "is not among"),
        ("require('shout/nothing')", "Cannot find module"),
        ("require('modern')", "only CommonJS and JSON can be loaded"),
    ],
)
def test_what_cannot_load_is_named(run, code, message):
    assert message in run(code).error.message
