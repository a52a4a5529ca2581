"""What CuPy makes of a cubin: it drops the last byte, and puts a header before it in its cache."""

import re

from launchcfg.binaries import elf
from launchcfg.binaries.region import Region, region_of_bytes

# A SHA-1 in hex, and then the module or a list of its mangled names (cupy/cuda/compiler.py).
_HEADER = re.compile(rb"[0-9a-f]{40}(?=\x7fELF|\x93CUPYNE\0)")
_MODULE = re.compile(re.escape(elf.MAGIC))


def cached_module(region: Region) -> Region | None:
    """The module in a file of CuPy's cache, or `None` for any other file."""
    found = _HEADER.match(region.data) and _MODULE.search(region.data)
    if not found:
        return None
    return region.part(found.start(), len(region.data) - found.start(), "the cached module")


def with_last_byte(module: elf.Elf, region: Region) -> Region | None:
    """The cubin made whole, or `None` if its last byte is not what is missing.

    CuPy takes NVRTC's cubin for a C string, and strips its closing zero.
    That is the top byte of the last program header's alignment, so nothing is guessed.
    """
    if module.segment_table_end == len(region.data) + 1:
        return region_of_bytes(bytes(region.data) + b"\0")
    return None
