"""However a server spells the secret that it rejects, a failure does not show it."""

import html
import json
import random
import re
from urllib.parse import quote, quote_plus

import pytest

from taskcell_engine.http.auth import Auth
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
    "gson": lambda text: json.dumps(text).replace("=", "\\u003d").replace("&", "\\u0026"),
    "partly escaped url": lambda text: quote(text, safe="!'()*="),
    "php html": lambda text: html.escape(text).replace("&#x27;", "&#039;").replace("ä", "&auml;"),
    "xml": lambda text: html.escape(text).replace("&#x27;", "&apos;"),
    "ascii html": lambda text: html.escape(text).encode("ascii", "xmlcharrefreplace").decode(),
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


@pytest.mark.parametrize("escape", ESCAPES)
def test_no_part_of_a_random_secret_is_left(escape):
    pieces = [*"aZ5 \t\\\"'/+&=%<!;ä€😀", "%25", "&amp;", "\\\\"]
    chance = random.Random(7)
    for _ in range(40):
        secret = "KEY" + "".join(chance.choices(pieces, k=chance.randrange(8))) + "!"
        secret += chance.choice(pieces).strip()
        shown = Auth(passwords=(secret,)).hide(ESCAPES[escape](secret))
        assert shown in ("[hidden]", '"[hidden]"'), secret
