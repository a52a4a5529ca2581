"""AMD GPUs for a machine that has none, under the real hip-python.

`stand_in_hip` replaces libamdhip64. `real_hip` is AMD's own, with the HSA runtime below it
replaced. Both last for a process, so tests use them through `run`. On both, vcopy really
copies, in an invented time: 100 us at 128 threads, and 20 more for each doubling or halving.
"""

import os
import re
import struct
import subprocess
import tempfile
from functools import cache
from pathlib import Path
from typing import NamedTuple

from tests.support.machine import Machine
from tests.support.oracles import TOOLS, need_module, need_path, need_program

SOURCES = Path(__file__).with_name("amd_stand_ins")
ROCM = TOOLS / "hip"

MI210 = "gfx90a:sramecc+:xnack- 104"
MI300X = "gfx942:sramecc+:xnack- 304"
RX_7900_XTX = "gfx1100 96"


class RecordedLaunch(NamedTuple):
    """A launch of vcopy, with its arguments decoded from the bytes that reached the device."""

    target: str
    threads: int
    blocks: int
    shared_bytes: int
    source: int
    destination: int
    n: int


class AmdMachine(Machine):
    def launches(self):
        record = self.folder / "launches.txt"
        rows = map(str.split, record.read_text().splitlines() if record.exists() else ())
        return [
            RecordedLaunch(target, *map(int, sizes), *struct.unpack("QQi", bytes.fromhex(values)))
            for target, *sizes, values in rows
        ]


def stand_in_hip(folder, *gpus, basic=False):
    """A `basic` one lacks every function that launchcfg can do without."""
    return _machine(folder, gpus, ROCM_PATH=str(_hip_stand_in(basic)))


def real_hip(folder, *gpus):
    # conda's build needs conda's libstdc++, and NumPy would load the system's first.
    first = f"{_hsa_stand_in()}:{ROCM}/lib/libstdc++.so.6"
    return _machine(folder, gpus, ROCM_PATH=str(ROCM), LD_PRELOAD=first)


def _machine(folder, gpus, **variables):
    need_module("hip")
    inherited = {name: value for name, value in os.environ.items() if "VISIBLE_DEV" not in name}
    settings = {"STAND_IN_GPUS": " ".join(gpus), "STAND_IN_LAUNCHES": str(folder / "launches.txt")}
    return AmdMachine(folder, inherited | settings | variables)


@cache
def _build_folder():
    return tempfile.TemporaryDirectory(prefix="amd-stand-ins-")


def _shared_library(name, *arguments):
    path = Path(_build_folder().name, name)
    path.parent.mkdir(parents=True, exist_ok=True)
    command = [need_program("cc"), "-shared", "-fPIC", "-Wall", "-o", path, *arguments]
    subprocess.run(command, check=True)
    return path


@cache
def _hip_stand_in(basic):
    kind = "BASIC" if basic else "WHOLE"
    return _shared_library(f"{kind}/lib/libamdhip64.so", f"-D{kind}", SOURCES / "hip.c").parents[1]


@cache
def _hsa_stand_in():
    # HIP binds every import at start. Those that the sources do not define succeed and do nothing.
    runtime = need_path(ROCM / "lib" / "libamdhip64.so").read_bytes()
    imports = set(re.findall(rb"(?<=\0)(hsa_\w+)\0", runtime))
    stubs, versions = (Path(_build_folder().name, name) for name in ("stubs.c", "versions"))
    stubs.write_bytes(
        b"".join(b"__attribute__((weak)) int %s() { return 0; }\n" % each for each in imports)
    )
    versions.write_text("ROCR_1 { global: hsa_*; local: *; };")
    linking = f"-Wl,-soname,libhsa-runtime64.so.1,--version-script,{versions}"
    sources = SOURCES / "hsa_agents.c", SOURCES / "hsa_queues.c", stubs
    return _shared_library(
        "libhsa-runtime64.so.1", f"-I{ROCM}/include", "-pthread", linking, *sources
    )
