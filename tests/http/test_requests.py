"""What the node sends. The expected bytes are those that n8n 2.41.1 sends."""

import threading
from email import message_from_bytes
from urllib.parse import parse_qsl

import pytest
from hypothesis import given
from hypothesis import strategies as st

from taskcell_engine.errors import WorkflowError
from taskcell_engine.http.encoding import Upload, encode_body, encode_headers, encode_query
from tests.engine.flows import JumpingClock
from tests.http.mock import as_json
from tests.http.support import fetch, response, rows

FORM = "application/x-www-form-urlencoded"
JSON = "application/json"
FILE = {"data": "ZmlsZQ==", "mimeType": "text/csv", "fileName": 'a "\xe9".csv'}
ITEM = {"json": {"o": {"x": [1.0], "y": None}}, "binary": {"data": FILE}}
MIXED = rows(
    ("s", "a b&"), ("s", "2"), ("o", "={{ $json.o }}"), ("u", "={{ $json.no }}"), ("5", "")
)


@pytest.fixture
def send(server):
    def send(version=4.5, path="/echo", **parameters):
        ran = fetch(server.url + path, version, items=[ITEM], **parameters)
        assert ran.error is None
        return server.seen[-1]

    return send


def parts_of(content_type, body):
    message = message_from_bytes(f"Content-Type: {content_type}\r\n\r\n".encode() + body)
    return message.get_payload()


@pytest.mark.parametrize("method", ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "PROPFIND"])
def test_methods(send, method):
    seen = send(method=method)
    assert (seen.method, seen.body, seen.headers.get("Content-Type")) == (method, b"", None)


def test_a_url_is_encoded_only_where_it_must_be(send):
    seen = send(path="/echo/a b/x/../%2f%41?q=\xe9 %2F[]#part")
    assert seen.target == "/echo/a%20b/%2f%41?q=%C3%A9%20%2F[]"


@pytest.mark.parametrize(("version", "s"), [(4.2, "s=2"), (4.3, "s%5B0%5D=a%20b%26&s%5B1%5D=2")])
def test_query_rows(send, version, s):
    seen = send(version, "/echo?z=1", sendQuery=True, queryParameters=MIXED)
    assert seen.target == f"/echo?z=1&5=&{s}&o%5Bx%5D%5B0%5D=1&o%5By%5D="


@pytest.mark.parametrize(
    ("arrays", "query"), [("repeat", "a=1&a=2"), ("brackets", "a%5B%5D=1&a%5B%5D=2")]
)
def test_query_as_json(send, arrays, query):
    options = {"queryParameterArrays": arrays}
    seen = send(sendQuery=True, specifyQuery="json", jsonQuery='{"a": [1, 2]}', options=options)
    assert seen.target == f"/echo?{query}"


def test_what_is_switched_off_is_not_sent(send):
    seen = send(queryParameters=MIXED, headerParameters=MIXED, bodyParameters=MIXED, jsonBody="{")
    assert (seen.target, seen.body, "s" in seen.headers) == ("/echo", b"", False)


def test_headers(send):
    headers = rows(
        *[("X-A", "1"), ("X-A", "={{ 2 }}"), ("Accept", "a/b"), ("", ""), ("n", "={{ null }}")],
        *[("text", " a\r\nInjected: b\n"), ("Content-Length", "5")],
    )
    seen = send(sendHeaders=True, headerParameters=headers).headers
    assert (seen["x-a"], seen["accept"], seen["text"]) == ("1, 2", "a/b", "aInjected: b")
    assert not {"n", "injected", "content-length"} & {name.lower() for name in seen}
    kept = send(sendHeaders=True, headerParameters=headers, options={"lowercaseHeaders": False})
    assert "X-A" in kept.headers


