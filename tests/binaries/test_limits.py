"""Files made to exhaust memory or time are refused at once, under a memory cap."""

import struct
import subprocess
import sys
import zlib

import pytest

from launchcfg import InputError, kernels
from launchcfg.binaries import region
from launchcfg.binaries.binary_reader import MAX_NESTING
from tests.support.containers import (
    archive,
    bundle,
    compressed_bundle,
    compressed_header,
    fatbin,
    fatbin_entry,
    zstd_of_zeros,
)
from tests.support.fixtures import EXAMPLES

HSACO = (EXAMPLES / "vcopy.hsaco").read_bytes()
GIB = 1 << 30
LZ4, ZSTD = 0x2000, 0x8000

CAPPED_READ = """
import resource, sys, time
from launchcfg import InputError, kernels
resource.setrlimit(resource.RLIMIT_AS, (200 << 20, 200 << 20))
started = time.process_time()
try:
    kernels(sys.stdin.buffer.read())
except InputError as error:
    print(time.process_time() - started, error)
"""


def nested(wrap, depth):
    data = HSACO
    for _ in range(depth):
        data = wrap(data)
    return data


def declared(packed, size, **options):
    return compressed_header(packed, size, **options) + packed


def with_metadata(note):
    """The example with a new note section, which holds `note` as its metadata."""
    section = struct.pack("<III", 7, len(note), 32) + b"AMDGPU\0\0" + note
    data = bytearray(HSACO)
    (table,) = struct.unpack_from("<Q", data, 40)
    struct.pack_into("<QQ", data, table + 64 + 24, len(data), len(section))
    return bytes(data) + section


def overlapping_bundle(count):
    start = 32 + 24 * count
    header = b"__CLANG_OFFLOAD_BUNDLE__" + struct.pack("<Q", count)
    return header + struct.pack("<QQQ", start, len(HSACO), 0) * count + HSACO


BOMBS = {
    "over the entry limit": (lambda: declared(zstd_of_zeros(5 * GIB), 5 * GIB), "limit is 4 GiB"),
    "over the ratio": (lambda: declared(zstd_of_zeros(GIB), GIB), "256 MiB plus 500 times"),
    "over the cap alone": (lambda: declared(zstd_of_zeros(GIB // 4), GIB // 4), "enough memory"),
    "zstd, understated": (lambda: declared(zstd_of_zeros(8 * GIB), 1000), "1,000 bytes declared"),
    "zlib, understated": (
        lambda: declared(zlib.compress(bytes(1 << 24)), 1000, method="zlib"),
        "1,000 bytes declared",
    ),
    "lz4, overstated": (
        lambda: fatbin([fatbin_entry(b"\0" * 8, 90, flags=LZ4, size=GIB // 5)]),
        "bytes declared",
    ),
    "many small ones": (
        lambda: fatbin([fatbin_entry(zstd_of_zeros(1 << 24), 90, flags=ZSTD, size=1 << 24)] * 200),
        "and 199 more",
    ),
    "nested archives": (lambda: nested(lambda data: archive([("a", data)]), 2000), "nest more"),
    "nested bundles": (lambda: nested(lambda data: bundle([("gfx90a", data)]), 2000), "nest more"),
    "nested compression": (lambda: nested(compressed_bundle, 50), "nest more than 8 deep"),
    "an endless table": (lambda: b"__CLANG_OFFLOAD_BUNDLE__" + b"\xff" * 1000, "truncated"),
    "overlapping entries": (lambda: overlapping_bundle(20_000), "entries overlap"),
    "false starts": (lambda: (b"CCOB" + b"\xff" * 12) * 100_000, "version 65535"),
    "claimed arrays": (lambda: with_metadata(b"\xdd\0\x07\0\0" * 100_000), "not a MessagePack map"),
    "deep metadata": (lambda: with_metadata(b"\x91" * 100_000 + b"\0"), "not a MessagePack map"),
}


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces RLIMIT_AS")
@pytest.mark.parametrize("name", BOMBS)
def test_refused_within_a_second_and_200_mib(name):
    make, cause = BOMBS[name]
    output = subprocess.check_output([sys.executable, "-c", CAPPED_READ], input=make()).decode()
    seconds, _, message = output.partition(" ")
    assert cause in message
    assert float(seconds) < 1


def test_nesting_up_to_the_limit_is_read():
    assert kernels(nested(lambda data: archive([("a", data)]), MAX_NESTING)) == kernels(HSACO)


def test_a_module_that_is_mostly_zeros_is_read():
    sparse = compressed_bundle(bundle([("gfx90a", HSACO + bytes(64 << 20))]))
    assert len(sparse) < 10_000
    assert [each.name for each in kernels(sparse)] == ["vcopy"]


def test_an_endless_pipe_is_refused_at_the_limit_or_when_memory_runs_out(monkeypatch):
    def read_with_no_memory(size):
        raise MemoryError

    monkeypatch.setattr(region, "MAX_PIPE_BYTES", 1 << 22)
    for read in (bytes, read_with_no_memory):
        with pytest.raises(InputError, match="save it as a file"):
            region.drain(read)
