"""From a request to the Webhook's item, and who is let in."""

import asyncio
import base64
import gzip
import socket
from urllib.parse import quote, urlencode, urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

from taskcell_engine.durable import load
from taskcell_engine.server import fields
from taskcell_engine.server.refusal import Refusal
from taskcell_engine.store import Store
from tests.server.hosts import LAST_NODE, code, hook

SHOW_FILES = """
const item = $input.first(), files = {};
for (const [name, file] of Object.entries(item.binary ?? {})) {
  const content = await helpers.getBinaryDataBuffer(0, name);
  files[name] = [file.fileName ?? null, file.mimeType, content.toString('latin1')];
}
return [{json: {body: item.json.body, files}}];
"""


def echo(path, version=2, **parameters):
    return hook(path, version, **LAST_NODE, **parameters)


def with_files(path, version=2, **options):
    return code(echo(path, version, options=options), SHOW_FILES)


def guarded(path, kind, credential):
    credentials = {{"basicAuth": "httpBasicAuth", "headerAuth": "httpHeaderAuth"}[kind]: credential}
    return echo(path, authentication=kind, settings={"credentials": credentials})


def pinned():
    flow = echo("pinned").add("Next", "noOp")
    flow.document["pinData"] = {"Trigger": [{"pinned": 1}], "Next": [{"pinned": 2}]}
    return flow


def by_method():
    flow = echo("methods", multipleMethods=True, httpMethod=["GET", "PUT"])
    for output, name in enumerate(["read", "write"]):
        flow.add(name, "set", 3.4, after=[("Trigger", output)], mode="raw", jsonOutput={name: 1})
    return flow


ARGUMENTS = ("--max-body-mib", 1, "--trust-proxy", "127.0.0.1")
FLOWS = {
    "echo": echo("echo"),
    "spaced": echo("=/a/é b/"),
    "user": echo("users/:id/:part", settings={"webhookId": "w1"}),
    "profile": echo("users/:id/profile", settings={"webhookId": "w1"}),
    "unnamed": echo("", settings={"webhookId": "w2"}),
    "methods": by_method(),
    "pinned": pinned(),
    "files": with_files("files"),
    "raw": with_files("raw", rawBody=True),
    "signed": code(
        echo("signed", options={"rawBody": True}), "return {b: items[0].binary.data.data}"
    ),
    "named": with_files("named", 2.1, binaryPropertyName="up"),
    "binary": with_files("binary", 1, binaryData=True),
    "basic": guarded("basic", "basicAuth", "login"),
    "keyed": guarded("keyed", "headerAuth", "key"),
    "office": echo("office", options={"ipWhitelist": "10.0.0.0/8, 2001:db8::1"}),
    "people": echo("people", options={"ignoreBots": True}),
    "site": echo("site", options={"allowedOrigins": "https://a.example, https://b.example"}),
    "picky": echo("picky", options={"onlyRunIf": "={{ $json.body.n > 1 }}"}),
}


def form_data(*parts):
    body = b"".join(
        b"--B\r\nContent-Disposition: form-data; %b\r\n\r\n%b\r\n" % part for part in parts
    )
    return {"body": body + b"--B--\r\n", "content_type": "multipart/form-data; boundary=B"}


def basic(login):
    return f"Basic {base64.b64encode(login.encode()).decode()}"


def test_the_item_has_n8ns_fields(host):
    item = host.call("echo/?a=1&a=2&b[c]=3&d[]=4&e", {"n": 1}, X_Mixed="Case").json
    assert item.pop("headers")["x-mixed"] == "Case"
    assert item == {
        "params": {},
        "query": {"a": ["1", "2"], "b": {"c": "3"}, "d": ["4"], "e": ""},
        "body": {"n": 1},
        "webhookUrl": f"{host.url}/webhook/echo",
        "executionMode": "production",
    }


def test_paths(host):
    assert host.call(quote("a/é b")).status == 200
    assert host.call("w2").status == 200
    assert host.call("w1/users/a%2Fb/posts").json["params"] == {"id": "a/b", "part": "posts"}
    assert host.call("w1/users/7/profile").json["params"] == {"id": "7"}
    for path in ("ECHO", "users/7/posts", "w1/users/7", "echo/more", ""):
        assert host.call(path).status == 404


