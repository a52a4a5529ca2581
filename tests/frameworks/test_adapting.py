"""The adapters, on real objects where those need no GPU, and else on objects of the same shape.

test_on_gpu.py runs the same ground on the real frameworks.
"""

import ctypes
import subprocess
import sys
from types import ModuleType, SimpleNamespace

import pytest

from launchcfg import (
    DeviceUnavailableError,
    InputError,
    Kernel,
    LaunchcfgWarning,
    NoLegalLaunchError,
    explain,
    load,
    occupancy,
    suggest,
)
from tests.support.fixtures import EXAMPLES, FIXTURES
from tests.support.framework_objects import instance
from tests.support.oracles import need_module
from tests.support.started_cuda import started_cuda  # noqa: F401 (a fixture)

CUBIN = (EXAMPLES / "vcopy.cubin").read_bytes()

# The same chain of calls as in cupy.cuda.compiler, ending in a cache hit.
CUPY_COMPILER = """
def _compile_module_with_cache(source, options=(), *, arch=None, **more):
    return _compile_with_cache_cuda(source, options)

def _compile_with_cache_cuda(source, options, backend="nvrtc"):
    module = function.Module()
    module.load(cache[source, options])
    return module

def _compile_with_cache_hip(): ...
"""


def built(given, **options):
    return explain(given, 1000, **options).kernel


@pytest.fixture
def raw_kernel(cuda, monkeypatch):
    compiler = ModuleType("compiler")
    exec(CUPY_COMPILER, vars(compiler))
    compiler.function = SimpleNamespace(Module=None, LinkState=None)
    compiler.cache = {("source", ("-O3", "-Icupy")): CUBIN[:-1]}  # CuPy drops the last byte.
    core = SimpleNamespace(
        assemble_cupy_compiler_options=lambda options: (*options, "-Icupy"),
        _get_header_source=str,
    )
    cupy = SimpleNamespace(cuda=SimpleNamespace(runtime=SimpleNamespace(is_hip=False)))
    modules = {"cupy": cupy, "cupy._core.core": core, "cupy.cuda.compiler": compiler}
    for name, module in modules.items():
        monkeypatch.setitem(sys.modules, name, module)

    def make(handle, **changes):
        state = dict.fromkeys(("file_path", "name_expressions", "jitify", "translate_cucomplex"))
        state |= {"code": "source", "name": "vcopy", "options": ("-O3",), "backend": "nvrtc"}
        state |= {"enable_cooperative_groups": False} | changes
        function = instance("cupy.cuda.function.Function", ptr=handle)
        return instance("cupy._core.raw.RawKernel", kernel=function, **state)

    return make


def test_cupy_kernel_brings_its_binary_and_device(cuda, raw_kernel):
    handle = cuda.load("vcopy")
    explanation = explain(raw_kernel(handle), 1000)
    assert explanation.kernel == load(CUBIN)
    assert (explanation.device.address, explanation.device.units) == ("cuda:0", 132)
    assert built(raw_kernel(handle)) is explanation.kernel
    assert sys.modules["cupy.cuda.compiler"].function.Module is None


@pytest.mark.parametrize(
    "difference",
    [{"registers": 40}, {"shared": 512}, {"parameters": ((0, 8), (8, 8), (16, 8))}],
    ids=str,
)
def test_a_binary_that_the_driver_contradicts_is_not_used(cuda, raw_kernel, difference):
    kernel = built(raw_kernel(cuda.load("vcopy", **difference)))
    assert (kernel.image, kernel.barriers) == (None, None)
    assert kernel.registers == difference.get("registers", 10)
    assert "driver's figures alone" in kernel.notes[0]


def test_the_figures_serve_when_the_private_route_breaks(cuda, raw_kernel):
    kernel = raw_kernel(cuda.load("vcopy", threads=96), code="not in the cache")
    assert built(kernel).image is None
    assert suggest(kernel, 10**7).threads == 64


def test_cupy_kernel_follows_the_current_gpu(cuda, raw_kernel):
    kernel = raw_kernel(cuda.load("vcopy"))
    assert suggest(kernel, 1000).device.target == "sm_90"
    cuda.thread.gpu, kernel.kernel.ptr = 1, cuda.load("vcopy", sm=80, registers=8)
    assert suggest(kernel, 1000).device.target == "sm_80"


def test_a_kernel_that_is_launched_cooperatively_stays_resident(cuda, raw_kernel):
    kernel = raw_kernel(cuda.load("vcopy"), enable_cooperative_groups=True)
    with pytest.raises(NoLegalLaunchError, match="resident"):
        suggest(kernel, 10**8)
    threads, blocks = suggest(kernel, 10**8, grid_stride=True)
    assert threads * blocks <= 132 * 2048


def test_cupy_is_not_made_to_start_the_driver(cuda, raw_kernel):
    cuda.started = False
    with pytest.raises(InputError, match=r"not compiled yet.*\n +kernel\.compile\(\)"):
        suggest(raw_kernel(0), 1000)


