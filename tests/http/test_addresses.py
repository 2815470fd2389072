"""The address rules, as a pure function. Nothing here connects to anything."""

from ipaddress import IPv6Address, ip_address

import pytest
from aiohttp.helpers import is_ip_address
from hypothesis import given, settings
from hypothesis import strategies as st
from yarl import URL

from taskcell_engine.errors import NodeError, WorkflowError
from taskcell_engine.http.addresses import AddressRules, literal_address, non_public_kind
from taskcell_engine.http.urls import Url


def permits(allowed, address, host=None, port=80):
    return AddressRules(allowed).refusal(host or address, port, ip_address(address)) is None


@pytest.mark.parametrize(
    ("kind", "addresses"),
    [
        ("loopback", "127.0.0.1 127.255.255.255 ::1 ::ffff:127.0.0.1 2002:7f00:1::"),
        ("unspecified", "0.0.0.0 0.1.2.3 ::"),
        ("private", "10.0.0.0 172.16.0.0 172.31.255.255 192.168.1.1 fd00:ec2::254 64:ff9b::a00:1"),
        ("carrier-internal", "100.64.0.0 100.100.100.200"),
        ("link-local", "169.254.169.254 fe80::1 fe80::1%eth0 ::ffff:a9fe:a9fe"),
        ("cloud-internal", "168.63.129.16"),
        ("multicast", "224.0.0.1 ff02::1"),
        ("reserved", "255.255.255.255 192.0.0.192 198.18.0.1 203.0.113.1 2001:db8::1 fec0::1"),
        ("reserved", "::7f00:1 ::ffff:0:7f00:1 64:ff9b:1::1 2001:0:1::1 100::1"),
        (None, "1.1.1.1 172.15.255.255 172.32.0.0 100.128.0.0 223.255.255.255 2606:4700::1"),
        (None, "::ffff:1.1.1.1 64:ff9b::101:101 2002:101:101::1"),
    ],
)
def test_kinds_of_address(kind, addresses):
    for address in addresses.split():
        assert non_public_kind(ip_address(address)) == kind, address
        assert permits([], address) == (kind is None)


@given(st.ip_addresses())
def test_nothing_that_python_calls_local_is_public(address):
    if address.is_loopback or address.is_link_local or address.is_multicast:
        assert non_public_kind(address)


@given(st.ip_addresses(v=4))
def test_an_embedded_address_is_judged_as_itself(address):
    number = int(address)
    for wrapped in (0xFFFF << 32 | number, 0x64FF9B << 96 | number, 0x2002 << 112 | number << 80):
        assert non_public_kind(IPv6Address(wrapped)) == non_public_kind(address)


@pytest.mark.parametrize(
    "host",
    [
        *("2130706433", "0x7f000001", "0177.0.0.1", "127.1", "0x7f.1", "127.0.0.1."),
        *("%31%32%37.0.0.1", "\u2460\u2461\u2466\u30020\u30020\u30021", "a.test@127.0.0.1"),
        "127.0.0.1\\@a.test",
    ],
)
def test_odd_spellings_become_the_address(host):
    assert Url.parse(f"http://{host}/").host == "127.0.0.1"


@settings(max_examples=500)
@given(st.lists(st.sampled_from([*"1270.:[]x@%\\", "127.0.0.1", "::", "0x"]), max_size=6))
def test_aiohttp_reads_the_host_that_was_judged(pieces):
    try:
        url = Url.parse("http://" + "".join(pieces))
    except NodeError:
        return
    host = URL(url.address, encoded=True).raw_host
    assert host == url.host
    assert is_ip_address(host.rstrip(".")) == (literal_address(url.host) is not None)


@pytest.mark.parametrize("url", ["", "a.test", "file:///a", "ftp://a.test", "http://1.1.1.1..", 5])
def test_only_web_urls_parse(url):
    with pytest.raises(NodeError, match="URL"):
        Url.parse(url)


@pytest.mark.parametrize(
    ("entry", "inside", "outside"),
    [
        ("10.0.0.1", ("10.0.0.1", "a.test"), ("10.0.0.2",)),
        ("10.0.0.1", ("::ffff:10.0.0.1",), ("64:ff9b::10.0.0.1",)),
        ("10.0.0.0/24", ("10.0.0.255",), ("10.0.1.0",)),
        ("::1", ("::1",), ("127.0.0.1",)),
        ("[::1]:81", ("::1", None, 81), ("::1", None, 80)),
        ("10.0.0.1:80", ("10.0.0.1", None, 80), ("10.0.0.1", None, 81)),
        (" DB.Test ", ("10.0.0.1", "db.test."), ("10.0.0.1", "a.db.test")),
        ("*.corp.test", ("10.0.0.1", "a.b.corp.test"), ("10.0.0.1", "evilcorp.test")),
        ("b\xfccher.test", ("10.0.0.1", "xn--bcher-kva.test"), ("10.0.0.1", "bucher.test")),
        ("https://db.test/", ("10.0.0.1", "db.test", 443), ("10.0.0.1", "db.test", 80)),
    ],
)
def test_an_allowance_opens_only_what_it_names(entry, inside, outside):
    assert not permits([], *inside)
    assert permits([entry], *inside)
    assert not permits([entry], *outside)


@pytest.mark.parametrize("entry", ["", "*", "a,b", "a.test/x", "10.0.0.0/33", "a:99999", "u@a"])
def test_a_malformed_allowance_is_named(entry):
    with pytest.raises(WorkflowError, match="--allow-host"):
        AddressRules([entry])
