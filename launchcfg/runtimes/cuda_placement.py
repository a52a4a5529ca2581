"""Device memory at chosen addresses, so that the pointers in a program's snapshot stay true."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack

from launchcfg.model.integers import round_up
from launchcfg.runtimes.cuda_driver import checked, driver
from launchcfg.runtimes.protocol import AddressTakenError

# The driver follows the hint only for ranges of this size and alignment.
_RESERVATION_BYTES = 32 << 20


def mapped_at(ranges: Sequence[tuple[int, int]], ordinal: int) -> ExitStack:
    """Map memory over each address and size. Closing the result gives it all back."""
    cuda = driver()
    properties = cuda.CUmemAllocationProp()
    properties.type = cuda.CUmemAllocationType.CU_MEM_ALLOCATION_TYPE_PINNED
    access = cuda.CUmemAccessDesc()
    access.flags = cuda.CUmemAccess_flags.CU_MEM_ACCESS_FLAGS_PROT_READWRITE
    for location in (properties.location, access.location):
        location.type = cuda.CUmemLocationType.CU_MEM_LOCATION_TYPE_DEVICE
        location.id = ordinal
    least = cuda.CUmemAllocationGranularity_flags.CU_MEM_ALLOC_GRANULARITY_MINIMUM
    page_bytes = int(checked(cuda.cuMemGetAllocationGranularity(properties, least)))
    with ExitStack() as cleanup:
        for address, size_bytes in _covering(ranges, _RESERVATION_BYTES):
            found = int(checked(cuda.cuMemAddressReserve(size_bytes, 0, address, 0)))
            cleanup.callback(cuda.cuMemAddressFree, found, size_bytes)
            if found != address:
                raise AddressTakenError(f"the device's address {address:#x} is in use")
        for address, size_bytes in _covering(ranges, page_bytes):
            handle = checked(cuda.cuMemCreate(size_bytes, properties, 0))
            cleanup.callback(cuda.cuMemRelease, handle)
            checked(cuda.cuMemMap(address, size_bytes, 0, handle, 0))
            cleanup.callback(cuda.cuMemUnmap, address, size_bytes)
            checked(cuda.cuMemSetAccess(address, size_bytes, [access], 1))
        return cleanup.pop_all()


def _covering(ranges: Iterable[tuple[int, int]], step: int) -> list[tuple[int, int]]:
    """Rounded outwards to whole steps, and merged where they then meet."""
    merged: list[list[int]] = []
    for address, size_bytes in sorted(ranges):
        start, end = address // step * step, round_up(address + size_bytes, step)
        if merged and start <= merged[-1][1]:
            merged[-1][1] = max(end, merged[-1][1])
        else:
            merged.append([start, end])
    return [(start, end - start) for start, end in merged]