def test_cupyx_kernel_as_it_gains_builds(cuda, raw_kernel):
    sys.modules["cupy"].cuda.get_device_id = lambda: cuda.thread.gpu
    kernel = instance("cupyx.jit._interface._JitRawKernel", _cache={}, _cached_codes={}, _func=abs)

    def launched(name, handle):
        array = {"dtype": name, "_ndim": 2, "_c_contiguous": False}
        types = (instance("cupyx.jit._cuda_types.CArray", **array),)
        generated = {"func_name": "vcopy", "code": "source", "options": ("-O3",), "jitify": False}
        kernel._cache[types, 0] = SimpleNamespace(ptr=handle), False
        kernel._cached_codes[types] = SimpleNamespace(
            **generated, backend="nvrtc", enable_cooperative_groups=False
        )

    with pytest.raises(InputError, match=r"first launch.*\n +abs\[blocks, threads\]"):
        suggest(kernel, 10**7)
    launched("f4", cuda.load("vcopy"))
    assert (built(kernel), suggest(kernel, 10**7)) == (load(CUBIN), suggest(CUBIN, 10**7))
    assert [each.rank for each in built(kernel).signature.parameters] == [2]
    launched("c16", cuda.load("vcopy", registers=200, threads=32))
    assert suggest(kernel, 10**7).threads == 32


def numba_build(handle, code):
    function = SimpleNamespace(handle=handle, name="vcopy")
    library = SimpleNamespace(get_cufunc=lambda: function, get_cubin=lambda: code)
    return instance("numba.cuda.dispatcher._Kernel", library=library, cooperative=False)


def test_numba_kernel_as_it_gains_builds(cuda):
    kernel_type = need_module("cuda.bindings.driver").CUkernel
    code = need_module("cuda.core").ObjectCode.from_cubin(CUBIN)
    dispatcher = instance(
        "numba.cuda.dispatcher.CUDADispatcher",
        overloads={},
        specializations={},
        targetoptions={},
        py_func=SimpleNamespace(__name__="vcopy"),
    )
    with pytest.raises(InputError, match=r"\n +vcopy\.specialize\(\*args\)"):
        suggest(dispatcher, 10**7)
    dispatcher.overloads["f4"] = numba_build(kernel_type(cuda.load("vcopy", kind="Kernel")), code)
    assert suggest(dispatcher, 10**7) == suggest(CUBIN, 10**7)
    assert built(dispatcher) == load(CUBIN)
    heavy = ctypes.c_void_p(cuda.load("vcopy", registers=200, threads=32))
    dispatcher.specializations["c16"] = SimpleNamespace(
        overloads={"c16": numba_build(heavy, CUBIN)}
    )
    assert suggest(dispatcher, 10**7).threads == 32
    assert built(dispatcher).registers == 200


def test_cuda_core_kernel_finds_the_code_that_it_was_loaded_from(cuda, monkeypatch):
    handle = cuda.load("vcopy", kind="Kernel")
    object_code = type("ObjectCode", (SimpleNamespace,), {})
    monkeypatch.setitem(sys.modules, "cuda.core._other", SimpleNamespace(ObjectCode=object_code))
    alive = [
        object_code(code_type="cubin", code=CUBIN + b"\0" * 8, handle=1),
        object_code(code_type="cubin", code=b"other kernels, which must not be loaded"),
        object_code(code_type="cubin", code=CUBIN, handle=handle + 8),
    ]
    assert built(instance("cuda.core._other.Kernel", handle=handle)).image.read() == alive[2].code


def test_cuda_core_object_code_needs_no_gpu():
    code = need_module("cuda.core").ObjectCode
    assert built(code.from_cubin(CUBIN)) == load(CUBIN)
    assert built(code.from_fatbin(str(EXAMPLES / "vcopy.fatbin")), device="a100").target == "sm_80"


def test_pycuda_function_by_its_figures(cuda):
    figures = {"num_regs": 162, "shared_size_bytes": 0, "local_size_bytes": 0}
    function = instance(
        "pycuda._driver.Function", binary_version=90, max_threads_per_block=384, **figures
    )
    assert occupancy(function, 384).blocks == 1
    assert occupancy(function, 416).blocks == 0


def triton_build(shared_bytes=50_000):
    target = SimpleNamespace(warp_size=32)
    metadata = SimpleNamespace(num_warps=4, shared=shared_bytes, target=target)
    path = "triton.compiler.compiler.CompiledKernel"
    function = SimpleNamespace(arg_names=["x", "stride", "TILE"])
    constants = {(1,): 1, (2,): 1024}
    source = SimpleNamespace(fn=function, constants=constants, signature={"x": "*fp32"})
    return instance(path, metadata=metadata, name="vcopy", kernel=CUBIN, src=source)


