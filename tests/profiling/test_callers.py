"""Finding the line of a launch, and telling a library's kernels from the user's."""

import subprocess

import pytest

from launchcfg.profiling.callers import is_library_kernel, source_lines
from launchcfg.profiling.geometry import Geometry, LaunchKind
from launchcfg.profiling.trace import Site, SiteKey, Stack
from tests.support.oracles import need_program

# The linker sends the runtime's launch call here, so that no driver is needed.
SOURCE = """#include <execinfo.h>
extern "C" int printf(const char*, ...);
extern "C" int __wrap___cudaLaunchKernel() {
    void* frames[16];
    for (int at = 1, count = backtrace(frames, 16); at < count; at++) printf("%p ", frames[at]);
    return printf("\\n"), 0;
}
extern "C" int __wrap___cudaPushCallConfiguration() { return 0; }
extern "C" int __wrap___cudaPopCallConfiguration() { return 0; }
__global__ void plain(int*) {}
namespace ns { template <class T> __global__ void generic(T*) {} }
int main() {
    plain<<<1, 1>>>(nullptr);
    ns::generic<float><<<1, 1>>>(nullptr);
    ns::generic<float><<<2, 1>>>(nullptr);
}
"""
SYMBOLS = "_Z5plainPi", *["_ZN2ns7genericIfEEvPT_"] * 2


def site(symbol, frames=(), python=""):
    key = SiteKey("cuda", symbol, None, Geometry((1, 1, 1), (1, 1, 1), 0, 0), LaunchKind.PLAIN)
    return Site(key, None, None, Stack(list(frames), python))


@pytest.mark.parametrize("level", ["-O0", "-O3"])
def test_the_line_is_that_of_the_launch_and_not_of_nvccs_wrappers(tmp_path, monkeypatch, level):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "app.cu").write_text(SOURCE)
    calls = "__cudaLaunchKernel", "__cudaPushCallConfiguration", "__cudaPopCallConfiguration"
    linking = [f"-Xlinker=--wrap={name}" for name in calls]
    flags = "-g", level, "-Xcompiler=-no-pie", *linking
    subprocess.run([need_program("nvcc"), *flags, "app.cu", "-o", "app"], check=True)
    stacks = subprocess.check_output(["./app"], text=True).splitlines()
    sites = [
        site(symbol, [("app", int(address, 16) - 1) for address in stack.split()])
        for symbol, stack in zip(SYMBOLS, stacks, strict=True)
    ]
    assert source_lines(sites) == ["app.cu:13", "app.cu:14", "app.cu:15"]


def test_a_python_line_is_the_innermost_of_the_users_own():
    stack = (
        '  File "/env/lib/python3.12/site-packages/numba/cuda/dispatcher.py", line 9 in launch\n'
        '  File "/home/zo\\xeb/step.py", line 21 in step\n  File "/main.py", line 3 in <module>'
    )
    assert source_lines([site("k", python=stack)]) == ["/home/zoë/step.py:21"]


@pytest.mark.parametrize(
    "symbol, caller, expected",
    [
        ("sm90_xmma_gemm", "/lib/libcublasLt.so.13", True),
        ("_ZN3cub6reduceIiEEvPT_", "/home/app", True),
        ("cupy_multiply__float32", "/env/cupy/_kernel.so", True),
        ("_Z4cubePf", "/home/extension.so", False),
    ],
)
def test_a_library_is_known_by_its_kernels_name_or_by_who_launched(symbol, caller, expected):
    frames = [("/lib/libcuda.so.1", 1), (caller, 1), ("/env/libtorch_cuda.so", 1)]
    assert is_library_kernel(site(symbol, frames)) == expected
