"""For one compile, the kernels in the log equal those in the binary."""

import subprocess
from pathlib import Path

import pytest

from launchcfg import InputError, kernels
from tests.support.build_logs import LOGS, PTXAS_FIELDS, REMARK_FIELDS, figures, without_code
from tests.support.fixtures import FIXTURES
from tests.support.oracles import need_program

SOURCES = FIXTURES / "sources"
HIP = ("-x", "hip", "-nogpuinc", "-nogpulib", "-O2", f"-I{SOURCES}", "--cuda-device-only")
REMARKS = ("-Rpass-analysis=kernel-resource-usage", "-fcolor-diagnostics")
BOTH_TARGETS = ("-gencode=arch=compute_80,code=sm_80", "-gencode=arch=compute_90,code=sm_90")


@pytest.fixture
def run(tmp_path):
    """Run a tool in a folder that has every kernel in all.cu, and give what it logged."""
    parts = (SOURCES / "resources.cu", LOGS / "calls.cu")
    (tmp_path / "all.cu").write_text("".join(part.read_text() for part in parts))

    def run_tool(program, *words):
        command = [need_program(program), *words]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, check=True).stderr

    return run_tool


@pytest.mark.parametrize("flags", [("-arch=sm_75", "-G"), ("-arch=sm_90a",), ("-arch=sm_120",)])
def test_ptxas(run, tmp_path, flags):
    log = run("nvcc", "-cubin", "-Xptxas=-v", *flags, "all.cu")
    assert figures(log, PTXAS_FIELDS) == figures(tmp_path / "all.cubin", PTXAS_FIELDS)
    assert not [note for each in kernels(log) for note in each.notes if "Not final" in note]


def test_nvlink(run, tmp_path):
    compiled = run("nvcc", "-dc", "-Xptxas=-v", *BOTH_TARGETS, LOGS / "calls.cu")
    linked = run("nvcc", "-dlink", "--resource-usage", *BOTH_TARGETS, "calls.o", "-o", "both.o")
    expected = figures(tmp_path / "both.o", PTXAS_FIELDS)
    assert figures(linked, PTXAS_FIELDS) == figures(compiled + linked, PTXAS_FIELDS) == expected

    # With one target nvlink does not name it, and ptxas's lines supply it.
    linked = run("nvcc", "-dlink", "-Xnvlink=-v", "-arch=sm_90", "calls.o", "-o", "one.o")
    assert {each.target for each in kernels(linked)} == {None}
    for_sm_90 = compiled[compiled.rindex(b"bytes gmem") :] + linked
    assert figures(for_sm_90, PTXAS_FIELDS) == figures(tmp_path / "one.o", PTXAS_FIELDS)

    def unfinished(log):
        return {each.name for each in kernels(log) if "Not final" in " ".join(each.notes)}

    assert "spills" in unfinished(compiled)
    assert len(unfinished(b"nvcc -rdc=true -c calls.cu\n" + compiled)) == 4


@pytest.mark.parametrize(
    ("clang", "flags"),
    [
        ("clang-22", ("--offload-arch=gfx90a:sramecc+:xnack-",)),
        ("clang-22", ("--offload-arch=gfx942", "-O0")),
        ("clang-22", ("--offload-arch=gfx1100", "-mcumode", "-mwavefrontsize64")),
        ("clang-22", ("--offload-arch=gfx12-generic",)),
        ("clang-22", ("--offload-arch=gfx906", "-mcode-object-version=4")),
        ("clang-15", ("--offload-arch=gfx90a",)),
        ("clang-15", ("--offload-arch=gfx1030",)),
        ("clang-15", ("--offload-arch=gfx908:xnack+", "-mcode-object-version=3")),
    ],
)
def test_clang(run, tmp_path, clang, flags):
    # clang-15 borrows the linker of clang-22.
    linking = (f"-B{Path(need_program('ld.lld-22')).resolve().parent}", "--no-gpu-bundle-output")
    log = run(clang, *HIP, *flags, *REMARKS, *linking, "all.cu", "-c", "-o", "k.o")
    run(clang, *HIP, *flags, "-S", "all.cu", "-o", "k.s")
    target = kernels(tmp_path / "k.o")[0].target
    remarked = figures(log, REMARK_FIELDS, wants_target=target.__eq__)
    assert remarked == figures(tmp_path / "k.o", REMARK_FIELDS)
    assert without_code(tmp_path / "k.s") == without_code(tmp_path / "k.o")
    assert without_code(log + (tmp_path / "k.s").read_bytes()) == without_code(tmp_path / "k.o")


def test_assembly_for_several_targets(run, tmp_path):
    flags = (*HIP, "--offload-arch=gfx90a,gfx1100", SOURCES / "resources.cu")
    run("clang-22", *flags, "-S", "--gpu-bundle-output", "-o", "k.s")
    run("clang-22", *flags, "-o", "k.hipfb")
    assert without_code(tmp_path / "k.s") == without_code(tmp_path / "k.hipfb")


def test_figures_that_clang_leaves_as_expressions(run, tmp_path):
    (tmp_path / "k.cl").write_text(
        "int other(int); kernel void k(global int* p) { *p = other(1); }"
    )
    flags = ("--target=amdgcn-amd-amdhsa", "-mcpu=gfx90a", "-nogpulib", "k.cl")
    (remarked,) = kernels(run("clang-22", *flags, *REMARKS, "-S"))
    assert remarked.registers is None and "Not final" in remarked.notes[-1]
    run("clang-22", *flags, "-c")
    names = (*REMARK_FIELDS, "allocated_registers")
    assert figures(tmp_path / "k.s", names) == figures(tmp_path / "k.o", names)


def test_assembly_for_code_object_v2_is_refused_by_name(run, tmp_path):
    flags = ("--target=amdgcn-amd-amdhsa", "-mcpu=gfx906", "-nogpulib", "-mcode-object-version=2")
    run("clang-15", *flags, "-S", SOURCES / "amd.cl")
    with pytest.raises(InputError, match="code object v2"):
        kernels(tmp_path / "amd.s")
