"""The size of a GPU's last-level cache, where its driver does not report it."""

from typing import NamedTuple

_MIB = 1 << 20

# From AMD's specifications. Integrated GPUs, but for gfx1151, have only their L2.
_WITHOUT_INFINITY_CACHE = (
    *("gfx8", "gfx90", "gfx101"),
    *("gfx1033", "gfx1035", "gfx1036", "gfx1103", "gfx1150", "gfx1152", "gfx1153"),
)


class CacheBounds(NamedTuple):
    least_bytes: int
    """What surely stays in the cache."""
    most_bytes: int
    """What surely displaces it all."""


_AMD_L2 = CacheBounds(_MIB // 4, 8 * _MIB)
_RADEON_INFINITY_CACHE = CacheBounds(8 * _MIB, 128 * _MIB)
# The least is a share of it, for a partitioned GPU.
_INSTINCT_INFINITY_CACHE = CacheBounds(32 * _MIB, 256 * _MIB)

_LARGEST_NVIDIA_L2_BYTES = 128 * _MIB


def amd_cache_bounds(target: str, l2_bytes: int | None) -> CacheBounds:
    """HIP reports no cache beyond L2, and AMD's OpenCL only the first level of one CU."""
    l2 = CacheBounds(l2_bytes, l2_bytes) if l2_bytes else _AMD_L2
    if target.startswith(_WITHOUT_INFINITY_CACHE):
        return l2
    if target.startswith(("gfx103", "gfx110", "gfx1151", "gfx120")):
        return _RADEON_INFINITY_CACHE
    if target.startswith(("gfx94", "gfx95")):
        return _INSTINCT_INFINITY_CACHE
    return CacheBounds(l2.least_bytes, _INSTINCT_INFINITY_CACHE.most_bytes)


def nvidia_opencl_cache_bounds(reported_bytes: int) -> CacheBounds:
    """NVIDIA's OpenCL reports its first-level caches added up, which is less than its L2."""
    return CacheBounds(reported_bytes, max(reported_bytes, _LARGEST_NVIDIA_L2_BYTES))
