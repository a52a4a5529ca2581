import gzip
import os
import pickle
import random
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from launchcfg import InputError, Kernel, LaunchcfgWarning, PortableKernel, kernels, load, suggest
from launchcfg.binaries.region import MAPPED_FROM_BYTES
from tests.support.containers import archive, fatbin, fatbin_entry, renamed
from tests.support.fixtures import EXAMPLES, FIXTURES
from tests.support.oracles import need_module

AMD, NVIDIA = FIXTURES / "amd", FIXTURES / "nvidia"
MANY = NVIDIA / "sm_90.cubin"
CUBIN = (EXAMPLES / "vcopy.cubin").read_bytes()

pytestmark = pytest.mark.filterwarnings("error")


def build_of(kernel):
    return ":".join((kernel.target, *kernel.features))


@pytest.mark.parametrize("extension", ["hsaco", "cubin", "zebin"])
def test_each_example_serves_a_plain_suggest(extension):
    kernel = load(EXAMPLES / f"vcopy.{extension}")
    threads, blocks = suggest(kernel, 1_000_000)
    assert isinstance(kernel, Kernel)
    assert (blocks - 1) * threads < 1_000_000 <= blocks * threads


@pytest.mark.parametrize(
    "given", [str, Path, Path.read_bytes, lambda p: memoryview(p.read_bytes())]
)
def test_paths_and_bytes_read_alike(given):
    assert load(given(EXAMPLES / "vcopy.cubin")) == load(CUBIN)


@pytest.mark.parametrize(
    ("name", "mangled"),
    [
        ("tile", "tile"),
        ("_Z4fillPi", "_Z4fillPi"),
        ("fill(int*)", "_Z4fillPi"),
        ("scale<double>", "_ZN4blas5scaleIdEEvPT_S1_"),
        ("void blas::scale<float>(float*, float)", "_ZN4blas5scaleIfEEvPT_S1_"),
    ],
)
def test_a_kernel_by_name(name, mangled):
    assert load(MANY, name).name == mangled


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("fill", r"fits 2 kernels .*: fill\(int\*\), fill\(float\*\)"),
        ("scale", r"fits 2 kernels .*: blas::scale<double>, blas::scale<float>"),
        (None, r"has 10 kernels, so name one: .* and 2 more"),
        ("tyle", r"no kernel named 'tyle'. Did you mean tile\?"),
        ("BOUND", r"Did you mean bounded\?"),
        ("scale<int>", r"Did you mean void blas::scale<double>"),
        ("_Z4fillPd", r"Did you mean _Z4fillP[if]"),
        ("xyzzy", r"no kernel named 'xyzzy'. It has .*clustered"),
        ("tile#2", r"tile has no #2"),
        (7, "must be text"),
    ],
)
def test_a_name_that_does_not_pick_one_says_what_there_is(name, message):
    with pytest.raises(InputError, match=message):
        load(MANY, name)


@pytest.mark.parametrize(
    ("path", "device", "build"),
    [
        ("amd/plain.hipfb", "RX 7900 XTX", "gfx1100"),
        ("amd/plain.hipfb", "RX 7600", "gfx11-generic"),
        ("amd/plain.hipfb", "MI250X", "gfx90a:xnack-"),
        ("amd/plain.hipfb", "gfx90a:xnack+", "gfx90a:xnack+"),
        ("nvidia/zstd.fatbin", "A100", "sm_80"),
        ("nvidia/zstd.fatbin", "RTX 4090", "sm_86"),
        ("nvidia/zstd.fatbin", "H100", "sm_90"),
        ("intel/fat.ar", "UHD 630", "gen9"),
    ],
)
def test_a_device_gets_the_build_that_its_runtime_would_load(path, device, build):
    portable = load(FIXTURES / path)
    assert isinstance(portable, PortableKernel)
    assert build_of(portable.for_device(device)) == build
    assert load(FIXTURES / path, device=device) == portable.for_device(device)
    assert kernels(FIXTURES / path, device=device) == [portable.for_device(device)]


