"""Every route, on the vendors' real compilers."""

import re
import subprocess
import sys
from dataclasses import replace

import pytest

from launchcfg.binaries.names import demangle
from launchcfg.binaries.reading import read_contents
from launchcfg.catalog.finding import find_device
from launchcfg.compilers import amd, intel, nvidia, toolkits
from launchcfg.compilers.compiling import compile_with_notes, with_instance
from launchcfg.compilers.job import laid_out
from launchcfg.model.code import Source
from launchcfg.model.errors import DeviceUnavailableError, InputError
from tests.support.amd import ROCM
from tests.support.compiled_binary import compile_source
from tests.support.oracles import ROOT, missing, need_path, need_program

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the compilers are Linux's")

SUFFIXES = {"cuda": "cu", "hip": "hip", "opencl": "cl"}
EXAMPLE_PARAMETERS = {"vcopy": 3, "reduce": 3, "stencil": 4, "sgemm": 6}

# Name: (language, target, the compilers for it, the one to take, whether it is a substitute).
ROUTES = {
    "nvrtc": ("cuda", "sm_90", nvidia.cuda_compilers, "NVRTC", False),
    "nvcc": ("cuda", "sm_90", nvidia.cuda_compilers, "nvcc", False),
    "hiprtc": ("hip", "gfx90a", amd.hip_compilers, "hiprtc", False),
    "hip-alone": ("hip", "gfx1100", amd.hip_compilers, "clang", True),
    "amd-opencl": ("opencl", "gfx942", amd.opencl_compilers, "clang", False),
    "amd-opencl-alone": ("opencl", "gfx942", amd.opencl_compilers, "clang", True),
    "nvidia-opencl": ("opencl", "sm_90", nvidia.opencl_compilers, "clang and ptxas", True),
    "ocloc": ("opencl", "xe-hpg", intel.compilers, "ocloc", False),
}


@pytest.fixture(autouse=True)
def conda_rocm(monkeypatch):
    monkeypatch.setattr(toolkits, "rocm_roots", lambda: [ROCM] if ROCM.exists() else [])


def kernels_in(binary):
    return {kernel.name: kernel for kernel in read_contents(binary).kernels}


def build(compilers, name, source, target, substitute=False):
    wanted = (each for each in compilers() if (each.name, bool(each.note)) == (name, substitute))
    compiler = next(wanted, None) or missing(name)
    with laid_out(source, target, 100) as job:
        return kernels_in(compiler.build(job))


def text(language, content, **fields):
    return Source(language=language, content=content.encode(), **fields)


def example(name, language):
    return (ROOT / "examples" / f"{name}.{SUFFIXES[language]}").read_text()


@pytest.mark.parametrize("route", ["nvrtc", "hiprtc", "hip-alone"])
def test_a_source_gives_the_same_binary_again_so_that_its_stored_results_are_found(route):
    language, target, compilers, name, substitute = ROUTES[route]
    source = text(language, example("vcopy", language))
    first, second = (build(compilers, name, source, target, substitute) for _ in range(2))
    assert first["vcopy"].image.digest == second["vcopy"].image.digest


@pytest.mark.parametrize("route", ROUTES)
def test_the_examples_and_a_users_flags(route, tmp_path, monkeypatch):
    language, target, compilers, name, substitute = ROUTES[route]
    # Names that a shell, or a split at commas or spaces, would get wrong.
    home = tmp_path / "my kernels, $(exit 1)" / "src"
    (home / "inc").mkdir(parents=True)
    (home / "beside.h").write_text("#define BESIDE 1\n")
    (home.parent / "above.h").write_text("#define ABOVE 2\n")
    (home / "inc" / "found.h").write_text("#define FOUND 4\n")
    kernel = {
        "opencl": "kernel __attribute__((reqd_work_group_size(32, 2, 1))) void flagged(global int*"
        " p) { local int s[SIZE]; s[p[0]] = p[1]; barrier(CLK_LOCAL_MEM_FENCE); *p = s[p[2]]; }"
    }.get(
        language,
        '#include <cstdint>\nextern "C" __global__ void __launch_bounds__(64) flagged(int32_t* p)'
        " { __shared__ int s[SIZE]; s[p[0]] = p[1]; __syncthreads(); *p = s[p[2]]; }",
    )
    content = "\n".join(
        [
            *(example(each, language) for each in EXAMPLE_PARAMETERS),
            '#include "beside.h"\n#include "../above.h"\n#include <found.h>',
            "#define SIZE (64 * (BESIDE + ABOVE + FOUND + PLAIN + PICK(0, 16)))",
            kernel,
        ]
    )
    source = Source(
        language=language,
        content=content.replace("\n", "\r\n").encode("utf-16"),
        path="k.src",
        options=("-I", "inc", "-DPLAIN=8", "-D", "PICK(a, b)=(b)"),
    )
    monkeypatch.chdir(home)
    before = set(tmp_path.rglob("*"))

    kernels = build(compilers, name, source, target, substitute)

    assert set(tmp_path.rglob("*")) == before
    assert {kernel.target for kernel in kernels.values()} == {target}
    flagged = kernels.pop("flagged")
    assert flagged.shared_bytes == 4 * 64 * 31
    if language == "opencl":
        assert flagged.required_threads == (32, 2, 1)
    else:
        assert flagged.max_threads == 64
    expected = EXAMPLE_PARAMETERS | ({"reduce": 4} if language == "opencl" else {})
    assert {name: len(kernel.parameters) for name, kernel in kernels.items()} == expected


