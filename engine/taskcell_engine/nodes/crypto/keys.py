"""Signing and encryption, in the formats that n8n reads and writes. No error quotes a key."""

import base64
import hashlib
import re
import secrets
from functools import lru_cache

from cryptography import x509
from cryptography.exceptions import InvalidTag, UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import dsa, ec, padding, rsa
from cryptography.hazmat.primitives.asymmetric.types import PrivateKeyTypes, PublicKeyTypes
from cryptography.hazmat.primitives.ciphers.aead import AESGCM, ChaCha20Poly1305

from taskcell_engine.errors import NodeError

# A sealed message is this byte, then the salt, the nonce, the tag and the ciphertext.
_FORMAT = b"\x01"
_SALT, _NONCE, _TAG = 16, 12, 16
_KEY_BYTES = {"aes-128-gcm": 16, "aes-192-gcm": 24, "aes-256-gcm": 32, "chacha20-poly1305": 32}
_OAEP = padding.OAEP(padding.MGF1(hashes.SHA256()), hashes.SHA256(), None)
_BAD_KEY = (ValueError, TypeError, UnsupportedAlgorithm)
_PEM_BODY = re.compile(r"(?<=-----)[A-Za-z0-9+/=\s]+(?=-----END)")

_HASHES = {
    algorithm.name.replace("-", "_"): algorithm
    for algorithm in (
        *(hashes.MD5(), hashes.SHA1(), hashes.SM3(), hashes.SHA512_224(), hashes.SHA512_256()),
        *(hashes.SHA224(), hashes.SHA256(), hashes.SHA384(), hashes.SHA512()),
        *(hashes.SHA3_224(), hashes.SHA3_256(), hashes.SHA3_384(), hashes.SHA3_512()),
    )
}


def sign(pem: str, digest: str, message: bytes) -> bytes:
    key = _private_key(pem)
    try:
        if isinstance(key, rsa.RSAPrivateKey):
            return key.sign(message, padding.PKCS1v15(), _HASHES[digest])
        if isinstance(key, ec.EllipticCurvePrivateKey):
            return key.sign(message, ec.ECDSA(_HASHES[digest]))
        if isinstance(key, dsa.DSAPrivateKey):
            return key.sign(message, _HASHES[digest])
    except (KeyError, *_BAD_KEY):
        raise NodeError(f"Signing with {digest} is not implemented for this key") from None
    raise NodeError("Signing needs an RSA, EC or DSA key")


def encrypt(key: str, cipher: str | None, text: str) -> str:
    """With a cipher, `key` is a passphrase. Without one, it is an RSA key."""
    data = text.encode()
    return base64.b64encode(_seal(key, cipher, data) if cipher else _wrap(key, data)).decode()


def decrypt(key: str, cipher: str | None, text: str) -> str:
    try:
        data = base64.urlsafe_b64decode(text + "==")
        plain = _open(key, cipher, data) if cipher else _unwrap(key, data)
    except (ValueError, InvalidTag):
        raise NodeError(
            "The value cannot be decrypted: it is damaged, or was made with another key or cipher"
        ) from None
    return plain.decode(errors="replace")


def _seal(passphrase: str, cipher: str, data: bytes) -> bytes:
    salt, nonce = secrets.token_bytes(_SALT), secrets.token_bytes(_NONCE)
    sealed = _keyed(cipher, passphrase, salt).encrypt(nonce, data, None)
    return _FORMAT + salt + nonce + sealed[-_TAG:] + sealed[:-_TAG]


def _open(passphrase: str, cipher: str, data: bytes) -> bytes:
    rest = data[len(_FORMAT) :]
    salt, nonce, sealed = rest[:_SALT], rest[_SALT : _SALT + _NONCE], rest[_SALT + _NONCE :]
    if not data.startswith(_FORMAT) or len(sealed) < _TAG:
        raise InvalidTag
    return _keyed(cipher, passphrase, salt).decrypt(nonce, sealed[_TAG:] + sealed[:_TAG], None)


def _keyed(cipher: str, passphrase: str, salt: bytes) -> AESGCM | ChaCha20Poly1305:
    key = hashlib.scrypt(
        passphrase.encode(), salt=salt, n=2**16, r=8, p=1, maxmem=2**27, dklen=_KEY_BYTES[cipher]
    )
    return AESGCM(key) if cipher.startswith("aes") else ChaCha20Poly1305(key)


def _wrap(pem: str, data: bytes) -> bytes:
    key = _public_key(pem)
    if not isinstance(key, rsa.RSAPublicKey):
        raise NodeError("Asymmetric encryption needs an RSA key")
    try:
        return key.encrypt(data, _OAEP)
    except ValueError:
        raise NodeError("The value is too long for this RSA key. Use the symmetric mode") from None


def _unwrap(pem: str, data: bytes) -> bytes:
    key = _private_key(pem)
    if not isinstance(key, rsa.RSAPrivateKey):
        raise NodeError("Asymmetric decryption needs an RSA key")
    return key.decrypt(data, _OAEP)


# Checking an RSA key takes far longer than using it.
@lru_cache(maxsize=8)
def _private_key(pem: str) -> PrivateKeyTypes:
    try:
        return serialization.load_pem_private_key(_mended(pem), None)
    except _BAD_KEY:
        raise NodeError("The private key is not in PEM format, or needs a passphrase") from None


def _public_key(pem: str) -> PublicKeyTypes:
    if "PRIVATE KEY-----" in pem:
        return _private_key(pem).public_key()
    try:
        if "CERTIFICATE-----" in pem:
            return x509.load_pem_x509_certificate(_mended(pem)).public_key()
        return serialization.load_pem_public_key(_mended(pem))
    except _BAD_KEY:
        raise NodeError("The public key is not in PEM format") from None


def _mended(pem: str) -> bytes:
    """Pasted into a one-line field, a key has spaces or a literal `\\n` for its line breaks."""
    text = pem.replace("\\n", "\n")
    return _PEM_BODY.sub(lambda body: "\n".join(["", *body[0].split(), ""]), text).encode()
