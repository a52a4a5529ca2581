"""Clang offload bundles, plain and compressed: one translation unit's AMD code objects.

Source: Clang's ClangOffloadBundler documentation.
"""

import re
import struct
from typing import NamedTuple

from launchcfg.binaries.compression import Expander, Method
from launchcfg.binaries.region import Region, cut
from launchcfg.model.errors import InputError

MAGIC = b"__CLANG_OFFLOAD_BUNDLE__"
COMPRESSED_MAGIC = b"CCOB"

_COUNT = struct.Struct("<Q")
_ENTRY = struct.Struct("<QQQ")

_COMPRESSED_START = struct.Struct("<4xHH")
# What follows that start: the total size (not in v1), the size when expanded, and a hash.
_COMPRESSED_SIZES = {1: struct.Struct("<I8x"), 2: struct.Struct("<II8x"), 3: struct.Struct("<QQ8x")}
_METHODS: dict[int, Method] = {0: "zlib", 1: "zstd"}


class BundleEntry(NamedTuple):
    id: str
    """`hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-`"""
    offset: int
    size: int


def compiled_entries(data: memoryview) -> list[BundleEntry]:
    """The device entries, less the SPIR-V that ROCm compiles for a GPU that has no build."""
    entries = [entry for entry in _entries(data) if not entry.id.startswith("host-")]
    compiled = [entry for entry in entries if "amdgcnspirv" not in entry.id]
    if entries and not compiled:
        raise InputError("only amdgcnspirv, which has no register counts: build for a gfx target")
    return compiled


def _entries(data: memoryview) -> list[BundleEntry]:
    """The entries that hold something. One that points outside the bundle is left to its reader."""
    (count,) = _COUNT.unpack(cut(data, len(MAGIC), _COUNT.size, "the bundle's header"))
    position = len(MAGIC) + _COUNT.size
    cut(data, position, count * _ENTRY.size, "the bundle's table")
    entries = []
    for _ in range(count):
        offset, size, id_bytes = _ENTRY.unpack(cut(data, position, _ENTRY.size, "a bundle entry"))
        position += _ENTRY.size
        name = bytes(cut(data, position, id_bytes, "a bundle entry's name")[:200])
        position += id_bytes
        if size:
            entries.append(BundleEntry(name.decode(errors="replace"), offset, size))
    if entries:
        # Entries are written in order, so a file that was cut short always loses the last.
        cut(data, entries[-1].offset, entries[-1].size, "the bundle")
    if sum(each.size for each in entries if each.offset + each.size <= len(data)) > 2 * len(data):
        raise InputError("corrupt: the bundle's entries overlap")
    return entries


def bundle_size(data: memoryview) -> int:
    ends = (entry.offset + entry.size for entry in _entries(data))
    return max((end for end in ends if len(MAGIC) < end <= len(data)), default=len(MAGIC))


def compressed_bundle_size(data: memoryview) -> int:
    size = _compressed_header(data)[2]
    if size is not None:
        return size
    # Version 1 does not say, so it runs up to the next one.
    following = re.compile(re.escape(bytes(data[:8]))).search(data, 8)
    return following.start() if following else len(data)


def expand_bundle(region: Region, expander: Expander) -> Region:
    method, header_bytes, total_bytes, expanded_bytes = _compressed_header(region.data)
    if total_bytes is None:
        total_bytes = len(region.data)
    payload = region.part(header_bytes, total_bytes - header_bytes, "the compressed bundle")
    return expander.expand(payload, method, expanded_bytes)


def _compressed_header(data: memoryview) -> tuple[Method, int, int | None, int]:
    what = "the compressed bundle"
    version, method = _COMPRESSED_START.unpack(cut(data, 0, _COMPRESSED_START.size, what))
    if version not in _COMPRESSED_SIZES:
        raise InputError(f"a compressed bundle of version {version}; versions 1 to 3 are read")
    if method not in _METHODS:
        raise InputError(f"a bundle compressed by method {method}; zlib and zstd are read")
    layout = _COMPRESSED_SIZES[version]
    sizes = layout.unpack(cut(data, _COMPRESSED_START.size, layout.size, what))
    header_bytes = _COMPRESSED_START.size + layout.size
    if version == 1:
        return _METHODS[method], header_bytes, None, sizes[0]
    cut(data, header_bytes, sizes[0] - header_bytes, what)
    return _METHODS[method], header_bytes, sizes[0], sizes[1]
