"""The many names that OpenSSL has for each hash function."""

import re
from functools import lru_cache

from taskcell_engine.errors import NodeError

_NAMES = {
    name.replace("_", ""): name
    for name in (
        *("md5", "ripemd160", "sm3", "blake2b", "blake2s"),
        *("sha1", "sha224", "sha256", "sha384", "sha512", "sha512_224", "sha512_256"),
        *("sha3_224", "sha3_256", "sha3_384", "sha3_512"),
    )
} | {
    "sha12": "sha1",
    "ripemd": "ripemd160",
    "rmd160": "ripemd160",
    "blake2b512": "blake2b",
    "blake2s256": "blake2s",
}
_DECORATION = re.compile(r"^(?:rsa|ssl3|id-rsassa-pkcs1-v1_5-with)-|withrsa(?:encryption)?$|[-/]")


@lru_cache(maxsize=64)
def digest_name(written: str) -> str:
    """hashlib's name for what is written as `SHA256`, `RSA-SHA256` or `sha2-256`."""
    if name := _NAMES.get(_DECORATION.sub("", written.lower().replace("sha2-", "sha"))):
        return name
    raise NodeError(f"The hash algorithm {written[:100]!r} is not implemented")
