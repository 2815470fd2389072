"""`helpers.httpRequest` and `helpers.request`, called from real cells."""

import json

import pytest

from taskcell_engine.http import Network
from tests.engine.flows import Flow

pytestmark = pytest.mark.usefixtures("broker_env")


def run(allow=("127.0.0.1",), **parameters):
    return Flow().add("Code", "code", 2, **parameters).run(extras=[Network(allow)]).json()[0]


def call(helper, *arguments, **options):
    written = json.dumps(arguments).replace('"BYTES"', "Buffer.from([255, 0])")
    script = f"""
        try {{ return {{ result: await this.helpers.{helper}(...{written}) }} }}
        catch (error) {{ return {{ thrown: error.message }} }}"""
    return run(jsCode=script, **options)


@pytest.mark.parametrize("helper", ["httpRequest", "request"])
def test_scripts_are_under_the_address_rules(server, other, helper):
    assert "--allow-host" in call(helper, {"url": f"{server.url}/echo"}, allow=[])["thrown"]
    assert "--allow-host" in call(helper, {"url": server.redirect(other.url)})["thrown"]
    assert "'proxy'" in call(helper, {"url": server.url, "proxy": other.url})["thrown"]
    assert (len(server.seen), other.seen) == (1, [])


def test_options(server):
    options = {"baseURL": f"{server.url}/echo/", "url": "/a", "method": "post", "body": {"b": 1}}
    options |= {"qs": {"q": [1, 2]}, "arrayFormat": "repeat", "headers": {"X-A": 1}}
    seen = call("httpRequest", options | {"auth": {"username": "u", "password": "p"}})["result"]
    assert (seen["method"], seen["target"], seen["body"]) == ("POST", "/echo/a?q=1&q=2", '{"b":1}')
    assert (seen["headers"]["X-A"], seen["headers"]["Authorization"]) == ("1", "Basic dTpw")


@pytest.mark.parametrize(
    ("helper", "options", "result"),
    [
        ("httpRequest", {}, [1]),
        ("httpRequest", {"encoding": "text"}, "[1]"),
        ("httpRequest", {"encoding": "arraybuffer"}, {"type": "Buffer", "data": [*b"[1]"]}),
        ("request", {}, "[1]"),
        ("request", {"json": True}, [1]),
        ("request", {"encoding": None}, {"type": "Buffer", "data": [*b"[1]"]}),
    ],
)
def test_results(server, helper, options, result):
    assert call(helper, {"url": server.reply("[1]"), **options}) == {"result": result}


def test_statuses(server):
    url = server.reply("[1]", status=404)
    assert call("httpRequest", {"url": url}) == {"thrown": "404 - [1]"}
    assert call("request", url, {"simple": False}) == {"result": "[1]"}
    ignoring = {"url": url, "returnFullResponse": True, "ignoreHttpStatusErrors": True}
    assert call("httpRequest", ignoring)["result"]["statusCode"] == 404
    ignoring["ignoreHttpStatusErrors"] = {"ignore": True, "except": [404]}
    assert "thrown" in call("httpRequest", ignoring)


@pytest.mark.parametrize(
    ("options", "sent"),
    [
        ({"body": "BYTES"}, b"\xff\0"),
        ({"form": {"a": "1 2"}}, b"a=1%202"),
        (
            {
                "formData": {
                    "f": {"value": "BYTES", "options": {"filename": "a", "contentType": "a/b"}}
                }
            },
            b'filename="a"\r\nContent-Type: a/b\r\n\r\n\xff\0\r\n',
        ),
    ],
)
def test_bodies(server, options, sent):
    call("request", {"uri": f"{server.url}/echo", "method": "PUT", **options})
    assert sent in server.seen[0].body


def test_a_bad_option_is_named(server):
    assert "timeout" in call("httpRequest", {"url": server.url, "timeout": []})["thrown"]


def test_from_python(server):
    script = f"return [helpers.httpRequest({{'url': {server.reply('{}')!r}}}) | {{'a': 1}}]"
    assert run(language="pythonNative", pythonCode=script) == {"a": 1}


def test_a_large_file_with_an_accent_in_its_headers_fits_the_cell(server):
    headers = [("Content-Disposition", 'attachment; filename="é.pdf"')]
    server.routes["large"] = lambda _: (200, headers, bytes(100_000_000))
    options = {"url": f"{server.url}/large", "encoding": "arraybuffer", "returnFullResponse": True}
    script = f"""
        const {{ body, headers }} = await helpers.httpRequest({json.dumps(options)});
        const file = await helpers.prepareBinaryData(body);
        return {{ size: file.bytes, name: headers['content-disposition'] }}"""
    assert run(jsCode=script) == {"size": 100_000_000, "name": headers[0][1]}
