import pytest

from taskcell import InvalidInput, Tls, Unauthorized
from taskcell.endpoint import Endpoint
from taskcell.home import local_token_file


@pytest.mark.parametrize(
    ("address", "uses_tls"),
    [
        ("127.0.0.1:1", False),
        ("localhost:1", False),
        ("[::1]:1", False),
        ("unix:/run/broker", False),
        ("https://localhost:1", True),
        ("broker.example:1", True),
        ("127.0.0.1.example:1", True),
        ("http://broker.example:1", False),
    ],
)
def test_a_token_leaves_the_machine_in_clear_only_when_asked(address, uses_tls):
    assert Endpoint.resolve(address, "token", None).tls == (Tls() if uses_tls else None)


@pytest.mark.parametrize(
    "address", ["localhost", "localhost:http", ":1", "ftp://a:1", "a:1/b", "a:1?b", "a@localhost:1"]
)
def test_a_malformed_address_is_refused(address):
    with pytest.raises(InvalidInput, match="address"):
        Endpoint.resolve(address, "token", None)


def test_the_local_token_goes_only_to_its_own_port_on_this_machine():
    local_token_file(1).parent.mkdir(parents=True, exist_ok=True)
    local_token_file(1).write_text("secret")
    assert Endpoint.resolve("localhost:1", None, None).token == "secret"
    assert "secret" not in repr(Endpoint.resolve("localhost:1", None, None))
    for elsewhere in ("localhost:2", "broker.example:1"):
        with pytest.raises(Unauthorized, match="no token"):
            Endpoint.resolve(elsewhere, None, None)


def test_a_token_cannot_break_out_of_its_header():
    assert Endpoint.resolve("localhost:1", "token\n", None).token == "token"
    with pytest.raises(Unauthorized):
        Endpoint.resolve("localhost:1", "token\nother: header", None)


def test_space_around_an_address_is_ignored():
    assert Endpoint.resolve(" a:1\r\n", "t", None) == Endpoint.resolve("a:1", "t", None)


def test_a_hash_given_for_its_token_is_named():
    with pytest.raises(Unauthorized, match="token's hash"):
        Endpoint.resolve("localhost:1", "sha256:00", None)
