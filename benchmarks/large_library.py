"""One kernel out of rocSPARSE (1.3 GB) beside listing it all, and how listing grows with size.

.ci/install-libraries.sh --large && python -m benchmarks.large_library

Each figure comes from a fresh process. Times are CPU seconds, with the file in the page cache.
"""

import json
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections import Counter
from pathlib import Path

from launchcfg import kernels, load
from launchcfg.binaries.elf import Elf
from launchcfg.binaries.host_file import containers_in, elf_device_sections
from launchcfg.binaries.names import demangle
from launchcfg.binaries.region import region_of_file
from tests.support.libraries import ROCSPARSE

LAUNCHCFG = Path(sys.executable).with_name("launchcfg")
DEVICE = "MI210"
TARGET_HEAP_MB = 100
TARGET_TIME_FRACTION = 0.1


def measure_here(what, path, name=None):
    if what == "heap":
        tracemalloc.start()
    started = time.process_time()
    count = len([load(path, name, device=DEVICE)] if name else kernels(path))
    seconds = time.process_time() - started
    print(
        json.dumps([count, tracemalloc.get_traced_memory()[1] / 1e6 if what == "heap" else seconds])
    )


def measure(*arguments):
    command = [sys.executable, "-m", __spec__.name, *arguments]
    return json.loads(subprocess.check_output(command))


def command_seconds(*words):
    """A whole process, by the clock."""
    started = time.perf_counter()
    subprocess.run([LAUNCHCFG, *words], stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - started


def hard_cases():
    """Names that cost the most to find, and an ordinary one."""
    builds = kernels(ROCSPARSE, device=DEVICE)
    repeats = Counter(each.name for each in builds)
    single = [each for each in builds if repeats[each.name] == 1]
    fullest = Counter(id(each.image) for each in builds).most_common(1)[0][0]
    in_fullest = next(each.name for each in single if id(each.image) == fullest)
    most_repeated, copies = repeats.most_common(1)[0]
    return {
        "the middle kernel": single[len(single) // 2].name,
        "one of the fullest module": in_fullest,
        "the same, demangled": demangle(in_fullest),
        f"a template in {copies} modules": most_repeated,
    }


def print_growth():
    """Every 8th, 4th and 2nd module, and all, so that each file is a fair sample."""
    library = region_of_file(str(ROCSPARSE))
    (section,) = elf_device_sections(Elf(library.data), library)
    modules = list(containers_in(section))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "modules")
        for step in (8, 4, 2, 1):
            with path.open("wb") as file:
                file.writelines(module.data for module in modules[::step])
            count, seconds = measure("time", path)
            size_mb = path.stat().st_size / 1e6
            print(
                f"  {size_mb:5.0f} MB {count:6} builds {seconds:5.2f} s "
                f"{seconds / size_mb * 1e3:5.1f} ms/MB {seconds / count * 1e6:4.0f} us/build"
            )


def main():
    cases = hard_cases()
    count, listing_seconds = measure("time", ROCSPARSE)
    print(f"listing all {count} builds: {listing_seconds:.2f} s\none kernel for {DEVICE}:")
    missed = False
    for label, name in cases.items():
        seconds, heap_mb = (measure(what, ROCSPARSE, name)[1] for what in ("time", "heap"))
        fraction = seconds / listing_seconds
        print(f"  {label:28} {seconds:5.2f} s {fraction:6.1%} of listing {heap_mb:4.0f} MB of heap")
        missed |= fraction > TARGET_TIME_FRACTION or heap_mb > TARGET_HEAP_MB
    name = cases["the middle kernel"]
    one = command_seconds("suggest", ROCSPARSE, "-k", name, "-d", DEVICE, "-n", "1e6")
    everything = command_seconds("inspect", ROCSPARSE)
    print(f"launchcfg suggest {one:.2f} s, inspect {everything:.2f} s: {one / everything:.1%}")
    missed |= one / everything > TARGET_TIME_FRACTION
    print("listing parts of it:")
    print_growth()
    return int(missed)


if __name__ == "__main__":
    sys.exit(measure_here(*sys.argv[1:]) if sys.argv[1:] else main())
