"""Writers for the container formats, to make what no compiler here writes, or not damaged."""

import struct
import sys
import zlib

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd


def bundle(entries):
    """`entries` are pairs of a target ID and its code object."""
    names = [f"hipv4-amdgcn-amd-amdhsa--{target}".encode() for target, _ in entries]
    offset = 32 + sum(24 + len(name) for name in names)
    table = b""
    for name, (_, code) in zip(names, entries, strict=True):
        table += struct.pack("<QQQ", offset, len(code), len(name)) + name
        offset += len(code)
    header = b"__CLANG_OFFLOAD_BUNDLE__" + struct.pack("<Q", len(entries))
    return header + table + b"".join(code for _, code in entries)


def compressed_bundle(content, *, version=3, method="zstd"):
    packed = zlib.compress(content) if method == "zlib" else zstd.compress(content)
    return compressed_header(packed, len(content), version=version, method=method) + packed


def compressed_header(packed, size, *, version=3, method="zstd"):
    start = b"CCOB" + struct.pack("<HH", version, ["zlib", "zstd"].index(method))
    if version == 1:
        return start + struct.pack("<I8x", size)
    if version == 2:
        return start + struct.pack("<II8x", 24 + len(packed), size)
    return start + struct.pack("<QQ8x", 32 + len(packed), size)


def zstd_of_zeros(size):
    """A frame of run-length blocks, written by hand so that the zeros never exist."""
    count, block_bytes = size >> 17, 1 << 17
    blocks = [((block_bytes << 3 | 2 | last).to_bytes(3, "little") + b"\0") for last in (0, 1)]
    return b"\x28\xb5\x2f\xfd\x00\x38" + blocks[0] * (count - 1) + blocks[1]


def fatbin(entries):
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, sum(map(len, entries))) + b"".join(entries)


def fatbin_entry(payload, sm, *, kind=2, flags=0, size=0):
    header = struct.pack("<H2xIQI8xI8xQ8xQ", kind, 64, len(payload), len(payload), sm, flags, size)
    return header + payload


def archive(members):
    """`members` are pairs of a name and its content."""
    parts = [b"!<arch>\n"]
    for name, content in members:
        parts += [f"{name:48}{len(content):<10}`\n".encode(), content, b"\n" * (len(content) % 2)]
    return b"".join(parts)


def renamed(binary, old, new):
    """The binary with a kernel's name changed to another of the same length."""
    assert len(old) == len(new) and old in binary
    return binary.replace(old, new)
