"""SYCL and OpenMP programs, Windows objects, and AMD code whose symbols have no size."""

import struct
import subprocess
from dataclasses import replace

import pytest

from launchcfg import InputError, kernels, load
from launchcfg.binaries.machine_code import machine_code
from launchcfg.binaries.reading import read_contents
from launchcfg.binaries.sources import entry_names
from tests.support.containers import archive, zstd
from tests.support.fixtures import EXAMPLES, FIXTURES
from tests.support.libraries import BITSANDBYTES_DLL, BITSANDBYTES_SO
from tests.support.oracles import need_path, need_program

SYCL = "__CLANG_OFFLOAD_BUNDLE__sycl-spir64_gen"
CUBIN, HSACO, ZEBIN = (
    (EXAMPLES / f"vcopy.{each}").read_bytes() for each in ("cubin", "hsaco", "zebin")
)
SPIRV = (FIXTURES / "intel/vcopy.spv").read_bytes()
FAT_ARCHIVE = (FIXTURES / "intel/fat.ar").read_bytes()


@pytest.fixture
def run(tmp_path):
    def run(program, *words):
        subprocess.run([need_program(program), *words], cwd=tmp_path, check=True)

    return run


@pytest.fixture
def host_file(tmp_path, run):
    """An object file with one section of these images, aligned as linkers leave them."""

    def host_file(section, images, target="x86_64-linux-gnu"):
        lines = [f'.section {section},"{"a" if "linux" in target else "dr"}"']
        for number, image in enumerate(images):
            (tmp_path / f"{number}.bin").write_bytes(image)
            lines += [".balign 16", f'.incbin "{number}.bin"']
        (tmp_path / "host.s").write_text("\n".join(lines).replace(SYCL, f'"{SYCL}"') + "\n")
        run("clang-22", f"--target={target}", "-c", "host.s", "-o", "host.o")
        return tmp_path / "host.o"

    return host_file


@pytest.mark.parametrize("pack", [bytes, zstd.compress])
def test_sycl_images_read_as_they_do_alone(host_file, pack):
    images = [SPIRV, FAT_ARCHIVE, ZEBIN, SPIRV, (EXAMPLES / "vcopy.fatbin").read_bytes(), HSACO]
    contents = read_contents(host_file(SYCL, map(pack, images)), spare_ptx=False)
    assert contents.kernels == [each for image in images for each in read_contents(image).kernels]
    assert [source.content for source in contents.sources] == [SPIRV]
    assert not contents.problems


@pytest.mark.parametrize("library", [BITSANDBYTES_SO, BITSANDBYTES_DLL], ids=["so", "dll"])
def test_a_real_sycl_library_has_a_build_of_every_kernel_that_its_spirv_names(library):
    contents = read_contents(need_path(library))
    names = {name for source in contents.sources for name in entry_names(source)}
    assert len(names) == 14 and not contents.problems
    for device, build in {"Arc A380": "12.55.8", "Meteor Lake 8-core": "12.71.4"}.items():
        found = kernels(library, device=device)
        assert sorted(kernel.name for kernel in found) == sorted(names)
        assert {kernel.features for kernel in found} == {(build,)}


def test_openmp_images_read_as_they_do_alone(tmp_path, run, host_file):
    words = []
    for name, image, triple in (("a", HSACO, "amdgcn-amd-amdhsa"), ("b", CUBIN, "nvptx64")):
        (tmp_path / f"{name}.o").write_bytes(image)
        words.append(f"--image=file={name}.o,triple={triple},kind=openmp")
    run("llvm-offload-binary-22", *words, "-o", "packed")
    program = host_file(".llvm.offloading", [(tmp_path / "packed").read_bytes()])
    assert kernels(program) == kernels(HSACO) + kernels(CUBIN)


def test_an_offload_binary_of_version_2_holds_several_images():
    start = 32 + 2 * 40
    table = struct.pack("<24xQQ24xQQ", start, len(HSACO), start + len(HSACO), len(CUBIN))
    header = b"\x10\xff\x10\xad" + struct.pack("<IQQQ", 2, start + len(HSACO + CUBIN), 32, 2)
    assert kernels(header + table + HSACO + CUBIN) == kernels(HSACO) + kernels(CUBIN)


def test_an_openmp_image_may_be_ptx(tmp_path, run):
    ptx = FIXTURES / "nvidia/vcopy.ptx"
    run("llvm-offload-binary-22", f"--image=file={ptx},triple=nvptx64,kind=openmp", "-o", "packed")
    assert load(tmp_path / "packed").sources[0].content == ptx.read_bytes()


