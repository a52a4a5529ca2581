"""NVIDIA fatbins: the cubins and PTX of one translation unit."""

import struct
from typing import NamedTuple

from launchcfg.binaries.compression import Expander
from launchcfg.binaries.region import Region, cut
from launchcfg.model.errors import InputError

MAGIC = b"\x50\xed\x55\xba"

PTX, CUBIN, LTO_IR = 1, 2, 8

_HEADER = struct.Struct("<6xHQ")
_ENTRY = struct.Struct("<H2xIQI8xI8xQ8xQ")

_LZ4, _ZSTD = 0x2000, 0x8000
_ARCHITECTURE_SPECIFIC, _FAMILY_SPECIFIC = 0x100000, 0x200000


class FatbinEntry(NamedTuple):
    kind: int
    target: str
    payload: Region
    flags: int
    compressed_bytes: int
    expanded_bytes: int

    def open(self, expander: Expander) -> Region:
        if not self.flags & (_LZ4 | _ZSTD):
            return self.payload
        # The payload is padded, and a raw LZ4 block has no end mark.
        exact = self.payload.part(0, self.compressed_bytes, "the compressed data")
        return expander.expand(exact, "zstd" if self.flags & _ZSTD else "lz4", self.expanded_bytes)


def fatbin_size(data: memoryview) -> int:
    header_bytes, entry_bytes = _HEADER.unpack(cut(data, 0, _HEADER.size, "the fatbin header"))
    if header_bytes < _HEADER.size:
        raise InputError(f"corrupt: a fatbin header of {header_bytes} bytes")
    return len(cut(data, 0, header_bytes + entry_bytes, "the fatbin"))


def fatbin_entries(region: Region) -> tuple[list[FatbinEntry], str | None]:
    """The entries, and why the list stops short if it does: each header locates the next."""
    region = region.part(0, fatbin_size(region.data), "the fatbin")
    position = _HEADER.unpack_from(region.data)[0]
    entries: list[FatbinEntry] = []
    while position < len(region.data):
        try:
            kind, header_bytes, payload_bytes, compressed, number, flags, expanded = _ENTRY.unpack(
                cut(region.data, position, _ENTRY.size, "its header")
            )
            if header_bytes < _ENTRY.size:
                raise InputError(f"corrupt: a header of {header_bytes} bytes")
            payload = region.part(position + header_bytes, payload_bytes, "its data")
        except InputError as error:
            return entries, f"entry {len(entries) + 1} and any after it: {error}"
        suffix = "a" if flags & _ARCHITECTURE_SPECIFIC else "f" if flags & _FAMILY_SPECIFIC else ""
        target = f"sm_{number}{suffix}"
        entries.append(FatbinEntry(kind, target, payload, flags, compressed, expanded))
        position += header_bytes + payload_bytes
    return entries, None
