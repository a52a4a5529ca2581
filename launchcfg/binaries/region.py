"""Bytes being parsed, and how to get them again without holding on to them."""

import io
import os
import stat
from collections.abc import Callable
from functools import partial

from launchcfg.model.errors import InputError

Fetch = Callable[[int, int], bytes]
"""Gives `size` bytes from `offset`."""

# Smaller files are read whole, so that nothing depends on them afterwards.
MAPPED_FROM_BYTES = 16 << 20
MAX_PIPE_BYTES = 1 << 30


class NoGpuCodeError(InputError):
    """A sound file of another kind: an error when named, passed over in a folder or archive."""


class Region:
    """A stretch of a file, or of something decompressed from it."""

    __slots__ = ("_fetch", "_start", "data", "is_expanded")

    def __init__(
        self, data: memoryview, fetch: Fetch, start: int = 0, is_expanded: bool = False
    ) -> None:
        self.data = data
        self.is_expanded = is_expanded
        self._fetch = fetch
        self._start = start

    def part(self, offset: int, size: int, what: str) -> "Region":
        data = cut(self.data, offset, size, what)
        return Region(data, self._fetch, self._start + offset, self.is_expanded)

    def expanded(self, expand: Callable[[bytes | memoryview], bytes]) -> "Region":
        """The decompressed region. Whatever is fetched from it later is decompressed again."""
        compressed = self.fetcher()
        return Region(
            memoryview(expand(self.data)),
            lambda offset, size: expand(compressed())[offset : offset + size],
            is_expanded=True,
        )

    def fetcher(self) -> Callable[[], bytes]:
        """A function that gives these bytes, and keeps no mapping or decompressed copy alive."""
        return partial(self._fetch, self._start, len(self.data))


def cut(data: memoryview, offset: int, size: int, what: str) -> memoryview:
    """Slice `data`, refusing to come back short."""
    if size < 0:
        raise InputError(f"corrupt: {what} is shorter than its own header")
    if offset + size > len(data):
        raise InputError(
            f"truncated or corrupt: {what} ends at byte {offset + size:,} of {len(data):,}"
        )
    return data[offset : offset + size]


def region_of_bytes(content: bytes) -> Region:
    return Region(memoryview(content), lambda offset, size: content[offset : offset + size])


def region_of_file(path: str, mapped_from_bytes: int = MAPPED_FROM_BYTES) -> Region:
    """Read or map a file. The mapping lasts only as long as the regions cut from it."""
    try:
        if stat.S_ISCHR(os.stat(path).st_mode):
            raise InputError("a device, not a file")
        with open(path, "rb") as file:
            status = os.fstat(file.fileno())
            if not stat.S_ISREG(status.st_mode):
                return region_of_bytes(drain(file.read))
            if status.st_size < mapped_from_bytes:
                return region_of_bytes(file.read())
            import mmap

            mapping = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    except InputError:
        raise
    except (OSError, ValueError) as error:
        raise InputError(f"cannot be read: {getattr(error, 'strerror', None) or error}") from None
    return Region(memoryview(mapping), partial(_read_again, os.path.abspath(path), _stamp(status)))


def drain(read: Callable[[int], bytes]) -> bytes:
    """Read a pipe to its end."""
    content = io.BytesIO()
    try:
        while chunk := read(1 << 20):
            content.write(chunk)
            if content.tell() > MAX_PIPE_BYTES:
                raise InputError(f"a pipe may carry {MAX_PIPE_BYTES >> 30} GiB: save it as a file")
        return content.getvalue()
    except MemoryError:
        raise InputError("the pipe carries more than fits in memory: save it as a file") from None


def _stamp(status: os.stat_result) -> tuple[int, int, int]:
    return status.st_ino, status.st_size, status.st_mtime_ns


def _read_again(path: str, stamp: tuple[int, int, int], offset: int, size: int) -> bytes:
    # Through a mapping, a file that has shrunk since would kill the process with SIGBUS.
    try:
        with open(path, "rb") as file:
            if _stamp(os.fstat(file.fileno())) != stamp:
                raise InputError(f"{path} has changed since its kernels were listed: list it again")
            file.seek(offset)
            return file.read(size)
    except OSError as error:
        raise InputError(f"{path} can no longer be read: {error.strerror}") from None