def test_sycl_code_for_a_cpu_is_not_taken_for_damaged_gpu_code(host_file):
    with pytest.raises(InputError, match="no GPU code"):
        kernels(host_file('"__CLANG_OFFLOAD_BUNDLE__sycl-spir64_x86_64"', [b"anything"]))


def test_openmp_wraps_intels_images_in_elf(host_file):
    wrapper = host_file("__openmp_offload_spirv_0", [SPIRV])
    assert load(wrapper).sources[0].content == SPIRV


def test_only_bitcode_is_called_unlinked(host_file):
    with pytest.raises(InputError, match="until it is linked"):
        kernels(host_file(SYCL, [b"BC\xc0\xde1234"]))
    with pytest.raises(InputError, match="in a form that is not read"):
        kernels(host_file(SYCL, [b"something new"]))


@pytest.mark.parametrize(("section", "file"), [(".nv_fatb", "fatbin"), (".hip_fatbin", "hipfb")])
def test_a_windows_object(host_file, run, section, file):
    container = (EXAMPLES / f"vcopy.{file}").read_bytes()
    coff = host_file(section, [container], "x86_64-pc-windows-msvc")
    assert kernels(coff) == kernels(archive([("k.obj", coff.read_bytes())])) == kernels(container)
    run("objcopy", "-I", "pe-x86-64", "-O", "pe-bigobj-x86-64", coff, "big.obj")
    assert kernels(coff.with_name("big.obj")) == kernels(container)


@pytest.mark.parametrize("dropped", [(".size",), (".size", ".type")])
def test_amd_assembly_with_no_sizes_keeps_its_code(tmp_path, run, dropped):
    target = ("--target=amdgcn-amd-amdhsa", "-mcpu=gfx942", "-nogpulib")
    (tmp_path / "k.cl").write_text("kernel void a(global int* p) { *p = 1; } kernel void b() {}")
    run("clang-22", *target, "-O2", "-S", "k.cl", "-o", "whole.s")
    lines = (tmp_path / "whole.s").read_text().splitlines()
    codes = []
    for words in ((), dropped):
        kept = [line for line in lines if not any(f"\t{word}\t" in line for word in words)]
        (tmp_path / "k.s").write_text("\n".join(kept) + "\n")
        run("clang-22", *target, "-c", "k.s", "-o", "k.o")
        run("ld.lld-22", "-shared", "k.o", "-o", "k.co")
        codes.append([machine_code(kernel) for kernel in kernels(tmp_path / "k.co")])
    (sized_a, sized_b), (unsized_a, unsized_b) = codes
    # Padding may follow each, and the next kernel starts at 256 bytes.
    assert unsized_a.startswith(sized_a) and len(unsized_a) <= 256
    assert unsized_b.startswith(sized_b)


def test_intel_builds_for_several_chips_are_one_kernel(tmp_path, run):
    source = EXAMPLES / "vcopy.cl"
    options = ("compile", "-q", "-file", source, "--format", "zebin", "-output_no_suffix")
    run("ocloc", *options, "-device", "tgllp,dg1,acm-g10,acm-g11", "-output", "fat")
    fat = next(tmp_path.glob("fat*"))
    for device, build in {
        "Iris Xe MAX": "12.10.0",
        "Arc A770": "12.55.8",
        "Arc A380": "12.56.5",
        "Arc Pro A60": "12.55.8",
    }.items():
        assert [kernel.features for kernel in kernels(fat, device=device)] == [(build,)]
        assert load(fat).for_device(device).features == (build,)
    assert load(fat, device="xe-lp").target == "xe-lp"
    with pytest.raises(InputError, match=r"xe-lp:12\.0\.0.* UHD 770 runs xe-lp:12\.2\.0"):
        load(fat, device="UHD 770")


def test_an_intel_build_runs_on_another_chip_only_with_its_spirv(tmp_path, run):
    options = ("compile", "-q", "-file", EXAMPLES / "vcopy.cl", "-device", "tgllp", "--format")
    run("ocloc", *options, "zebin", "-output_no_suffix", "-output", "whole.bin")
    run("ocloc", *options, "zebin", "-output_no_suffix", "-output", "bare.bin", "-exclude_ir")
    whole, bare = (load(tmp_path / name) for name in ("whole.bin", "bare.bin"))
    assert replace(bare, image=None, features=()) == replace(whole, image=None)
    assert load(tmp_path / "whole.bin", device="Iris Xe MAX") == whole
    with pytest.raises(InputError, match=r"built for xe-lp:12\.0\.0"):
        load(tmp_path / "bare.bin", device="Iris Xe MAX")
