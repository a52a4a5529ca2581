"""Splitting a host file's section of device code into the images that lie end to end in it."""

import re
from collections.abc import Callable, Iterator

from launchcfg.binaries import archive, compression, elf, fatbin, offload_binary, offload_bundle
from launchcfg.binaries.foreign import BITCODE, BITCODE_PROBLEM
from launchcfg.binaries.region import Region
from launchcfg.binaries.sources import SPIRV_MAGIC, spirv_size
from launchcfg.model.errors import InputError

_CONTAINER_SIZES: dict[bytes, Callable[[memoryview], int]] = {
    fatbin.MAGIC: fatbin.fatbin_size,
    offload_bundle.MAGIC: offload_bundle.bundle_size,
    offload_bundle.COMPRESSED_MAGIC: offload_bundle.compressed_bundle_size,
    offload_binary.MAGIC: offload_binary.offload_binary_size,
}
# SYCL wraps its images in nothing, and lists their sizes in a table that the loader relocates.
_IMAGE_SIZES: dict[bytes, Callable[[memoryview], int]] = {
    **_CONTAINER_SIZES,
    compression.ZSTD_MAGIC: compression.zstd_frame_size,
    archive.MAGIC: archive.archive_size,
    elf.MAGIC: lambda data: elf.Elf(data).size,
    SPIRV_MAGIC: spirv_size,
}
CONTAINER_MAGICS = tuple(_CONTAINER_SIZES)

# Each false start can cost a pass over the rest of the section.
_MAX_FALSE_STARTS = 32


def images_in(section: Region) -> Iterator[Region | str]:
    """Yield the containers and bare images, and a complaint for each damaged run."""
    data = section.data
    if data[: len(BITCODE)] == BITCODE:
        raise InputError(BITCODE_PROBLEM)
    position = false_starts = 0
    damaged = False
    while found := re.compile(rb"[^\0]").search(data, position):
        position = found.start()
        try:
            image = section.part(position, _image_size(data[position:]), "a module")
        except InputError as error:
            if not damaged:
                yield f"from byte {position:,} of its GPU code: {error}" if position else str(error)
            damaged = True
            false_starts += 1
            if false_starts == _MAX_FALSE_STARTS:
                yield f"too damaged to read past byte {position:,} of its GPU code"
                return
            position = _next_container(data, position + 1)
            continue
        damaged = False
        yield image
        position += len(image.data)


def _image_size(data: memoryview) -> int:
    for magic, size_of in _IMAGE_SIZES.items():
        if data[: len(magic)] == magic:
            return size_of(data)
    raise InputError(
        "corrupt, or in a form that is not read: neither a fatbin nor another known kind of "
        f"module starts there (it begins {bytes(data[:8]).hex(' ')})"
    )


def _next_container(data: memoryview, position: int) -> int:
    """The marks of bare images are no guide, since damaged containers are full of them."""
    found = re.compile(b"|".join(map(re.escape, CONTAINER_MAGICS))).search(data, position)
    return found.start() if found else len(data)
