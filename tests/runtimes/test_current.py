"""Finding the program's driver, in real processes with real shared libraries."""

import os
import subprocess
import sys

import pytest

from launchcfg import kernels
from tests.support.amd import MI210, RX_7900_XTX, real_hip
from tests.support.fixtures import EXAMPLES
from tests.support.oracles import need_program

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="builds a Linux library")

# It aborts on any call after a fork, where a real driver may hang.
LIBCUDA = """
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
int started_in, gpus, gpu, asked;
static int status(void) {
    if (started_in && started_in != getpid()) abort();
    return started_in ? 0 : 3;
}
int cuInit(int count) { started_in = getpid(); gpus = count; return 0; }
int cuDeviceGetCount(int* count) { *count = gpus; return status(); }
int cuCtxGetDevice(int* out) { asked++; *out = gpu; return status(); }
int cuDeviceGetName(char* name, int size, int i) { strcpy(name, "GPU"); return status(); }
int cuDeviceTotalMem_v2(size_t* size, int i) { *size = 1; return status(); }
int cuDeviceGetAttribute(int* out, int which, int i) {
    *out = which == 16 ? 100 + i : which == 75 ? 9 : 0;
    return status();
}
"""

PRELUDE = f"""
import ctypes, os, sys, launchcfg
kernel = launchcfg.load({str(EXAMPLES / "vcopy.cubin")!r})
def where(): return launchcfg.suggest(kernel, 1000).device.address
def variable(name): return ctypes.c_int.in_dll(cuda, name)
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("libcuda")
    command = [need_program("cc"), "-shared", "-fPIC", "-xc", "-", "-o", folder / "libcuda.so.1"]
    subprocess.run(command, input=LIBCUDA, text=True, check=True)

    def run(program):
        done = subprocess.run(
            [sys.executable, "-c", PRELUDE + program],
            env={**os.environ, "LD_LIBRARY_PATH": str(folder)},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr

    return run


def test_it_loads_no_driver_and_sees_one_that_comes_later(run):
    run("""
assert where() is None
assert "libcuda" not in open("/proc/self/maps").read()
assert not {"launchcfg.store.folder", "platformdirs", "numpy"} & set(sys.modules)
cuda = ctypes.CDLL("libcuda.so.1")
assert where() is None and variable("started_in").value == 0
cuda.cuInit(2)
assert where() == "cuda:0"
variable("gpu").value = 1
assert where() == "cuda:1" and launchcfg.suggest(kernel, 1).device.units == 101
""")


def test_a_sole_gpu_is_asked_for_once_and_never_in_a_forked_child(run):
    run("""
cuda = ctypes.CDLL("libcuda.so.1")
cuda.cuInit(1)
assert where() == where() == "cuda:0"
asked = variable("asked").value
assert {where() for _ in range(9)} == {"cuda:0"} and variable("asked").value == asked
if os.fork() == 0:
    os._exit(where() is not None)
assert os.wait()[1] == 0 and where() == "cuda:0"
""")


def test_a_child_forked_after_a_suggestion_can_start_the_driver(run):
    run("""
cuda = ctypes.CDLL("libcuda.so.1")
assert where() is None
if os.fork() == 0:
    cuda.cuInit(1)
    os._exit(where() != "cuda:0")
assert os.wait()[1] == 0
""")


def test_amds_own_runtime(tmp_path):
    answer = real_hip(tmp_path, MI210, RX_7900_XTX).ask(
        """
        import ctypes, os, launchcfg
        from hip import hip
        from launchcfg.runtimes.current import current_device

        ctypes.CDLL(os.environ["ROCM_PATH"] + "/lib/libamdhip64.so")
        before = current_device()
        hsa_status = ctypes.CDLL(None).hsa_system_get_info(0, ctypes.byref(ctypes.c_int()))
        bundle = launchcfg.load(sys.argv[1])
        answer = {"before": before, "started by us": hsa_status == 0, "builds": [], "handles": []}
        for ordinal in (0, 1):
            hip.hipSetDevice(ordinal)
            assert current_device() == launchcfg.get_device(f"hip:{ordinal}")
            build = launchcfg.explain(bundle, 1000).kernel
            module = hip.hipModuleLoadData(build.image.read())[1]
            function = hip.hipModuleGetFunction(module, b"vcopy")[1]
            found = launchcfg.explain(function, 1000).kernel
            answer["builds"].append(build.target)
            answer["handles"].append([found.name, found.target, found.registers, found.max_threads])
        """,
        EXAMPLES / "vcopy.hipfb",
    )
    builds = {each.target: each for each in kernels(EXAMPLES / "vcopy.hipfb")}
    targets = ["gfx90a", "gfx1100"]
    assert answer == {
        "before": None,
        "started by us": False,
        "builds": targets,
        "handles": [["vcopy", each, builds[each].registers, 1024] for each in targets],
    }