@pytest.mark.parametrize("read", [kernels, load])
@pytest.mark.parametrize(
    ("path", "device", "message"),
    [
        ("amd/plain.hipfb", "H100", r"built for .*gfx90a.* but H100 SXM runs sm_90"),
        ("amd/plain.hipfb", "MI300X", r"built for .*gfx90a.* but MI300X runs gfx942"),
        ("amd/gfx906-v3.hsaco", "gfx906:xnack+", r"built for gfx906:sramecc\+:xnack-"),
        ("nvidia/zstd.fatbin", "T4", r"built for sm_80, sm_86, sm_90, sm_90 \(ptx\)"),
        ("nvidia/vcopy.ptx", "MI300X", r"PTX, which compiles for NVIDIA GPUs"),
        ("intel/xe-hpg.gen", "Arc B580", r"built for xe-hpg"),
    ],
)
def test_another_vendor_or_architecture_is_refused(read, path, device, message):
    with pytest.raises(InputError, match=message):
        read(FIXTURES / path, device=device)


def test_a_kernel_that_exists_only_for_another_target_is_not_called_unknown():
    both = archive(
        [(name, (NVIDIA / name).read_bytes()) for name in ("sm_90.cubin", "sm_100f.cubin")]
    )
    with pytest.raises(InputError, match="fixed_block is built for sm_100f, but H100"):
        load(both, "fixed_block", device="H100")


def test_ptx_serves_a_device_that_no_cubin_does():
    need_module("cuda.bindings")
    path = NVIDIA / "zstd.fatbin"
    assert load(path).for_device("RTX 5090").target == "sm_120"
    assert load(path, device="B200").target == "sm_100"
    assert [each.target for each in kernels(path, device="B200")] == ["sm_100"]
    assert load(NVIDIA / "ptx-only.fatbin", device="H100").target == "sm_90"
    assert load(NVIDIA / "program", "step#2", device="B200").shared_bytes == 256


def test_one_cubin_with_ptx_is_a_kernel_that_still_serves_newer_devices():
    need_module("cuda.bindings")
    ptx = (NVIDIA / "vcopy.ptx").read_bytes()
    as_plain_nvcc_builds = fatbin([fatbin_entry(CUBIN, 90), fatbin_entry(ptx, 80, kind=1)])
    kernel = pickle.loads(pickle.dumps(load(as_plain_nvcc_builds)))
    assert kernel == load(CUBIN)
    assert suggest(kernel, 1000, device="B200").device.target == "sm_100"
    with pytest.raises(InputError, match="built for sm_90"):
        suggest(load(CUBIN), 1000, device="B200")


def test_listing_without_a_device_names_what_it_could_not_list():
    only_ptx = (NVIDIA / "ptx-only.fatbin").read_bytes()
    with pytest.raises(InputError, match=r"is PTX.*name a device"):
        kernels(only_ptx)
    with pytest.warns(LaunchcfgWarning, match=r"module 2, sm_80 is PTX"):
        assert len(kernels(fatbin([fatbin_entry(CUBIN, 90)]) + only_ptx)) == 1


@pytest.mark.parametrize(("path", "device"), [("amd/program", "MI210"), ("nvidia/program", "H100")])
def test_repeated_names(path, device):
    path = FIXTURES / path
    listed = [each for each in kernels(path, device=device) if "step" in each.name]
    assert [each.shared_bytes for each in listed] == [0, 256]
    with pytest.raises(InputError, match=r"2 different kernels are named step.*'step#2'"):
        load(path, "step")
    for number, kernel in enumerate(listed, 1):
        assert load(path, f"step#{number}", device=device) == kernel
        assert load(path, f"step#{number}").for_device(device) == kernel
    assert len(load(path, "clear").builds) == 2, "a template's copies are one function"


def test_equal_figures_do_not_make_different_code_the_same_function():
    twin = renamed(MANY.read_bytes(), b"_Z4fillPf", b"_Z4fillPx")
    twin = renamed(twin, b"_Z4fillPi", b"_Z4fillPf")
    both = archive([("a.cubin", MANY.read_bytes()), ("b.cubin", twin)])
    assert load(both, "tile").shared_bytes == 4000
    with pytest.raises(InputError, match="2 different kernels are named fill"):
        load(both, "fill(float*)")