def test_triton_grid_is_in_doubt_until_a_programs_elements_are_given(recwarn):
    assert suggest(triton_build(), 10**6, per_block=1024, strict=True) == (128, 977)
    assert not recwarn
    with pytest.warns(LaunchcfgWarning, match=r"per_block is .* compiled with TILE=1024\.$"):
        suggest(triton_build(), 10**6)


def test_triton_block_is_fixed_and_needs_no_gpu():
    explanation = explain(triton_build(), 10**6, per_thread=8)
    assert (explanation.launch, explanation.launch.shared_bytes) == ((128, 977), 50_000)
    assert (explanation.occupancy.blocks, explanation.limiters) == (4, ("shared",))
    assert "Triton fixed the block at 128 threads" in explanation.warnings[-1]
    assert occupancy(triton_build(), 256).blocks == 0


def test_triton_function_must_have_one_build():
    interface = type(instance("triton.runtime.jit.KernelInterface"))
    cache = {}
    function = instance(
        "triton.runtime.jit.JITFunction", (interface,), __name__="k", device_caches={0: (cache,)}
    )
    with pytest.raises(InputError, match=r"not compiled yet.*\n +compiled = k\.warmup"):
        suggest(function, 1000)
    cache["a"] = triton_build(64)
    tuner = instance("triton.runtime.autotuner.Autotuner", (interface,), fn=function)
    assert (
        suggest(function, 1000, per_block=8).shared_bytes
        == suggest(tuner, 1000, per_block=8).shared_bytes
        == 64
    )
    cache["b"] = triton_build()
    with pytest.raises(InputError, match="has 2 builds"):
        suggest(function, 1000)
    with pytest.raises(InputError, match=r"has 2 builds.*\n +compiled = k\[grid\]\(\*args\)"):
        suggest(tuner, 1000)


def test_triton_before_3_3_keeps_its_builds_elsewhere():
    interface = type(instance("triton.runtime.jit.KernelInterface"))
    cache = {0: {"a": triton_build(64)}}
    function = instance("triton.runtime.jit.JITFunction", (interface,), cache=cache)
    assert suggest(function, 1000, per_block=8).shared_bytes == 64


@pytest.mark.parametrize(
    ("path", "hint"),
    [
        ("cupy._core.raw.RawModule", "get_function"),
        ("cupy._core._kernel.ElementwiseKernel", "RawKernel"),
        ("pycuda.compiler.CudaModule", "get_function"),
        ("cupy._core.core.ndarray", "not ndarray"),
        ("elsewhere.RawKernel", "not RawKernel"),
    ],
)
def test_objects_that_are_no_kernel(cuda, path, hint):
    with pytest.raises(InputError, match=hint):
        suggest(instance(path), 1000)


def test_a_handle_is_read_again_since_its_address_may_be_reused(cuda):
    handle = need_module("cuda.bindings.driver").CUfunction(cuda.load("first", cluster=4))
    assert suggest(handle, 1).blocks == 4
    cuda.load("second", handle=int(handle), threads=64)
    assert (suggest(handle, 1).blocks, suggest(handle, 10**7).threads) == (1, 64)


def test_from_handle_equals_the_binarys_figures(cuda):
    binary = load(FIXTURES / "nvidia" / "sm_90.cubin", "tile")
    kernel = Kernel.from_handle(cuda.load("tile", kind="Kernel", shared=4000), kind="CUkernel")
    for field in ("name", "target", "registers", "shared_bytes", "scratch_bytes"):
        assert getattr(kernel, field) == getattr(binary, field)


@pytest.mark.parametrize(
    ("handle", "kind", "message"),
    [
        (0x10000, None, "say what the handle is"),
        (0x10000, "module", "kind must be"),
        (0x10000, "CUkernel", "no CUkernel that is loaded"),
        (0, "CUfunction", "0 is no CUfunction"),
        (ctypes.c_void_p(), "CUfunction", "0 is no CUfunction"),
        ("0x10000", "CUfunction", "whole number"),
    ],
)
def test_bad_handles(cuda, handle, kind, message):
    cuda.load("vcopy")
    with pytest.raises(InputError, match=message):
        Kernel.from_handle(handle, kind=kind)


def test_a_handle_with_no_driver(cuda):
    cuda.started = False
    with pytest.raises(DeviceUnavailableError, match="has not started CUDA"):
        Kernel.from_handle(0x10000, kind="CUfunction")


def test_no_framework_is_imported():
    program = """
import sys, launchcfg
try:
    launchcfg.suggest(object(), 1)
except launchcfg.InputError:
    launchcfg.Tuner(launchcfg.Kernel())
    print(*{name.partition(".")[0] for name in sys.modules})
"""
    imported = set(subprocess.check_output([sys.executable, "-c", program], text=True).split())
    assert "launchcfg" in imported
    assert not imported & {"cuda", "cupy", "hip", "numba", "numpy", "pycuda", "pyopencl", "triton"}
