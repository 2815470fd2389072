"""Crypto: hashes, HMACs, signatures, random text, and from version 2 encryption."""

import asyncio
import base64
import hashlib
import hmac
import secrets
from collections.abc import Callable, Collection
from uuid import uuid4

from taskcell_engine.expressions import js
from taskcell_engine.http import Credentials
from taskcell_engine.node import (
    Choice,
    Item,
    JsonObject,
    Node,
    NodeError,
    NodeRun,
    NodeType,
    Outputs,
    Schema,
)
from taskcell_engine.nodes import _paths
from taskcell_engine.nodes.crypto.digests import digest_name

MAX_RANDOM_LENGTH = 1_000_000

_ENCODERS: dict[str, Callable[[bytes], str]] = {
    "hex": bytes.hex,
    "base64": lambda data: base64.b64encode(data).decode(),
    "base64url": lambda data: base64.urlsafe_b64encode(data).decode().rstrip("="),
}
_CODING = ("encrypt", "decrypt")
_CIPHERS = ("aes-256-gcm", "aes-192-gcm", "aes-128-gcm", "chacha20-poly1305")
_RANDOM_TEXTS: dict[str, Callable[[int], str]] = {
    "hex": secrets.token_hex,
    # Only the letters and digits of base64. The surplus makes up for the others.
    "base64": lambda size: "".join(filter(str.isalnum, secrets.token_urlsafe(size + 64))),
    "ascii": lambda size: bytes(byte & 0x7F for byte in secrets.token_bytes(size)).decode(),
}


class Crypto(NodeType):
    name = "n8n-nodes-base.crypto"
    versions = (1, 2)

    def parameters(self, node: Node) -> Schema:
        old = node.version < 2
        return {
            "action": Choice("hash", "hmac", "sign", "generate", *(() if old else _CODING)),
            "type": "MD5" if old else "SHA256",
            "value": "",
            "binaryData": False,
            "binaryPropertyName": "data",
            "dataPropertyName": "data",
            "encoding": Choice(*_ENCODERS),
            "algorithm": "",
            "encodingType": Choice("uuid", *_RANDOM_TEXTS),
            "stringLength": 32,
            "mode": Choice("symmetric", "asymmetric"),
            "cipher": Choice(*_CIPHERS),
            # Version 2 takes these from its credential.
            "secret": "",
            "privateKey": "",
        }

    async def execute(self, run: NodeRun) -> Outputs:
        work = _Work(run)
        if work.action in ("hash", "hmac", "generate"):
            return [run.each(work.produce)]
        # Keys and passphrases are slow by design, and the loop has other work to do meanwhile.
        return [await run.each_async(lambda *item: asyncio.to_thread(work.produce, *item))]


class _Work:
    def __init__(self, run: NodeRun) -> None:
        self._run = run
        self.action: str = run.param("action")
        self._read = {name: run.reader(name) for name in run.node.parameters}
        self._key = self._credential_key()

    def produce(self, item: Item, index: int) -> Item:
        try:
            value, used_file = self._compute(item, index)
        except NodeError as error:
            if self._run.version >= 2:
                error.details = _details(error)
            raise
        json = dict(item.json)
        _paths.put(json, js.to_string(self._read["dataPropertyName"](index)), value, False)
        return Item(json, None if used_file else item.binary, index)

    def _credential_key(self) -> str | None:
        if self._run.version < 2 or self.action in ("hash", "generate"):
            return None
        fields = {"hmac": "hmacSecret", "sign": "signPrivateKey"}
        if self._run.param("mode") == "asymmetric":
            fields |= {"encrypt": "encryptionPublicKey", "decrypt": "encryptionPrivateKey"}
        credential = self._run.services.get(Credentials).find(self._run.node, "crypto")
        return credential.required(fields.get(self.action, "encryptionPassphrase"))

    def _compute(self, item: Item, index: int) -> tuple[str, bool]:
        """The result, and whether it was made from a file."""
        if self.action == "generate":
            return self._random(index), False
        if self.action in ("hash", "hmac"):
            if js.truthy(self._read["binaryData"](index)):
                file = self._run.file(item, self._text("binaryPropertyName", index))
                return self._digest(self._run.get_binary(file), index), True
            return self._digest(self._text("value", index).encode(), index), False
        return self._with_key(self._text("value", index), index), False

    def _digest(self, content: bytes, index: int) -> str:
        name = digest_name(self._text("type", index))
        if self.action == "hash":
            return self._encode(hashlib.new(name, content).digest(), index)
        secret = self._key or self._text("secret", index)
        return self._encode(hmac.digest(secret.encode(), content, name), index)

    def _with_key(self, value: str, index: int) -> str:
        from taskcell_engine.nodes.crypto import keys

        key = self._key or self._text("privateKey", index)
        if self.action == "sign":
            name = digest_name(self._text("algorithm", index))
            return self._encode(keys.sign(key, name, value.encode()), index)
        if self.action not in _CODING:
            raise NodeError(f"The action '{self.action}' is not implemented")
        symmetric = self._run.param("mode") == "symmetric"
        cipher = self._chosen("cipher", index, _CIPHERS) if symmetric else None
        return (keys.encrypt if self.action == "encrypt" else keys.decrypt)(key, cipher, value)

    def _random(self, index: int) -> str:
        kind = self._chosen("encodingType", index, ("uuid", *_RANDOM_TEXTS))
        if kind == "uuid":
            return str(uuid4())
        length = js.to_number(self._read["stringLength"](index))
        if not 0 <= length <= MAX_RANDOM_LENGTH:
            raise NodeError(f"'stringLength' must be from 0 to {MAX_RANDOM_LENGTH:,}")
        return _RANDOM_TEXTS[kind](int(length))[: int(length)]

    def _encode(self, data: bytes, index: int) -> str:
        return _ENCODERS[self._chosen("encoding", index, _ENCODERS)](data)

    def _chosen(self, name: str, index: int, choices: Collection[str]) -> str:
        if (value := self._text(name, index)) not in choices:
            raise NodeError(f"'{name}' set to {value!r} is not implemented")
        return value

    def _text(self, name: str, index: int) -> str:
        if isinstance(value := self._read[name](index), str):
            return value
        kind = "null" if value is None else js.type_of(value)
        raise NodeError(
            f"'{name}' must be text, not {kind}. Convert it with String() or JSON.stringify()",
            type="TypeError",
        )


def _details(error: NodeError) -> JsonObject:
    """Version 2 reports a failed item with an object."""
    if error.type == "TypeError":
        return {"message": error.message, "name": error.type, "code": "ERR_INVALID_ARG_TYPE"}
    return {"message": error.message, "name": "NodeOperationError"}


NODE = Crypto()
