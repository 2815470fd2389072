"""However a server spells the secret that it rejects, a failure does not show it."""

import html
import json
import re
from urllib.parse import quote, quote_plus

import pytest

from tests.http.support import CONTINUE, fetch

READINGS = ["utf-8", "latin-1", "cp1252"]
ESCAPES = {
    "none": str,
    "json": lambda text: json.dumps(text, ensure_ascii=False),
    "ascii json": json.dumps,
    "php json": lambda text: json.dumps(text).replace("/", "\\/"),
    "java json": lambda text: re.sub(r"(?<=\\u)....", lambda m: m[0].upper(), json.dumps(text)),
    "path": quote,
    "query": lambda text: quote(text, safe=""),
    "form": quote_plus,
    ".net form": lambda text: re.sub("%..", lambda m: m[0].lower(), quote_plus(text)),
    "html": html.escape,
}


def message(server, secret, body, content_type="text/plain"):
    url = server.reply(body, content_type, status=401)
    credential = ("httpHeaderAuth", {"name": "X-Key", "value": secret})
    [item] = fetch(url, credential=credential, settings=CONTINUE).json()
    return item["error"]["message"]


@pytest.mark.parametrize("reading", READINGS)
@pytest.mark.parametrize("escape", ESCAPES)
def test_a_secret_is_hidden_however_it_is_read_and_escaped(server, reading, escape):
    secret = "KEYä€/+&=TAIL"
    body = f"Bad key {ESCAPES[escape](secret.encode().decode(reading))}."
    assert re.search(r'Bad key [\\"]*\[hidden\][\\"]*\.', message(server, secret, body))
    assert "TAIL" in message(server, "another", body)


def test_a_secret_s_bytes_are_hidden_in_a_page_that_claims_to_be_latin_1(server):
    secret = "KEY€Á-TAIL"
    shown = message(server, secret, f"Bad key {secret}.", "text/html; charset=iso-8859-1")
    assert "Bad key [hidden]." in shown
