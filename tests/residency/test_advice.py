import pytest

from launchcfg import Kernel, get_device
from launchcfg.residency.advice import ways_to_raise


@pytest.mark.parametrize(
    ("device", "fields", "threads", "shared", "ways"),
    [
        ("h100", {"registers": 32}, 256, 0, []),
        ("h100", {"registers": 33}, 1024, 0, [
            "1 fewer register: 50% to 100%",
            "blocks of 768 threads: 50% to 75%",
        ]),
        ("h100", {"registers": 56}, 256, 0, [
            "8 fewer registers: 50% to 62%",
            "blocks of 288 threads: 50% to 56%",
        ]),
        # Five blocks may take 46,592 bytes each, of which the driver reserves 1,024.
        ("h100", {"shared_bytes": 6000}, 256, 40_000, [
            "432 fewer bytes of shared memory: 50% to 62%",
        ]),
        ("h100", {"registers": 64, "shared_bytes": 49152}, 256, 0, [
            "16 fewer registers and 3584 fewer bytes of shared memory: 50% to 62%",
        ]),
        ("h100", {"barriers": 16, "max_threads": 128}, 128, 0, ["4 fewer barriers: 25% to 31%"]),
        ("h100", {}, 32, 0, ["blocks of 64 threads: 50% to 100%"]),
        ("h100", {"required_threads": 32}, 32, 0, []),
        ("MI300X", {"scalar_registers": 92}, 256, 0, ["12 fewer scalar registers: 88% to 100%"]),
        ("MI300X", {"registers": 4, "allocated_registers": 169}, 256, 0, [
            "1 fewer register (169 allocated, 4 used): 25% to 38%",
        ]),
        ("MI300X", {"registers": 132}, 1024, 0, [
            "4 fewer registers: 0% to 50%",
            "blocks of 768 threads: 0% to 38%",
        ]),
        ("pvc", {"registers": 256}, 256, 0, ["128 fewer registers: 50% to 100%"]),
    ],
)  # fmt: skip
def test_ways_to_raise(device, fields, threads, shared, ways):
    assert ways_to_raise(Kernel(**fields), get_device(device), threads, shared) == ways