def test_cuda_and_ptx_routes_equal_a_users_own_build(tmp_path):
    path = ROOT / "examples" / "sgemm.cu"
    command = [need_program("nvcc"), "-arch=sm_86", "-cubin", "--keep", path]
    subprocess.run(command, cwd=tmp_path, check=True)
    own = replace(kernels_in((tmp_path / "sgemm.cubin").read_bytes())["sgemm"], image=None)
    ptx = Source(language="ptx", content=(tmp_path / "sgemm.ptx").read_bytes() + b"\0")
    routes = [
        (nvidia.cuda_compilers, "NVRTC", text("cuda", path.read_text())),
        (nvidia.ptx_compilers, "ptxas", ptx),
        (nvidia.ptx_compilers, "nvJitLink", replace(ptx, options=("-DIGNORED",))),
    ]
    for compilers, name, source in routes:
        assert replace(build(compilers, name, source, "sm_86")["sgemm"], image=None) == own, name


@pytest.mark.parametrize("route", ["nvrtc", "hiprtc", "hip-alone"])
def test_templates_and_mangled_names(route):
    language, target, compilers, name, substitute = ROUTES[route]
    content = """
        namespace demo { __global__ void plain(int* p) { *p = 1; } }
        template <class T, int N> __global__ void fill(T* p) { *p = N; }
        template __global__ void fill<int, 1>(int*);"""
    source = with_instance(text(language, content), "fill<float, 4>")
    assert {demangle(each) for each in build(compilers, name, source, target, substitute)} == {
        "demo::plain(int*)",
        "void fill<int, 1>(int*)",
        "void fill<float, 4>(float*)",
    }


@pytest.mark.parametrize("name", [None, "fill", "fill<*", "fill<1>; int x<2>", "a<1>\n#error <>"])
def test_only_a_templates_name_enters_the_source(name):
    source = text("cuda", "")
    assert with_instance(source, name) is source


def test_a_file_with_host_code_goes_on_to_nvcc():
    need_program("nvcc")
    host = '#include <string.h>\nint main() { vcopy<<<1, 1>>>(0, 0, strlen("")); }'
    source = text("cuda", example("vcopy", "cuda") + host)
    compiled = compile_with_notes(source, find_device("h100"))
    assert (compiled.compiler, list(kernels_in(compiled.binary))) == ("nvcc", ["vcopy"])


def test_the_device_decides_the_target_but_a_flag_may_add_its_suffix():
    def target_with(*options):
        source = text("cuda", example("vcopy", "cuda"), options=options)
        return build(nvidia.cuda_compilers, "NVRTC", source, "sm_90")["vcopy"].target

    assert target_with("-O3", "-arch", "sm_80") == "sm_90"
    assert target_with("-gencode=arch=compute_90a,code=sm_90a") == "sm_90a"


def test_a_crash_of_hiprtc_falls_back_to_clang():
    need_path(ROCM), need_program("clang-22")
    compiled = compile_with_notes(text("hip", example("vcopy", "hip")), find_device("gfx950"))
    assert kernels_in(compiled.binary)["vcopy"].target == "gfx950"
    assert "without the vendor's libraries" in compiled.notes[0]


def test_spirv_gives_the_figures_of_its_source():
    need_program("ocloc")
    spirv = Source(language="spirv", content=(ROOT / "tests/fixtures/intel/vcopy.spv").read_bytes())
    kernel = kernels_in(compile_source(spirv, find_device("UHD 630")))["vcopy"]
    committed = kernels_in((ROOT / "examples/vcopy.zebin").read_bytes())["vcopy"]
    assert (kernel.target, kernel.registers, kernel.wave_size) == ("gen9", 128, committed.wave_size)


@pytest.mark.parametrize(
    ("language", "device", "program"),
    [
        ("cuda", "h100", "nvcc"),
        ("hip", "MI210", "clang-22"),
        ("opencl", "MI210", "clang-22"),
        ("opencl", "UHD 630", "ocloc"),
    ],
)
def test_a_compile_error_shows_the_users_file_and_line(language, device, program):
    need_program(program)
    heading = "kernel" if language == "opencl" else "__global__"
    source = text(
        language, f"\n\n{heading} void k() {{ oops; }}", path="a/k.x", options=("-DA= 1",)
    )
    with pytest.raises(InputError) as raised:
        compile_source(source, find_device(device))
    assert re.search(r"a/k\.x[:(]3\b.*oops", str(raised.value))
    assert "launchcfg-" not in str(raised.value)


