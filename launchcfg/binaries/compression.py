"""Decompression that stops at the declared size, within a budget for the whole file."""

import sys
from functools import partial
from typing import Any, Literal

from launchcfg.binaries.region import Region
from launchcfg.model.errors import InputError

Method = Literal["zlib", "zstd", "lz4"]

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"

MAX_ENTRY_BYTES = 4 << 30
# A file may expand to the allowance plus so many times its size. A bundle of 27 similar targets
# reaches 55 to 1; zeros reach 1,000 to 1 under zlib and 30,000 to 1 under zstd.
ALLOWANCE_BYTES = 256 << 20
MAX_RATIO = 500

_LZ4_MAX_RATIO = 255
_ZSTD_MAX_WINDOW_LOG = 31


class Expander:
    """Decompresses the entries of one file."""

    def __init__(self, file_bytes: int) -> None:
        self._limit_bytes = ALLOWANCE_BYTES + MAX_RATIO * file_bytes
        self._spent_bytes = 0

    def expand(self, region: Region, method: Method, size: int) -> Region:
        if size > MAX_ENTRY_BYTES:
            raise InputError(
                f"it would decompress to {size:,} bytes; the limit is {MAX_ENTRY_BYTES >> 30} GiB"
            )
        if self._spent_bytes + size > self._limit_bytes:
            raise InputError(
                f"the file would decompress to {self._spent_bytes + size:,} bytes; the limit is "
                f"{ALLOWANCE_BYTES >> 20} MiB plus {MAX_RATIO} times its size"
            )
        self._spent_bytes += size
        return region.expanded(partial(_decompress, method, size))

    def expand_frame(self, region: Region) -> Region:
        """Expand one whole zstd frame, which declares its own size."""
        zstd = _zstd_module()
        try:
            size = zstd.get_frame_info(region.data).decompressed_size
        except zstd.ZstdError:
            size = None
        if size is None:
            raise InputError("a zstd frame that does not declare its size, which is not read")
        return self.expand(region, "zstd", size)


def zstd_frame_size(data: memoryview) -> int:
    zstd = _zstd_module()
    try:
        size: int = zstd.get_frame_size(data)
    except zstd.ZstdError:
        raise InputError("truncated or corrupt: a zstd frame has no end") from None
    return size


def _decompress(method: Method, size: int, data: bytes | memoryview) -> bytes:
    try:
        content = _DECODERS[method](data, size)
    except MemoryError:
        raise InputError(f"there is not enough memory to decompress {size:,} bytes") from None
    if content is None or len(content) != size:
        raise InputError(f"corrupt: its {method} data does not give the {size:,} bytes declared")
    return content


def _zlib(data: bytes | memoryview, size: int) -> bytes | None:
    import zlib

    try:
        return _whole_stream(zlib.decompressobj(), data, size)
    except zlib.error:
        return None


def _zstd_module() -> Any:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    return zstd


def _zstd(data: bytes | memoryview, size: int) -> bytes | None:
    zstd = _zstd_module()
    options = {zstd.DecompressionParameter.window_log_max: _ZSTD_MAX_WINDOW_LOG}
    try:
        return _whole_stream(zstd.ZstdDecompressor(options=options), data, size)
    except zstd.ZstdError:
        return None


def _whole_stream(decoder: Any, data: bytes | memoryview, size: int) -> bytes | None:
    content: bytes = decoder.decompress(data, size + 1)
    return content if decoder.eof else None


def _lz4(data: bytes | memoryview, size: int) -> bytes | None:
    import lz4.block

    if size > _LZ4_MAX_RATIO * len(data):  # The library reserves `size` bytes before it looks.
        return None
    try:
        content: bytes = lz4.block.decompress(data, uncompressed_size=size)
    except (lz4.block.LZ4BlockError, ValueError, OverflowError):
        return None
    return content


_DECODERS = {"zlib": _zlib, "zstd": _zstd, "lz4": _lz4}
