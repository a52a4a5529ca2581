import re
import struct
import subprocess

import pytest

from launchcfg import InputError, kernels, load, suggest
from launchcfg.binaries.amd_targets import PROCESSORS
from launchcfg.binaries.machine_code import machine_code
from launchcfg.model.kernel import Parameter
from tests.support.architectures import NOT_IN_CLANG_22
from tests.support.fixtures import FIXTURES
from tests.support.oracles import need_program

AMD = FIXTURES / "amd"
S_ENDPGM = struct.pack("<I", 0xBF810000)

# clang 22 dropped these two.
BUILDABLE = sorted(set(PROCESSORS.values()) - NOT_IN_CLANG_22)


def assembled(folder, name, target, source, *flags):
    """An unlinked code object, from OpenCL C."""
    command = [need_program("clang-22"), "-x", "cl", "--target=amdgcn-amd-amdhsa", "-nogpulib"]
    command += ["-cl-no-stdinc", f"-mcpu={target}", "-O2", "-c", "-", "-o", folder / name, *flags]
    subprocess.run(command, input=source, text=True, check=True)
    return folder / name


@pytest.mark.parametrize(
    ("name", "target", "features", "wave_size", "wgp_mode"),
    [
        ("gfx1030-v4.hsaco", "gfx1030", (), 32, True),
        ("gfx1100-v5-cu-wave64.hsaco", "gfx1100", (), 64, False),
        ("gfx90a-v6.hsaco", "gfx90a", ("xnack-",), 64, None),
    ],
)
def test_the_figures_are_those_of_the_source(name, target, features, wave_size, wgp_mode):
    found = {kernel.name: kernel for kernel in kernels(AMD / name)}
    tile = found["tile"]
    assert (tile.target, tile.features) == (target, features)
    assert (tile.wave_size, tile.wgp_mode) == (wave_size, wgp_mode)
    assert (tile.shared_bytes, tile.max_threads, tile.allocated_registers) == (4000, 1024, None)
    assert (found["bounded"].shared_bytes, found["bounded"].max_threads) == (0, 192)
    assert (found["stack"].scratch_bytes, found["stack"].spill_bytes) == (416, 0)
    assert [(p.kind, p.offset_bytes, p.size_bytes) for p in found["mixed"].parameters] == [
        ("value", 0, 1),
        ("buffer", 8, 8),
        ("value", 16, 24),
        ("value", 40, 2),
    ]
    assert {kernel.barriers for kernel in found.values()} == {None}, "the file does not say"


def test_registers_include_agprs():
    assert load(AMD / "gfx90a-v6.hsaco", "matrix").registers == 100 + 32


def test_v3_and_what_opencl_adds():
    kernel = load(AMD / "gfx906-v3.hsaco")
    assert (kernel.target, kernel.features) == ("gfx906", ("sramecc+", "xnack-"))
    assert kernel.required_threads == (16, 4, 1)
    assert [each.kind for each in kernel.parameters] == ["buffer", "shared", "value", "buffer"]
    assert kernel.parameters[2] == Parameter(
        name="factor", kind="value", type_name="float4", offset_bytes=16, size_bytes=16
    )


def test_v2_is_refused_by_name():
    with pytest.raises(InputError, match="code object v2 is not supported"):
        load(AMD / "gfx906-v2.hsaco")


def test_machine_code_is_the_kernel_alone():
    assert machine_code(load(AMD / "gfx90a-v6.hsaco", "padded")) == S_ENDPGM
    assert machine_code(load(AMD / "gfx90a-v6.hsaco", "tile")).endswith(S_ENDPGM)


def test_without_section_headers_the_note_is_still_read():
    data = bytearray((AMD / "gfx90a-v6.hsaco").read_bytes())
    data[40:48] = bytes(8)
    kernel = load(data, "tile")
    assert kernel.shared_bytes == 4000
    assert "descriptor was stripped" in kernel.notes[0]


def test_a_processor_newer_than_the_table_is_named_by_its_metadata():
    data = bytearray((AMD / "gfx1030-v4.hsaco").read_bytes().replace(b"gfx1030", b"gfx1399"))
    data[48] = 0xEE
    assert load(data, "tile").target == "gfx1399"
    with pytest.raises(InputError, match="unknown architecture 'gfx1399'"):
        suggest(load(data, "tile"), 1000)


def test_every_processor_number_is_clangs(tmp_path):
    for target in BUILDABLE:
        kernel = load(assembled(tmp_path, "k.o", target, "__kernel void k() {}"))
        assert (kernel.target, kernel.allocated_registers) == (target, None)


@pytest.mark.parametrize(
    "build",
    [
        *("gfx803", "gfx908", "gfx90a", "gfx950", "gfx9-4-generic", "gfx1010", "gfx1250"),
        *("gfx1100 -mwavefrontsize64", "gfx1201 -mcumode", "gfx12-generic"),
    ],
)
def test_the_descriptor_agrees_with_clangs_assembly(build, tmp_path):
    target, *flags = build.split()
    source = """__attribute__((amdgpu_flat_work_group_size(64, 64), amdgpu_waves_per_eu(1, 6)))
                __kernel void padded() {}"""
    kernel = load(assembled(tmp_path, "k.o", target, source, *flags))
    assembly = assembled(tmp_path, "k.s", target, source, *flags, "-S").read_text()
    steps = 1 + int(re.search(r"; VGPRBlocks: (\d+)", assembly)[1])
    wanted = int(re.search(r"; NumVGPRsForWavesPerEU: (\d+)", assembly)[1])
    wgp_mode = re.search(r"\.amdhsa_workgroup_processor_mode (\d)", assembly)
    unit, remainder = divmod(kernel.allocated_registers, steps)
    assert remainder == 0 and wanted <= kernel.allocated_registers < wanted + unit
    scalar_steps = int(re.search(r"; SGPRBlocks: (\d+)", assembly)[1])
    is_padded = scalar_steps and not target.startswith("gfx1")
    assert kernel.allocated_scalar_registers == (8 * (scalar_steps + 1) if is_padded else None)
    assert kernel.wgp_mode == (wgp_mode and wgp_mode[1] == "1")


def test_linking_leaves_a_note_for_each_object_and_stripping_keeps_the_descriptors(tmp_path):
    padded = "__attribute__((amdgpu_waves_per_eu(1, 2))) __kernel void %s() {}"
    objects = [assembled(tmp_path, f"{name}.o", "gfx942", padded % name) for name in "ab"]
    command = [need_program("ld.lld-22"), "-shared", "-s", *objects, "-o", tmp_path / "both"]
    subprocess.run(command, check=True)
    found = kernels(tmp_path / "both")
    assert [(each.name, each.allocated_registers) for each in found] == [("a", 176), ("b", 176)]


def test_spills_recursion_and_missing_callees(tmp_path):
    source = """
        __attribute__((amdgpu_num_vgpr(16))) __kernel void spills(volatile __global float* a) {
            float kept[40];
            _Pragma("unroll") for (int i = 0; i < 40; i++) kept[i] = a[i];
            _Pragma("unroll") for (int i = 0; i < 40; i++) a[i] = kept[39 - i];
        }"""
    spills = load(assembled(tmp_path, "k.o", "gfx906", source))
    assert 4 * (40 - 16) <= spills.spill_bytes <= spills.scratch_bytes
    assert spills.notes == ()
    calls = load(assembled(tmp_path, "k.o", "gfx906", "void f(void); __kernel void k() { f(); }"))
    assert ["Not final" in calls.notes[0], "lower bound" in calls.notes[1]] == [True, True]
