import base64
import json
import time
from urllib.parse import quote

import msgspec
import pytest

from taskcell_engine.errors import NodeError, WorkflowError
from taskcell_engine.http import Credentials, Network
from taskcell_engine.http.credentials import Credential
from taskcell_engine.workflow import Node
from tests.http.mock import Mock, as_json, echo
from tests.http.support import CONTINUE, SECRET, fetch, flow, pagination, rows

BASIC = base64.b64encode(f"ann:{SECRET}".encode()).decode()
CUSTOM = {"headers": {"X-A": SECRET}, "qs": {"k": SECRET}, "body": {"b": SECRET}}
CREDENTIALS = {
    "httpBasicAuth": {"user": "ann", "password": SECRET},
    "httpBearerAuth": {"token": SECRET},
    "httpHeaderAuth": {"name": "X-Pass", "value": SECRET},
    "httpQueryAuth": {"name": "k", "value": SECRET},
    "httpCustomAuth": {"json": json.dumps(CUSTOM)},
}
BEARER = ("httpBearerAuth", {"token": SECRET})
EXPORT = [{"id": "1", "name": "Key", "type": BEARER[0], "data": BEARER[1], "isManaged": False}]

each_kind = pytest.mark.parametrize("credential", CREDENTIALS.items(), ids=CREDENTIALS)


def holds_secret(value):
    return "s3cr" in str(value) or BASIC in str(value)


def test_each_kind_is_sent_as_n8n_sends_it(server):
    for credential in CREDENTIALS.items():
        body = {"sendBody": True, "bodyParameters": rows(("a", "1"))}
        fetch(f"{server.url}/echo?z=1", method="POST", credential=credential, **body)
    basic, bearer, header, query, custom = server.seen
    assert basic.headers["Authorization"] == f"Basic {BASIC}"
    assert bearer.headers["Authorization"] == f"Bearer {SECRET}"
    assert header.headers["X-Pass"] == custom.headers["X-A"] == SECRET
    assert query.query == custom.query == {"z": "1", "k": SECRET}
    assert json.loads(custom.body) == {"a": "1", "b": SECRET}


@pytest.mark.parametrize(("version", "way"), [(1, "basicAuth"), (2, "genericCredentialType")])
def test_old_versions_take_credentials(server, version, way):
    kind = "httpBasicAuth"
    more = {"genericAuthType": kind} if version == 2 else {}
    node = flow(
        f"{server.url}/echo",
        version,
        settings={"credentials": {kind: "Key"}},
        authentication=way,
        **more,
    )
    node.run(
        extras=[Network(["127.0.0.1"]), Credentials([Credential(kind, CREDENTIALS[kind], "Key")])]
    )
    assert server.seen[0].headers["Authorization"] == f"Basic {BASIC}"


@each_kind
@pytest.mark.parametrize("status", [302, 307])
@pytest.mark.parametrize("host", ["127.0.0.1", "127.0.0.2"])
def test_credentials_follow_a_redirect_only_within_their_origin(server, credential, status, host):
    with Mock(host) as elsewhere:

        def forward_to(target):
            """As many servers do, copy the query into the new URL."""
            return lambda seen: (
                status,
                [("Location", f"{target}?{seen.target.partition('?')[2]}")],
                b"",
            )

        server.routes |= {"a": forward_to("/b"), "b": forward_to(f"{elsewhere.url}/c")}
        elsewhere.routes["c"] = forward_to(f"{server.url}/echo")
        ran = fetch(f"{server.url}/a?z=1", method="POST", credential=credential)
    assert [holds_secret(seen) for seen in server.seen] == [True, True, False]
    assert not holds_secret(elsewhere.seen)
    assert ran.json()[0]["target"] == "/echo?z=1"


def test_typed_secrets_stay_behind_too(server, other):
    typed = rows(("Cookie", SECRET), ("X-Api-Key", SECRET), ("Host", "a.test"), ("X-Trace", "7"))
    url = server.redirect(f"{other.url}/echo").replace("://", f"://ann:{quote(SECRET, safe='')}@")
    fetch(url, sendHeaders=True, headerParameters=typed)
    assert server.seen[0].headers["Authorization"] == f"Basic {BASIC}"
    assert not holds_secret(other.seen)
    assert other.seen[0].headers["x-trace"] == "7"
    assert other.seen[0].headers["Host"] in other.url


@each_kind
def test_credentials_go_only_to_pages_of_their_origin(server, other, credential):
    def link_to(target):
        return lambda seen: as_json({"next": f"{target}?{seen.target.partition('?')[2]}"})

    server.routes |= {"a": link_to(f"{server.url}/b"), "b": link_to(f"{other.url}/echo")}
    options = pagination(
        paginationMode="responseContainsNextURL",
        nextURL="={{ $response.body.next }}",
        limitPagesFetched=True,
        maxRequests=3,
    )
    fetch(f"{server.url}/a?z=1", credential=credential, options=options)
    assert [holds_secret(seen) for seen in server.seen + other.seen] == [True, True, False]
    assert server.seen[1].target.count("k=") <= 1


@each_kind
def test_expressions_do_not_see_the_credential(server, credential, broker_env):
    shown = rows(("r", "={{ JSON.stringify($request) }}"))
    options = pagination(parameters=shown, limitPagesFetched=True, maxRequests=1)
    fetch(f"{server.url}/echo", credential=credential, options=options)
    request = json.loads(server.seen[0].query["r"])
    assert request["uri"] == f"{server.url}/echo"
    assert not holds_secret(request)