@pytest.mark.parametrize("language", ["hip", "opencl"])
def test_a_function_with_no_substitute_is_an_error_and_not_a_guess(language, monkeypatch):
    need_program("clang-22")
    monkeypatch.setattr(toolkits, "rocm_roots", list)
    monkeypatch.setattr(toolkits, "libraries", lambda stem, roots: [])
    monkeypatch.setattr(amd, "_device_library_flags", lambda roots: [])
    content = example("vcopy", language).replace("in[i]", "sin(in[i])")
    with pytest.raises(InputError, match=r"(?s)\bsin\b.*install .*ROCm"):
        compile_source(text(language, content), find_device("MI210"))


def test_a_missing_built_in_is_named_and_nothing_installed_is_asked_for():
    need_program("clang-22")
    content = example("vcopy", "opencl").replace("in[i]", "half_rsqrt(in[i])")
    with pytest.raises(InputError, match=r"such as half_rsqrt\(float\), only NVIDIA's") as raised:
        compile_source(text("opencl", content), find_device("a100"))
    assert "install" not in str(raised.value)


def test_a_compiler_that_is_too_old_is_not_the_sources_fault():
    need_program("ptxas")
    ptx = text("ptx", ".version 99.0\n.target sm_80\n.address_size 64\n.entry k() { ret; }")
    with pytest.raises(DeviceUnavailableError, match=r"(?s)--upgrade nvidia-nvjitlink.*99\.0"):
        compile_source(ptx, find_device("h100"))


def test_a_whole_hip_program_needs_only_clang():
    host = """
        #include <algorithm>
        #include <cmath>
        #include <iostream>
        #include <vector>
        using namespace std;
        template <class T, int N> __global__ void root(T* p) { *p = max(sqrt(*p), T(N)); }
        int main() {
            vector<float> numbers(1000);
            float* in;
            if (hipError_t error = hipMalloc(&in, 4000); error != hipSuccess)
                cerr << hipGetErrorString(error);
            hipMemcpy(in, numbers.data(), 4000, hipMemcpyHostToDevice);
            dim3 blockDim(min(256, 1000)), gridDim(ceil(1000.0 / blockDim.x));
            vcopy<<<gridDim, blockDim>>>(in, in, 1000);
            hipLaunchKernelGGL(HIP_KERNEL_NAME(root<float, 2>), 1, 1, 0, 0, in);
        }"""
    source = text("hip", example("vcopy", "hip") + host)
    kernels = build(amd.hip_compilers, "clang", source, "gfx942", substitute=True)
    assert set(map(demangle, kernels)) == {"vcopy", "void root<float, 2>(float*)"}


def test_the_substitutes_use_the_same_hardware_as_hiprtcs_own_functions():
    content = """
        extern "C" __global__ void k(float4* p, int* count) {
            float4 v = __ldg(p + threadIdx.y + blockIdx.z * gridDim.x);
            float r = fmaf(sqrtf(v.x), expf(v.y), fmaxf(logf(v.z), fabsf(v.w)));
            r += __shfl_down(r, 1) + __shfl_up(r, 2) + __shfl_xor(r, 4) + __shfl(r, 0);
            __syncthreads();
            if (atomicCAS(count, 0, 1) < atomicMax(count, warpSize))
                *p = make_float4(r, r, r, floorf(r));
        }"""
    wanted = r"\b(?:ds_bpermute|s_barrier|global_atomic_[a-z]+|v_(?:sqrt|exp|log|floor))"

    def instructions(name, substitute):
        kernel = build(amd.hip_compilers, name, text("hip", content), "gfx90a", substitute)["k"]
        command = [need_program("llvm-objdump-22"), "-d", "-"]
        listing = subprocess.run(command, input=kernel.image.read(), capture_output=True).stdout
        return sorted(re.findall(wanted, listing.decode()))

    ours = instructions("clang", True)
    assert len(ours) == 11
    assert ours == instructions("hiprtc", False)


@pytest.mark.parametrize("route", ["hiprtc", "hip-alone", "nvidia-opencl"])
def test_a_users_macros_leave_the_compilers_own_headers_alone(route):
    language, target, compilers, name, substitute = ROUTES[route]
    content = example("vcopy", language).replace("float", "T").replace("in[i]", "value")
    source = text(language, content, options=("-DT=float", "-Dvalue=1", "-Dn=)", "-Un"))
    assert list(build(compilers, name, source, target, substitute)) == ["vcopy"]


def test_ndebug_reaches_the_compilers_own_headers():
    def registers(content, *options):
        source = text(
            "cuda", f'extern "C" __global__ void k(int n) {{ {content} }}', options=options
        )
        return build(nvidia.cuda_compilers, "NVRTC", source, "sm_90")["k"].registers

    assert registers("assert(n);") > registers("assert(n);", "-DNDEBUG") == registers("")


def test_each_of_nvidias_compilers_knows_its_release():
    need_program("nvcc")
    found = {each.name: each.cuda_major() for each in reversed([*nvidia.cuda_compilers()])}
    found |= {each.name: each.cuda_major() for each in reversed([*nvidia.ptx_compilers()])}
    assert found == dict.fromkeys(("NVRTC", "nvcc", "ptxas", "nvJitLink"), 13)
