"""Every kernel build in four vendors' libraries, against the vendors' own readers."""

import os
import re
import subprocess
import warnings
from collections import Counter
from dataclasses import replace
from functools import cache

import pytest
import yaml

from launchcfg import LaunchcfgWarning, get_device, kernels, suggest
from launchcfg.binaries.names import demangle
from tests.support.launch_checker import faults
from tests.support.libraries import JAX_ROCM, NVJPEG, NVJPEG_CU12, ROCRAND
from tests.support.oracles import need_path, need_program

BUILDS = {NVJPEG: 2490, NVJPEG_CU12: 3720, JAX_ROCM: 567, ROCRAND: 560}

# Machine code only ranks the legal launches, and decoding all of it takes a minute or more.
DECODED_ONE_IN = int(os.environ.get("LAUNCHCFG_TEST_DECODE_ONE_IN", 32))


def libraries(*paths):
    return pytest.mark.parametrize("path", paths, ids=lambda path: path.name)


@cache
def builds_of(path):
    with warnings.catch_warnings():
        warnings.simplefilter("error", LaunchcfgWarning)
        found = kernels(need_path(path))
    assert len(found) == BUILDS[path]
    return found


def output_of(program, *arguments, **options):
    return subprocess.check_output([need_program(program), *arguments], text=True, **options)


@libraries(NVJPEG, NVJPEG_CU12)
def test_agrees_with_cuobjdump(path):
    expected = Counter()
    for module in output_of("cuobjdump", "-res-usage", need_path(path)).split("Fatbin ")[1:]:
        sm = int(re.search(r"arch = sm_(\d+)", module)[1])
        rows = re.findall(r"Function (\S+):\s+REG:(\d+) STACK:(\d+) SHARED:(\d+)", module)
        for name, registers, stack, shared in rows:
            # From sm_90 it counts the driver's 1 KiB, which the kernel did not declare.
            declared = max(int(shared) - 1024, 0) if sm >= 90 else int(shared)
            expected[f"sm_{sm}", name, int(registers), int(stack), declared] += 1
    assert expected == Counter(
        (each.target, each.name, each.registers, each.scratch_bytes, each.shared_bytes)
        for each in builds_of(path)
    )


def unbundled(library, folder):
    """The code objects, as LLVM's own tools extract them."""
    folder.mkdir()
    (folder / "library").symlink_to(library)
    output_of("llvm-objcopy-22", "-Obinary", "-j.hip_fatbin", "library", "section", cwd=folder)
    section = (folder / "section").read_bytes()
    # objdump garbles a second compressed bundle, and the bundler refuses the IDs of old plain ones.
    if not section.startswith(b"CCOB"):
        output_of("llvm-objdump-22", "--offloading", "library", cwd=folder)
    for start in range(0, len(section), 4096):
        if section.startswith(b"CCOB\3", start):
            size = int.from_bytes(section[start + 8 : start + 16], "little")
            (folder / "bundle").write_bytes(section[start : start + size])
            bundler = "clang-offload-bundler-22", "--type=o", "--input=bundle"
            targets = output_of(*bundler, "--list", cwd=folder).split()
            outputs = [f"--output={start}.{target}" for target in targets]
            output_of(
                *bundler, "--unbundle", f"--targets={','.join(targets)}", *outputs, cwd=folder
            )
    return folder.glob("*amdgcn*")


def noted_kernels(code_object):
    notes = output_of("llvm-readelf-22", "--notes", code_object)
    for document in re.findall(r"^ *---$(.*?)^\.\.\.$", notes, re.DOTALL | re.MULTILINE):
        metadata = yaml.load(document, yaml.CSafeLoader)
        for entry in metadata["amdhsa.kernels"]:
            yield (
                metadata["amdhsa.target"].rpartition("--")[2],
                entry[".name"],
                entry[".vgpr_count"],
                entry[".sgpr_count"],
                entry[".group_segment_fixed_size"],
                entry[".private_segment_fixed_size"],
                entry[".wavefront_size"],
                entry[".max_flat_workgroup_size"],
                tuple(
                    (argument[".offset"], argument[".size"])
                    for argument in entry[".args"]
                    if not argument[".value_kind"].startswith("hidden")
                ),
            )


@libraries(JAX_ROCM, ROCRAND)
def test_agrees_with_llvm_readelf(path, tmp_path):
    expected = Counter(
        row
        for library in (need_path(path).glob("*.so") if path.is_dir() else [need_path(path)])
        for code_object in unbundled(library, tmp_path / library.name)
        for row in noted_kernels(code_object)
    )
    assert expected == Counter(
        (
            ":".join((each.target, *each.features)),
            each.name,
            each.registers,
            each.scalar_registers,
            each.shared_bytes,
            each.scratch_bytes,
            each.wave_size,
            each.max_threads,
            tuple((parameter.offset_bytes, parameter.size_bytes) for parameter in each.parameters),
        )
        for each in builds_of(path)
    )


@libraries(*BUILDS)
def test_every_name_demangles_as_llvm_cxxfilt_has_it(path):
    names = sorted({each.name for each in builds_of(path)})
    expected = output_of("llvm-cxxfilt-22", input="\n".join(names)).splitlines()
    assert [demangle(name) for name in names] == expected


@libraries(*BUILDS)
@pytest.mark.filterwarnings("ignore::launchcfg.LaunchcfgWarning")
def test_every_build_gets_a_legal_launch(path):
    n = 1_000_003
    for index, build in enumerate(builds_of(path)):
        kernel = build if index % DECODED_ONE_IN == 0 else replace(build, image=None)
        assert not faults(suggest(kernel, n), kernel, get_device(kernel.target), n), kernel