@pytest.mark.parametrize(
    ("parameters", "content_type", "body"),
    [
        ({"bodyParameters": rows(("a.b[0]", "={{ 1 }}"))}, JSON, b'{"a":{"b":[1]}}'),
        ({"specifyBody": "json", "jsonBody": '{"a": 1.0, "1": 2}'}, JSON, b'{"1":2,"a":1}'),
        ({"specifyBody": "json", "jsonBody": "={{ $json.o }}"}, JSON, b'{"x":[1],"y":null}'),
        (
            {"specifyBody": "json", "jsonBody": "[12345678901234567891]"},
            JSON,
            b"[12345678901234567891]",
        ),
        (
            {"specifyBody": "json", "jsonBody": '"a"', "options": response(responseFormat="json")},
            JSON,
            b'"a"',
        ),
        (
            {"contentType": "form-urlencoded", "bodyParameters": rows(("a", "1 &"))},
            FORM,
            b"a=1%20%26",
        ),
        (
            {"contentType": "form-urlencoded", "specifyBody": "string", "body": "a=1+2&b"},
            FORM,
            b"a=1%202&b=",
        ),
        (
            {"contentType": "raw", "rawContentType": "text/xml", "body": "<\xe9/>"},
            "text/xml",
            b"<\xc3\xa9/>",
        ),
        ({"contentType": "raw", "rawContentType": JSON, "body": ' {"a": 1} '}, JSON, b'{"a": 1}'),
        ({"contentType": "binaryData", "inputDataFieldName": "data"}, "text/csv", b"file"),
        (
            {
                "bodyParameters": rows(("a", "1")),
                "sendHeaders": True,
                "headerParameters": rows(("Content-Type", FORM)),
            },
            FORM,
            b"a=1",
        ),
    ],
)
def test_bodies(send, parameters, content_type, body):
    seen = send(method="POST", sendBody=True, **parameters)
    assert (seen.headers["Content-Type"], seen.body) == (content_type, body)


def test_version_3_takes_dots_in_names_literally(send):
    assert send(3, sendBody=True, bodyParameters=rows(("a.b", "1"))).body == b'{"a.b":"1"}'


@pytest.mark.parametrize(("version", "values"), [(4.1, ["2"]), (4.2, ["1", "2"])])
def test_multipart(send, version, values):
    file = {"parameterType": "formBinaryData", "name": "f", "inputDataFieldName": "data"}
    fields = rows(("a", "1"), ("a", "={{ 2 }}"), file)
    seen = send(
        version,
        method="POST",
        sendBody=True,
        contentType="multipart-form-data",
        bodyParameters=fields,
    )
    parts = parts_of(seen.headers["Content-Type"], seen.body)
    assert [part.get_payload() for part in parts] == [*values, "file"]
    assert 'name="f"; filename="a %22\xe9%22.csv"\r\nContent-Type: text/csv'.encode() in seen.body


@pytest.mark.parametrize("version", [1, 2])
def test_old_versions(send, version):
    pairs = rows(("A", "1"), ("A", "2"), key="parameter")
    ui = {f"{part}ParametersUi": pairs for part in ("query", "header", "body")}
    seen = send(version, requestMethod="POST", options={"useQueryString": True}, **ui)
    assert (seen.target, seen.headers["a"], seen.body) == ("/echo?A=1&A=2", "2", b'{"A":"2"}')
    assert send(version, **ui).body == b""

    def put(kind, **more):
        options = {"bodyContentType": kind}
        return send(version, requestMethod="PUT", jsonParameters=True, options=options, **more).body

    assert put("form-urlencoded", bodyParametersJson='{"a": 1}') == b"a=1"
    assert put("raw", bodyParametersJson="<a/>") == b"<a/>"
    assert put("raw", sendBinaryData=True) == b"file"
    assert b'name="x"; f' in put(
        "multipart-form-data", sendBinaryData=True, binaryPropertyName="x:data"
    )


@pytest.mark.parametrize(
    ("method", "status", "after"),
    [("POST", 302, "GET"), ("PUT", 302, "PUT"), ("PUT", 303, "GET"), ("POST", 308, "POST")],
)
def test_redirects_keep_or_drop_the_body(server, method, status, after):
    fetch(
        server.redirect("/echo", status),
        method=method,
        sendBody=True,
        sendQuery=True,
        queryParameters=MIXED,
    )
    seen = server.seen[-1]
    assert (seen.method, seen.target) == (after, "/echo")
    assert (seen.body, seen.headers.get("Content-Type")) == (
        (b"", None) if after == "GET" else (b"{}", JSON)
    )


