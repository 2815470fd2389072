import base64
import hashlib
import hmac
import re

import pytest
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, padding, rsa

from taskcell_engine.errors import WorkflowError
from taskcell_engine.http import Credentials
from taskcell_engine.http.credentials import Credential
from tests.engine.flows import Flow, run_node

RSA = rsa.generate_private_key(65537, 2048)
WITH_FILE = {"json": {"a": 1}, "binary": {"data": {"data": "aGk=", "mimeType": "text/plain"}}}
# What n8n 2.41.1 made of "h\xe9llo" with the passphrase "open sesame".
SEALED = {
    "aes-256-gcm": "AfE79FX/UquYwpTT2bZUwoxwr++RFZHw9t13pQkLS6QZCa5hSVk3jRiN34N+8exEcVdP",
    "aes-192-gcm": "AV1p7OAoC6/vXfIEV06gscWedHucgJuiSSZYy6DM2OCBlImQM+mdxlVqTNvHn57Eh9pX",
    "aes-128-gcm": "AW4Nmc/dDg3/Ey3UX7PNRmULHZ2KMQn6OWodX5oHuyEz1abY5yp8hmHnZ1XOeBd2o3Wd",
    "chacha20-poly1305": "ASIVOtGPEOaBsxkSmmu6DduOULiE6GeWvIP3fq/esj8ShgCGNQI6qJd5cwmAZwjCX1c5",
}


def pem(key):
    plain = serialization.NoEncryption()
    return key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, plain
    ).decode()


def run_with(data, on_error="stopWorkflow", **parameters):
    settings = {"credentials": {"crypto": {"id": "1"}}, "onError": on_error}
    flow = Flow([{"a": 1}]).add("Node", "crypto", 2, settings=settings, **parameters)
    return flow.run(extras=[Credentials([Credential("crypto", data, "Keys", "1")])])


def result(ran):
    return ran.json()[0]["data"]


@pytest.mark.parametrize(("version", "name"), [(1, "md5"), (2, "sha256")])
def test_the_default_hash_depends_on_the_version(version, name):
    ran = run_node("crypto", [{"v": "\xe9"}], version, value="={{ $json.v }}")
    assert ran.json() == [{"v": "\xe9", "data": hashlib.new(name, b"\xc3\xa9").hexdigest()}]


@pytest.mark.parametrize("kind", ["SHA1", "SHA384", "SHA512", "SHA3-256", "SHA3-384", "SHA3-512"])
def test_hashes_and_hmacs(kind):
    name, given = kind.lower().replace("-", "_"), {"type": kind, "value": "a", "encoding": "base64"}
    assert (
        base64.b64decode(result(run_node("crypto", [{}], **given)))
        == hashlib.new(name, b"a").digest()
    )
    old = run_node("crypto", [{}], action="hmac", secret="k", **given)
    new = run_with({"hmacSecret": "k"}, action="hmac", **given)
    assert result(old) == result(new) == base64.b64encode(hmac.digest(b"k", b"a", name)).decode()


def test_files_are_kept_unless_one_was_hashed():
    [hashed] = run_node("crypto", [WITH_FILE], binaryData=True).items()
    assert (hashed.json["data"], hashed.binary) == (hashlib.md5(b"hi").hexdigest(), None)
    assert list(run_node("crypto", [WITH_FILE]).items()[0].binary) == ["data"]


@pytest.mark.parametrize(("name", "keys"), [("a.b", ["a", "a.b"]), ("7", ["7", "a"]), ("a", ["a"])])
def test_the_result_field_is_a_plain_name(name, keys):
    assert list(run_node("crypto", [{"a": 1}], dataPropertyName=name).json()[0]) == keys


