"""`ar` archives: static libraries, and Intel's fat binaries."""

from collections.abc import Iterator

from launchcfg.binaries.region import Region, cut
from launchcfg.model.errors import InputError

MAGIC = b"!<arch>\n"

_HEADER_BYTES = 60
_HEADER_END = b"`\n"
_INDEXES = (b"/", b"/SYM64/", b"__.SYMDEF", b"__.SYMDEF SORTED")
_MAX_NAME_BYTES = 255


def archive_size(data: memoryview) -> int:
    """Of an archive that other data may follow: it ends where no member's header comes."""
    position = len(MAGIC)
    while (size := _member_size(bytes(data[position : position + _HEADER_BYTES]))) is not None:
        position += _HEADER_BYTES + size
        if bytes(data[position : position + 1]) == b"\n":
            position += size % 2
    return position


def _member_size(header: bytes) -> int | None:
    size = header[48:58].strip(b" \0")
    return int(size) if header[58:] == _HEADER_END and size.isdigit() else None


def archive_members(region: Region) -> Iterator[tuple[str, Region]]:
    long_names = region.data[:0]
    position = len(MAGIC)
    while position < len(region.data):
        header = bytes(cut(region.data, position, _HEADER_BYTES, "an archive member's header"))
        name, size = header[:16].rstrip(), _member_size(header)
        if size is None:
            raise InputError(f"corrupt: the archive has no member header at byte {position:,}")
        member = region.part(position + _HEADER_BYTES, size, "an archive member")
        position += _HEADER_BYTES + size + size % 2

        if name == b"//":
            long_names = member.data
            continue
        if name.startswith(b"/") and name[1:].isdigit():  # GNU: an offset into the long names.
            name = bytes(long_names[int(name[1:]) :][:_MAX_NAME_BYTES]).partition(b"\n")[0]
        elif name.startswith(b"#1/") and name[3:].isdigit():  # BSD: the name leads the data.
            length = int(name[3:])
            name = bytes(member.data[: min(length, _MAX_NAME_BYTES)]).rstrip(b"\0")
            member = member.part(length, len(member.data) - length, "an archive member")
        if name not in _INDEXES:
            yield name.removesuffix(b"/").decode(errors="replace"), member