@each_kind
@pytest.mark.parametrize("settings", [None, CONTINUE])
@pytest.mark.parametrize("path", ["quotes", "slow", "loops", "hangs-up", "garbles"])
def test_no_error_holds_the_credential(server, credential, settings, path):
    server.routes |= {
        "quotes": lambda seen: (401, [("X-Seen", seen.target)], echo(seen)[2]),
        "slow": lambda seen: time.sleep(0.3),
        "loops": lambda seen: (302, [("Location", seen.target)], b""),
        "hangs-up": lambda seen: None,
        "garbles": lambda seen: (200, [("Content-Encoding", "gzip")], echo(seen)[2]),
    }
    options = {"timeout": 20} if path == "slow" else {}
    ran = fetch(f"{server.url}/{path}", credential=credential, settings=settings, options=options)
    assert ran.error or ran.json()[0]["error"]
    assert not holds_secret(msgspec.json.encode(ran.execution.data))


@each_kind
def test_no_file_holds_the_credential(server, credential):
    ran = fetch(server.reply("x", "image/png"), credential=credential)
    assert ran.items()[0].binary["data"].directory.startswith(server.url)
    assert not holds_secret(msgspec.json.encode(ran.execution.data))


@pytest.mark.parametrize(
    ("mode", "domains", "allowed"),
    [
        ("all", "b.test", True),
        ("none", "", False),
        ("domains", "", False),
        ("domains", "b.test, API.a.test.", True),
        ("domains", "*.a.test", True),
        ("domains", "a.test, *.api.a.test, *.i.a.test", False),
    ],
)
def test_domain_restriction(server, names, mode, domains, allowed):
    names["api.a.test"] = ["127.0.0.1"]
    data = {"token": SECRET, "allowedHttpRequestDomains": mode, "allowedDomains": domains}
    ran = fetch(f"http://api.a.test:{server.server_port}/echo", credential=(BEARER[0], data))
    assert len(server.seen) == allowed
    assert allowed or "The credential 'Key'" in ran.error.message


def test_domain_restriction_holds_on_redirects(server, other):
    data = {"token": SECRET, "allowedHttpRequestDomains": "domains", "allowedDomains": "127.0.0.1"}
    ran = fetch(server.redirect(f"{other.url}/echo"), credential=(BEARER[0], data))
    assert "only with 127.0.0.1" in ran.error.message
    assert other.seen == []


@pytest.mark.parametrize(
    ("credential", "cause"),
    [
        (("httpBearerAuth", "U2FsdGVkX1s3cr"), "--decrypted"),
        (("httpBearerAuth", {}), "no 'token'"),
        (("httpBearerAuth", {"token": "={{ 's3cr' }}"}), "expression"),
        (("httpHeaderAuth", {"name": f"Bearer {SECRET}"}), "name is not valid"),
        (("httpCustomAuth", {"json": "{s3cr"}), "valid JSON"),
        (("httpCustomAuth", {"json": '{"s3cr": {}}'}), "only the objects"),
    ],
)
def test_a_faulty_credential_is_explained_and_not_quoted(server, credential, cause):
    message = fetch(f"{server.url}/echo", credential=credential).error.message
    assert cause in message
    assert not holds_secret(message)
    assert server.seen == []


def test_lookup_is_by_id_and_then_by_a_unique_name():
    one, two, three = (Credential("t", {}, n, i) for n, i in [("A", 1), ("B", "2"), ("B", "3")])
    credentials = Credentials([one, two, three, Credential("u", {}, "A", "9")])

    def find(reference):
        return credentials.find(Node(name="N", type="x", credentials={"t": reference}), "t")

    assert find({"id": "2", "name": "A"}) is two
    assert find({"id": "1"}) is find({"id": "9", "name": "A"}) is find("A") is one
    for reference, cause in [("B", "are 2"), ("C", "--credentials"), (None, "names none")]:
        with pytest.raises(NodeError, match=cause):
            find(reference)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("document", [EXPORT, EXPORT[0]])
def test_files_as_people_save_them(tmp_path, encoding, document):
    (path := tmp_path / "keys.json").write_text(json.dumps(document), encoding)
    node = Node(name="N", type="x", credentials={BEARER[0]: "Key"})
    credential = Credentials.read(path).find(node, BEARER[0])
    assert credential.text("token") == SECRET
    assert not holds_secret(repr(credential))


@pytest.mark.parametrize("content", [b"s3cr", b'["s3cr"]', b'{"data": "s3cr"}', b"s3cr\xff", b""])
def test_a_faulty_file_is_not_quoted(tmp_path, content):
    (path := tmp_path / "keys.json").write_bytes(content)
    with pytest.raises(WorkflowError, match=r"keys\.json") as raised:
        Credentials.read(path)
    assert not holds_secret(raised.value)


def test_from_the_command_line(server, tmp_path, cli):
    (keys := tmp_path / "keys.json").write_text(json.dumps(EXPORT))
    path = flow(server.reply('{"ok": true}'), kind=BEARER[0]).save(tmp_path / "flow.json")
    refused = cli("run", path, "--credentials", keys)
    assert (refused.returncode, server.seen) == (1, [])
    assert cli("run", path, "--allow-host", "*").returncode == 2
    done = cli("run", path, "--json", "--credentials", keys, "--allow-host", "127.0.0.1")
    assert done.returncode == 0
    assert holds_secret(server.seen)
    assert not holds_secret([refused, done])
