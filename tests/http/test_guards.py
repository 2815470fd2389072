"""The rules at work. Every address here is that of a mock which the test has started."""

import datetime
import gzip
import ipaddress
import ssl
import subprocess
import sys
import tracemalloc

import brotli
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from taskcell_engine.errors import WorkflowError
from taskcell_engine.http import Network
from tests.http.mock import Mock
from tests.http.support import fetch, flow, pagination, response


@pytest.mark.parametrize("host", ["127.0.0.1", "2130706433", "0x7f.1"])
def test_loopback_needs_allowing(server, host):
    url = f"http://{host}:{server.server_port}/echo"
    assert "--allow-host 127.0.0.1" in flow(url).run().error.message
    assert server.seen == []
    assert fetch(url).status == "success"


def test_a_name_is_judged_by_where_it_leads(server, names):
    names["api.test"] = ["127.0.0.1"]
    url = f"http://api.test:{server.server_port}/echo"
    assert "api.test leads to 127.0.0.1" in fetch(url, network=Network()).error.message
    assert server.seen == []
    for allowed in ("api.test", "127.0.0.1"):
        assert fetch(url, network=Network([allowed])).status == "success"


def test_only_the_permitted_addresses_of_a_name_are_tried(server, names):
    names["api.test"] = ["127.0.0.2", "127.0.0.1"]
    with Mock("127.0.0.2", server.server_port) as closed:
        fetch(f"http://api.test:{server.server_port}/echo", network=Network(["127.0.0.1"]))
    assert (len(closed.seen), len(server.seen)) == (0, 1)


@pytest.mark.parametrize("host", ["127.0.0.2", "inner.test"])
def test_each_redirect_is_judged(server, other, names, host):
    names["inner.test"] = ["127.0.0.2"]
    url = server.redirect(server.redirect(f"http://{host}:{other.server_port}/echo"))
    assert "not a public address" in fetch(url, network=Network(["127.0.0.1"])).error.message
    assert other.seen == []
    assert fetch(url).status == "success"


def test_a_next_page_is_judged(server, other):
    options = pagination(
        paginationMode="responseContainsNextURL", nextURL="={{ $response.body.to }}"
    )
    url = server.reply(f'{{"to": "{other.url}/echo"}}')
    ran = fetch(url, options=options, network=Network(["127.0.0.1"]))
    assert "not a public address" in ran.error.message
    assert other.seen == []


def test_proxies_are_not_used(server, other, monkeypatch):
    for name in ("http_proxy", "HTTP_PROXY", "all_proxy"):
        monkeypatch.setenv(name, other.url)
    monkeypatch.setenv("no_proxy", "")
    assert fetch(f"{server.url}/echo").status == "success"
    with pytest.raises(WorkflowError, match=r"options\.proxy"):
        fetch(f"{server.url}/echo", options={"proxy": other.url})
    assert other.seen == []


def test_cookies_are_not_kept(server, names):
    names["api.test"] = ["127.0.0.1"]
    url = server.reply(status=302, headers={"Location": "/echo", "Set-Cookie": "a=1"})
    assert "Cookie" not in fetch(url.replace("127.0.0.1", "api.test")).json()[0]["headers"]


@pytest.mark.parametrize(("size", "status"), [(1000, "success"), (1001, "error")])
def test_size_limit(server, size, status):
    network = Network(["127.0.0.1"], max_response_bytes=1000)
    assert fetch(server.reply("x" * size, "text/plain"), network=network).status == status


@pytest.mark.parametrize(
    ("coding", "compress"),
    [("gzip", gzip.compress), ("br", lambda b: brotli.compress(b, quality=1))],
)
def test_a_bomb_is_stopped_before_it_is_unpacked(server, coding, compress):
    small = server.reply(compress(b'{"a": 1}'), headers={"Content-Encoding": coding})
    assert fetch(small).json() == [{"a": 1}]
    bomb = compress(bytes(64 * 2**20))
    server.routes["bomb"] = lambda _: (200, [("Content-Encoding", coding)], bomb)
    tracemalloc.start()
    try:
        ran = fetch(f"{server.url}/bomb", network=Network(["127.0.0.1"], 2**20))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert "larger than the limit" in ran.error.message
    assert peak < 16 * 2**20


def test_deep_json_is_an_error(server):
    server.routes["deep"] = lambda _: (200, [], b'{"a":' * 300 + b"1" + b"}" * 300)
    ran = fetch(f"{server.url}/deep", options=response(responseFormat="json"))
    assert "nested" in ran.error.message


def test_certificates_are_checked_unless_the_node_says_not_to(tmp_path):
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=mock")
    now = datetime.datetime.now(datetime.UTC)
    address = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    builder = x509.CertificateBuilder(
        name, name, key.public_key(), 1, now.replace(year=2020, day=1), now + datetime.timedelta(1)
    )
    certificate = builder.add_extension(address, False).sign(key, hashes.SHA256())
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    (path := tmp_path / "mock.pem").write_bytes(
        certificate.public_bytes(pem)
        + key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain)
    )
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(path)
    with Mock(tls=tls) as server:
        assert "certificate is not trusted" in fetch(f"{server.url}/echo").error.message
        ran = fetch(f"{server.url}/echo", options={"allowUnauthorizedCerts": True})
    assert ran.status == "success"


def test_heavy_libraries_wait_until_they_are_needed():
    script = (
        "import sys, taskcell_engine.host_calls, taskcell_engine.nodes.http_request, "
        "taskcell_engine.nodes.crypto; print({'aiohttp', 'cryptography'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