@pytest.mark.parametrize(
    ("kind", "pattern"),
    [
        ("uuid", r"[0-9a-f-]{14}4[0-9a-f-]{21}"),
        ("hex", "[0-9a-f]{33}"),
        ("base64", "[A-Za-z0-9]{33}"),
        ("ascii", r"[\0-\x7f]{33}"),
    ],
)
def test_generate(kind, pattern):
    ran = run_node("crypto", [{}] * 50, action="generate", encodingType=kind, stringLength=33)
    assert len({item["data"] for item in ran.json() if re.fullmatch(pattern, item["data"])}) == 50


@pytest.mark.parametrize("line_break", ["\n", "\r\n", " ", "\\n", ""])
@pytest.mark.parametrize("algorithm", ["RSA-SHA256", "sha256WithRSAEncryption", "sha2-256"])
def test_sign_with_a_key_as_people_paste_it(line_break, algorithm):
    key = pem(RSA).replace("\n", line_break)
    ran = run_with({"signPrivateKey": key}, action="sign", algorithm=algorithm, value="a")
    assert result(ran) == RSA.sign(b"a", padding.PKCS1v15(), hashes.SHA256()).hex()


def test_sign_with_an_elliptic_key():
    key = ec.generate_private_key(ec.SECP256R1())
    ran = run_node(
        "crypto", [{}], action="sign", algorithm="sha512", value="a", privateKey=pem(key)
    )
    key.public_key().verify(bytes.fromhex(result(ran)), b"a", ec.ECDSA(hashes.SHA512()))


@pytest.mark.parametrize("cipher", SEALED)
def test_decrypts_what_n8n_encrypted(cipher):
    data = {"encryptionPassphrase": "open sesame"}
    assert (
        result(run_with(data, action="decrypt", cipher=cipher, value=SEALED[cipher])) == "h\xe9llo"
    )


@pytest.mark.parametrize("mode", ["symmetric", "asymmetric"])
def test_round_trip(mode):
    public = RSA.public_key().public_bytes(
        serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo
    )
    data = {
        "encryptionPassphrase": "p",
        "encryptionPublicKey": public.decode(),
        "encryptionPrivateKey": pem(RSA),
    }
    sealed = result(run_with(data, action="encrypt", mode=mode, value="\xe9"))
    assert result(run_with(data, action="decrypt", mode=mode, value=sealed)) == "\xe9"
    damaged = run_with(data, action="decrypt", mode=mode, value=sealed[:8] + sealed[12:])
    assert "cannot be decrypted" in damaged.error.message


@pytest.mark.parametrize(
    ("data", "parameters", "cause"),
    [
        ({}, {"action": "hmac"}, "no 'hmacSecret'"),
        ({}, {"value": "={{ $json.a }}"}, "must be text, not number"),
        ({}, {"type": "CRC32"}, "'CRC32' is not implemented"),
        ({}, {"action": "generate", "encodingType": "hex", "stringLength": 1e10}, "stringLength"),
        ({"signPrivateKey": "s3cret"}, {"action": "sign", "algorithm": "sha1"}, "PEM"),
        ({"signPrivateKey": pem(RSA)}, {"action": "sign", "algorithm": "rmd160"}, "ripemd160"),
        (
            {"encryptionPublicKey": pem(RSA)},
            {"action": "encrypt", "mode": "asymmetric", "value": "a" * 191},
            "too long",
        ),
    ],
    ids=range(7),
)
def test_errors_name_the_cause(data, parameters, cause):
    message = run_with(data, **parameters).error.message
    assert cause in message
    assert "s3cret" not in message


def test_failed_items_differ_by_version():
    settings, value = {"onError": "continueRegularOutput"}, "={{ $json.a }}"
    [old] = Flow([{"a": 1}]).add("Node", "crypto", settings=settings, value=value).run().json()
    [new] = run_with({}, "continueRegularOutput", value=value).json()
    assert new == {
        "error": {"message": old["error"], "name": "TypeError", "code": "ERR_INVALID_ARG_TYPE"}
    }


def test_version_1_does_not_encrypt():
    with pytest.raises(WorkflowError, match="encrypt"):
        run_node("crypto", [{}], action="encrypt")
