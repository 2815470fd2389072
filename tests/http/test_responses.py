"""The items that responses and failures become."""

import gzip
import json
import socket

import pytest

from tests.http.support import CONTINUE, fetch, pagination, response

JSON = "application/json"


@pytest.mark.parametrize(
    ("wanted", "content_type", "body", "items"),
    [
        ("autodetect", JSON, '{"b": 1.0, "2": 2}', '[{"2": 2, "b": 1}]'),
        ("autodetect", JSON, '[{"a": 1}, null]', '[{"a": 1}, {}]'),
        ("autodetect", JSON, '\ufeff{"a": "\\ud83d"}', '[{"a": "\\ufffd"}]'),
        ("autodetect", JSON, '"{\\"a\\": 1}"', '[{"a": 1}]'),
        ("autodetect", JSON, "[]", "[]"),
        ("autodetect", JSON, "", "[{}]"),
        ("autodetect", "text/plain", "", "[{}]"),
        ("autodetect", "text/plain", "12", '[{"data": "12"}]'),
        ("autodetect", "text/html; charset=ISO-8859-1", b"\xe9", '[{"data": "\\u00e9"}]'),
        ("autodetect", "text/html; charset=unheard-of", "\xe9", '[{"data": "\\u00e9"}]'),
        ("json", "text/plain", '{"a": 1}', '[{"a": 1}]'),
        ("text", JSON, "[1, 2]", '[{"out": "[1,2]"}]'),
        ("text", "image/svg+xml", "<svg/>", '[{"out": "<svg/>"}]'),
    ],
)
def test_formats(server, wanted, content_type, body, items):
    options = response(responseFormat=wanted, outputPropertyName="out")
    assert json.dumps(fetch(server.reply(body, content_type), options=options).json()) == items


def test_values_that_are_not_objects_are_items_as_they_are(server):
    assert fetch(server.reply('[1, "a", [0], false]')).json() == [1, "a", [0], False]


def test_old_versions_split_lists_only_when_asked(server):
    url = server.reply('[{"a": 1}]')
    assert fetch(url, 2, options={"splitIntoItems": True}).json() == [{"a": 1}]
    assert fetch(url, 1, responseFormat="string", dataPropertyName="b").json() == [
        {"b": [{"a": 1}]}
    ]


def test_a_status_message_is_latin_1(server):
    [item] = fetch(server.reply("{}", reason="Créé"), options=response(fullResponse=True)).json()
    assert item["statusMessage"] == "Créé"


def test_a_secret_that_is_not_ascii_is_hidden_in_a_failure_s_head(server):
    secret = "s3cr€t"
    quoted = secret.encode().decode("latin-1")
    url = server.reply("[1]", status=401, reason=quoted, headers={"X-Rejected": quoted})
    credential = ("httpQueryAuth", {"name": "key", "value": secret})
    options = pagination(paginationMode="responseContainsNextURL", nextURL=url)
    [item] = fetch(url, credential=credential, options=options, settings=CONTINUE).json()
    head = item["error"]["response"]
    assert head["statusText"] == head["headers"]["x-rejected"] == "[hidden]"


def test_full_response(server):
    body = gzip.compress(b"[1]")
    headers = {"Set-Cookie": "a=1", "set-cookie": "b=2", "X-A": "1", "x-a": "2"}
    url = server.reply(body, status=404, headers=headers | {"Content-Encoding": "gzip"})
    [item] = fetch(url, options=response(fullResponse=True, neverError=True)).json()
    assert list(item.items()) == [
        ("body", [1]),
        (
            "headers",
            {
                "content-type": JSON,
                "set-cookie": ["a=1", "b=2"],
                "x-a": "1, 2",
                "content-length": str(len(body)),
            },
        ),
        ("statusCode", 404),
        ("statusMessage", "Not Found"),
    ]


@pytest.mark.parametrize(
    ("path", "content_type", "disposition", "described"),
    [
        ("/a%20b.png", "image/png; q=1", "", ("a%20b.png", "png", "image/png")),
        ("", "image/jpeg", "", ("reply", "jpg", "image/jpeg")),
        ("/a.csv", "", "", ("a.csv", "csv", "text/csv")),
        (
            "",
            "application/pdf",
            'attachment; filename="../a%20b.PDF"',
            ("a b.PDF", "PDF", "application/pdf"),
        ),
        ("", "a/b", "inline; filename*=UTF-8''%E2%82%AC.c; filename=e.c", ("\u20ac.c", "c", "a/b")),
    ],
)
def test_files(server, path, content_type, disposition, described):
    url = server.reply(b"\xff", content_type, path, {"Content-Disposition": disposition})
    source = {"json": {"a": 1}, "binary": {"old": {"data": "", "mimeType": "a/b"}}}
    ran = fetch(url, items=[source], options=response(responseFormat="file"))
    [item] = ran.items()
    file = item.binary["data"]
    assert (item.json, list(item.binary)) == ({"a": 1}, ["old", "data"])
    assert (file.file_name, file.file_extension, file.mime_type) == described
    assert ran.binaries.get(file) == b"\xff"


def test_a_file_without_a_name_is_named_after_its_field(server):
    server.routes[""] = lambda _: (200, [("Content-Type", "image/png")], b"x")
    assert fetch(server.url).items()[0].binary["data"].file_name == "data.png"


def test_the_first_failure_stops_the_run_after_every_request(server):
    urls = [
        server.reply("{}"),
        server.reply("gone", status=410, delay=0.05),
        server.reply(status=500),
    ]
    error = fetch("={{ $json.u }}", items=[{"u": url} for url in urls]).error
    assert ("410 Gone" in error.message, error.description) == (True, "gone")
    assert len(server.seen) == 3


def test_failed_items_keep_their_place(server):
    urls = [server.reply("[{}, {}]"), "nowhere", server.reply("{"), server.reply("a", status=500)]
    ran = fetch("={{ $json.u }}", 4.2, items=[{"u": url} for url in urls], settings=CONTINUE)
    assert [item.paired for item in ran.items()] == [0, 0, 1, 2, 3]
    *_, bad_url, bad_json, bad_status = (item.get("error") for item in ran.json())
    assert "Invalid URL" in bad_url
    assert "not valid JSON" in bad_json
    assert list(bad_status) == ["message", "name", "stack", "code", "status"]
    assert (bad_status["message"], bad_status["code"]) == ('500 - "a"', "ERR_BAD_RESPONSE")


def test_error_output_and_details(server):
    url = server.reply('{"error": {"message": "no"}}', status=404)
    ran = fetch(url, items=[{"a": 1}], settings={"onError": "continueErrorOutput"})
    [item] = ran.json(output=1)
    assert (ran.json(), list(item), item["error"]["status"]) == ([], ["a", "error", "details"], 404)
    assert list(item["details"].items())[1:] == [
        ("description", "no"),
        ("httpCode", "404"),
        ("body", {"error": {"message": "no"}}),
        ("context", {"itemIndex": 0}),
    ]


def test_failures_have_the_codes_of_node_js(server, names):
    def code(url, **options):
        return fetch(url, settings=CONTINUE, options=options).json()[0]["error"]["code"]

    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        assert code(f"http://127.0.0.1:{not_listening.getsockname()[1]}") == "ECONNREFUSED"
    assert code("http://unknown.test") == "ENOTFOUND"
    assert code(server.reply(delay=1), timeout=20) == "ECONNABORTED"
    assert code(f"{server.url}/no-such-route") == "ECONNRESET"