@pytest.fixture(params=["small", "mapped"])
def library(request, tmp_path):
    path = Path(shutil.copy(AMD / "program", tmp_path))
    if request.param == "mapped":
        os.truncate(path, MAPPED_FROM_BYTES)
    return path


@pytest.mark.parametrize("device", [None, "MI210"])
@pytest.mark.parametrize("name", ["vcopy", "step#2"])
def test_a_loaded_kernel_outlives_its_file_and_pickles(library, name, device):
    kernel = load(library, name, device=device)
    library.write_bytes(b"rebuilt")
    assert pickle.loads(pickle.dumps(kernel)) == load(AMD / "program", name, device=device)


def test_listed_kernels_fetch_their_code_later_and_leave_nothing_mapped(library):
    listed = kernels(library)
    if sys.platform == "linux":
        assert str(library) not in Path("/proc/self/maps").read_text()
    assert listed == kernels(AMD / "program")


def test_a_large_file_that_changed_since_listing_is_an_error_and_not_a_crash(tmp_path):
    path = shutil.copy(AMD / "program", tmp_path)
    os.truncate(path, MAPPED_FROM_BYTES)
    listed = kernels(path)
    os.truncate(path, 10)
    with pytest.raises(InputError, match="has changed since"):
        listed[0].image.read()
    assert suggest(listed[0], 1000).blocks > 0


def test_changing_the_callers_buffer_changes_nothing():
    buffer = bytearray(CUBIN)
    (kernel,) = kernels(buffer)
    buffer.clear()
    assert kernel.image.read() == CUBIN


@pytest.mark.parametrize("read", [kernels, load])
@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (b"", "empty"),
        (b" \r\n", "empty"),
        (CUBIN[:2000], "truncated"),
        (CUBIN[:64] + bytes(len(CUBIN) - 64), "corrupt"),
        (random.Random(0).randbytes(5000), "not a GPU binary"),
        (b"Dear diary,\n", "not a GPU binary.*Dear diary"),
        (gzip.compress(CUBIN, mtime=0), "gzip file: unpack it"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b"\x7fELF\1\1" + bytes(100), "not 64-bit"),
        (sys.executable, "no GPU code|not a GPU binary|macOS"),
        ("no/such/file.cubin", "no/such/file.cubin: .*No such file"),
        ("a\0b", "cannot be read"),
        ("", "path is empty"),
        ("__global__ void k() {}", "pass it as bytes"),
        ("/dev/zero", "a device, not a file"),
        (FIXTURES / "sources" / "hip", "no compiled GPU kernel"),
        (None, "a path or bytes, not NoneType"),
    ],
    ids=lambda value: repr(value)[:24] if isinstance(value, bytes | None) else Path(value).name,
)
def test_bad_input_gets_one_error_that_names_the_cause(read, source, cause):
    with pytest.raises(InputError, match=cause):
        read(source)


def test_names_from_a_file_stay_text_in_errors_and_warnings():
    with pytest.raises(InputError) as caught:
        load(renamed(CUBIN, b"vcopy", b"\x1b[2J\r"), "other")
    assert r"\x1b[2J\r" in str(caught.value) and str(caught.value).isprintable()
    with pytest.warns(LaunchcfgWarning, match=r"\\x1b\[2J: truncated"):
        kernels(archive([("\x1b[2J", CUBIN[:99]), ("good", CUBIN)]))


@pytest.mark.parametrize("extension", ["hsaco", "cubin"])
def test_a_small_binary_needs_no_heavy_import(extension):
    script = "import sys, launchcfg; launchcfg.load(sys.argv[1]); print(*sys.modules)"
    command = [sys.executable, "-c", script, EXAMPLES / f"vcopy.{extension}"]
    imported = set(subprocess.check_output(command, text=True).split())
    assert not imported & {
        "yaml",
        "json",
        "lz4",
        "mmap",
        "pycxxfilt",
        "subprocess",
        "numpy",
        "rich",
    }