def test_each_method_has_its_output(host):
    assert host.call("methods", method="GET").json == {"read": 1}
    assert host.call("methods", method="PUT").json == {"write": 1}
    refused = host.call("methods", method="DELETE")
    assert (refused.status, "GET or PUT" in refused.text) == (404, True)


def test_pinned_data_does_not_apply(host):
    assert host.call("pinned", {"real": 1}).json["body"] == {"real": 1}


@pytest.mark.parametrize(
    ("kind", "sent", "body"),
    [
        ("application/json", b'\xef\xbb\xbf[1, "\\ud83d"]', [1, "\ufffd"]),
        ("application/json", b"", {}),
        ("application/json", b'"%b"' % (b"x" * 100_000), "x" * 100_000),
        ("text/plain; charset=latin1", b"caf\xe9", "café"),
        (
            "application/x-www-form-urlencoded",
            b"a=1&a=2&b[c]=x+y",
            {"a": ["1", "2"], "b[c]": "x y"},
        ),
        ("text/xml", b'<R a="1"><B>x  y</B></R>', {"r": {"$": {"a": "1"}, "b": "x y"}}),
    ],
    ids=range(6),
)
def test_bodies(host, kind, sent, body):
    assert host.call("echo", sent, content_type=kind).json["body"] == body


def test_a_compressed_body(host):
    sent = gzip.compress(b'{"n": 1}')
    answer = host.call("echo", sent, content_type="application/json", content_encoding="gzip")
    assert answer.json["body"] == {"n": 1}


@pytest.mark.parametrize(
    ("status", "cause", "sent", "headers"),
    [
        (422, "line 1, column 2", b"{bad", {}),
        (422, "nested", b"[" * 100_000, {}),
        (422, "nested", b"[" * 300 + b"]" * 300, {}),
        (422, "Unclosed", b"<a>", {"content_type": "text/xml"}),
        (413, "1,048,576", b" " * (2**20 + 1), {}),
        (413, "1,048,576", gzip.compress(b" " * 2**24), {"content_encoding": "gzip"}),
        (413, "fields", b"a=1&" * 1001, {"content_type": "application/x-www-form-urlencoded"}),
        (400, "", b"not gzip", {"content_encoding": "gzip"}),
        (400, "form", b"--B\r\nbroken", {"content_type": "multipart/form-data; boundary=B"}),
        (400, "form", b"anything", {"content_type": "multipart/form-data"}),
    ],
    ids=range(10),
)
def test_a_bad_body_is_refused_with_its_cause(host, status, cause, sent, headers):
    answer = host.call("echo", sent, **{"content_type": "application/json", **headers})
    assert (answer.status, cause in answer.text) == (status, True), answer.text


def test_bodies_up_to_the_limit_give_their_room_back(host):
    for _ in range(20):
        assert host.call("echo", b"1" + b" " * (2**20 - 1), content_type="application/json").json


def test_a_client_that_waits_to_send_its_body_is_told_to(host):
    address = urlsplit(host.url)
    with socket.create_connection((address.hostname, address.port), 10) as connection:
        connection.sendall(
            b"POST /webhook/echo?%ff=1 HTTP/1.1\r\nHost: x\r\nX-Odd: \xff\r\n"
            b"Expect: 100-continue\r\nContent-Length: 1\r\n\r\n"
        )
        assert connection.recv(1000) == b"HTTP/1.1 100 Continue\r\n\r\n"
        connection.sendall(b"x")
        assert connection.recv(1000).startswith(b"HTTP/1.1 200")


def test_a_form_with_files(host):
    sent = form_data(
        (b'name="a"', b"1"),
        (b'name="a"', "é".encode()),
        (b'name="f[]"; filename="../x.txt"\r\nContent-Type: text/plain', b"one"),
        (b'name="f[]"; filename="y.png"', b"\xff\r\n"),
        (b'name="blank"; filename=""\r\nContent-Type: application/octet-stream', b""),
    )
    assert host.call("files", **sent).json == {
        "body": {"a": ["1", "é"]},
        "files": {"f0": ["x.txt", "text/plain", "one"], "f1": ["y.png", "image/png", "\xff\r\n"]},
    }
    assert list(host.call("named", **sent).json["files"]) == ["up0", "up1"]


