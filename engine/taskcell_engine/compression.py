"""How items are compressed on their way to the disk."""

import sys
from collections.abc import Callable
from functools import partial

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd


def compressor() -> Callable[[bytes], bytes]:
    """For one thread. Setting one up costs more than compressing a small execution does."""
    return partial(zstd.ZstdCompressor(1).compress, mode=zstd.ZstdCompressor.FLUSH_FRAME)


def decompress(data: bytes) -> bytes:
    return zstd.decompress(data)