@pytest.mark.parametrize(
    ("version", "parameters", "requests"),
    [
        (4, {}, 3),
        (4, {"options": {"redirect": {"redirect": {"maxRedirects": 2}}}}, 3),
        (4, {"options": {"redirect": {"redirect": {"maxRedirects": 1}}}}, 2),
        (4, {"options": {"redirect": {"redirect": {"followRedirects": False}}}}, 1),
        (3, {}, 1),
        (3, {"options": {"redirect": {"redirect": {"followRedirects": True}}}}, 3),
        (2, {}, 3),
        (2, {"requestMethod": "POST"}, 1),
        (2, {"requestMethod": "POST", "options": {"followAllRedirects": True}}, 3),
    ],
)
def test_when_redirects_are_followed(server, version, parameters, requests):
    ran = fetch(server.redirect(server.redirect("/echo")), version, **parameters)
    assert len(server.seen) == requests
    assert (ran.status == "success") == (requests == 3)


def test_requests_run_side_by_side_and_results_keep_their_order(server):
    all_arrived = threading.Barrier(20, timeout=20)
    server.routes["meet"] = lambda seen: all_arrived.wait() < 20 and as_json(seen.query)
    items = [{"n": str(n)} for n in range(20)]
    ran = fetch(f"={server.url}/meet?n={{{{ $json.n }}}}", items=items)
    assert [(item.json, item.paired) for item in ran.items()] == [
        *zip(items, range(20), strict=True)
    ]


@pytest.mark.parametrize(
    ("version", "options", "sleeps"),
    [
        (4.5, {}, []),
        (4.5, {"batching": {"batch": {"batchSize": 2}}}, [1, 1]),
        (4.5, {"batching": {"batch": {"batchSize": -1, "batchInterval": 500}}}, [0.5] * 4),
        (2, {"batchSize": 3, "batchInterval": 250}, [0.25]),
        (2, {"batchInterval": 250}, []),
    ],
)
def test_batching(server, version, options, sleeps):
    clock = JumpingClock()
    fetch(f"{server.url}/echo", version, items=[{}] * 5, options=options, clock=clock)
    assert (clock.sleeps, len(server.seen)) == (sleeps, 5)


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"sendBody": True, "specifyBody": "json", "jsonBody": "{a}"}, "'jsonBody' is not valid"),
        ({"sendQuery": True, "specifyQuery": "json", "jsonQuery": "[]"}, "must be a JSON object"),
        ({"sendHeaders": True, "headerParameters": rows(("a: b\r\nc", ""))}, "valid header name"),
        ({"method": "GET / HTTP/1.1\r\n"}, "valid method"),
        ({"sendBody": True, "contentType": "binaryData", "inputDataFieldName": "x"}, "'x'"),
        ({"options": {"timeout": "soon"}}, "'timeout' must be a number"),
    ],
)
def test_bad_parameters_are_named_and_nothing_is_sent(server, parameters, cause):
    assert cause in fetch(f"{server.url}/echo", **parameters).error.message
    assert server.seen == []


@pytest.mark.parametrize(
    ("parameters", "name"),
    [
        ({"authentication": "genericCredentialType", "genericAuthType": "oAuth2Api"}, "oAuth2Api"),
        (
            {"authentication": "predefinedCredentialType", "nodeCredentialType": "slackApi"},
            "slackApi",
        ),
        ({"provideSslCertificates": True}, "provideSslCertificates"),
        ({"options": {"sendCredentialsOnCrossOriginRedirect": True}}, "CrossOriginRedirect"),
    ],
)
def test_what_is_not_implemented_is_refused_by_name(server, parameters, name):
    with pytest.raises(WorkflowError, match=name):
        fetch(server.url, **parameters)


@given(st.dictionaries(st.text(), st.text()))
def test_text_in_a_query_stays_text(fields):
    assert dict(parse_qsl(encode_query(fields), keep_blank_values=True)) == fields


@given(st.text(st.sampled_from('a"\\\r\n\0;=-: \xe9'), min_size=1))
def test_text_in_a_header_or_a_part_stays_text(text):
    assert not set(encode_headers({"a": text})["a"]) & set("\r\n\0")
    body, content_type = encode_body(((text, Upload(text.encode(), text, "a/b" + text)),), None)
    [part] = parts_of(content_type, body)
    assert part.keys() == ["Content-Disposition", "Content-Type"]
    assert body.split(b"\r\n")[1].count(b'"') == 4
    assert part.get_payload(decode=True) == text.encode()