def test_other_bodies_become_files(host):
    headers = {"content_type": "application/pdf", "content_disposition": 'inline; filename="a.pdf"'}
    file = ["a.pdf", "application/pdf", "%PDF"]
    assert host.call("files", b"%PDF", **headers).json == {"body": {}, "files": {"data": file}}
    assert host.call("named", b"%PDF", **headers).json["files"] == {"up": file}


def test_raw_and_binary_bodies_keep_every_byte(host):
    sent = {"body": b'{ "n":  1 }', "content_type": "application/json"}
    raw, binary = host.call("raw", **sent).json, host.call("binary", **sent).json
    assert raw == {"body": {"n": 1}, "files": {"data": [None, "application/json", '{ "n":  1 }']}}
    assert base64.b64decode(host.call("signed", **sent).json["b"]) == sent["body"]
    assert (binary["body"], binary["files"]["data"][2]) == ({}, '{ "n":  1 }')


@pytest.mark.parametrize("shown", ["", basic("zoë:wrong"), basic("zoë:s3"), "Basic =", "Bearer é"])
def test_basic_auth_refuses(host, shown):
    answer = host.call("basic", authorization=shown)
    assert (answer.status, answer.headers["www-authenticate"]) == (401, 'Basic realm="Webhook"')


def test_a_credential_opens_the_door_and_goes_no_further(host, monkeypatch):
    assert host.call("keyed").status == host.call("keyed", x_key="s3cret-ke").status == 403
    login = basic("zoë:s3:cret-pw")
    assert "authorization" not in host.call("basic", authorization=login).json["headers"]
    assert (
        "x-key" not in host.call("keyed", {"mark": "findable"}, x_key="s3cret-key").json["headers"]
    )
    monkeypatch.setenv("TASKCELL_HOME", str(host.home))
    saved = asyncio.run(newest_executions(2))
    assert "findable" in saved
    for secret in ("s3cret-key", login[6:]):
        assert secret not in saved + host.log


async def newest_executions(count):
    async with await Store.open() as store:
        return str([(await load(store, row.id)).execution for row in await store.newest(count)])


@pytest.mark.parametrize(
    ("forwarded", "status"),
    [
        ("", 403),
        ("10.1.2.3", 200),
        ("::ffff:10.1.2.3", 200),
        ("10.1.2.3, 192.0.2.1", 403),
        ("x", 403),
    ],
)
def test_only_the_address_that_a_trusted_proxy_saw_counts(host, forwarded, status):
    assert host.call("office", x_forwarded_for=forwarded).status == status


def test_bots(host):
    assert host.call("people", user_agent="Mozilla/5.0 (compatible; Discordbot/2.0)").status == 403
    assert host.call("people", user_agent="Mozilla/5.0 (X11) Firefox/140.0").status == 200


def test_cors(host):
    def allowed(path, origin):
        return host.call(path, origin=origin).headers["access-control-allow-origin"]

    assert allowed("echo", "https://any.example") == "https://any.example"
    assert allowed("site", "https://b.example") == "https://b.example"
    assert allowed("site", "https://evil.example") == "https://a.example"
    asking = {"access_control_request_method": "POST", "access_control_request_headers": "x-key"}
    answer = host.call("keyed", method="OPTIONS", origin="https://a.example", **asking)
    assert answer.status == 204
    assert answer.headers["access-control-allow-methods"] == "OPTIONS, POST"
    assert answer.headers["access-control-allow-headers"] == "x-key"


def test_only_run_if(host):
    assert "starts nothing" in host.call("picky", {"n": 1}).json["message"]
    assert host.call("picky", {"n": 2}).json["body"] == {"n": 2}


@given(st.lists(st.tuples(st.text("ab01[]", min_size=1, max_size=16), st.uuids().map(str))))
def test_a_query_loses_no_value(pairs):
    try:
        parsed = str(fields.query(urlencode(pairs)))
    except Refusal as refusal:
        assert refusal.reply.status == 400
    else:
        assert all(value in parsed for _, value in pairs)
