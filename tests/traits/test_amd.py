"""The AMD decoder against llvm-objdump, and its traits against what the kernels' source says."""

import random
import re
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from launchcfg.binaries.machine_code import machine_code
from launchcfg.binaries.reading import read_contents
from launchcfg.model.code import Image
from launchcfg.traits import amd_opcodes
from launchcfg.traits.amd_entry import TESTED_TARGETS
from launchcfg.traits.blocks import amd_operations
from launchcfg.traits.program import Op
from launchcfg.traits.reading import program_of, traits_of
from tests.support.amd_opcode_table import table_text
from tests.support.known_traits import check_known_traits
from tests.support.oracles import need_program

PATTERNS = {
    Op.GLOBAL_LOAD: r"(global|flat)_load",
    Op.GLOBAL_STORE: r"(global|flat)_store",
    Op.GLOBAL_ATOMIC: r"(global|flat)_atomic",
    Op.LOCAL_ACCESS: r"(scratch|buffer)_(load|store)",
    Op.UNIFORM_LOAD: r"s_load",
    Op.SHARED_ACCESS: r"ds_(read|load|write|store)",
    Op.BARRIER: r"s_barrier(_wait)?$",
    Op.BRANCH: r"s_c?branch",
    Op.END: r"s_endpgm",
}


def compare_with_objdump(path):
    command = [need_program("llvm-objdump-22"), "-d", path]
    listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    functions = dict(re.findall(r"^\w+ <(\S+)>:\n(.*?)(?=^\w|\Z)", listing, re.M | re.S))
    for kernel in read_contents(path).kernels:
        lines = re.findall(r"^\t(\w+).*// (\w+):(?:.*\+0x(\w+)>)?", functions[kernel.name], re.M)
        ours = [each for each in program_of(kernel).instructions if each.address % 4 == 0]
        for each, (name, address, target) in zip(ours, lines[: len(ours)], strict=True):
            assert each.address == int(address, 16) - int(lines[0][1], 16), name
            expected = next((op for op, text in PATTERNS.items() if re.match(text, name)), None)
            assert (each.op if each.op in PATTERNS else None) == expected, name
            assert each.target == (int(target or "0", 16) if expected is Op.BRANCH else None)


def build(target, path):
    flags = "-x hip -nogpuinc -nogpulib -O2 --offload-device-only --no-gpu-bundle-output"
    source = Path(__file__).with_name("known_kernels.cu")
    command = [need_program("clang-22"), *flags.split(), f"--offload-arch={target}"]
    subprocess.run([*command, source, "-o", path], check=True)
    return {each.name: each for each in read_contents(path).kernels}


@pytest.mark.parametrize("target", TESTED_TARGETS)
def test_decoding_and_traits(target, tmp_path):
    kernels = build(target, tmp_path / "known.hsaco")
    compare_with_objdump(tmp_path / "known.hsaco")
    check_known_traits({name: traits_of(each) for name, each in kernels.items()})


def test_an_untested_target_has_no_traits(tmp_path):
    assert traits_of(build("gfx1250", tmp_path / "known.hsaco")["copy"]) is None


def test_the_opcode_table_is_what_llvm_gives():
    need_program("llvm-mc-22")
    assert Path(amd_opcodes.__file__).read_text() == table_text("roles")
    assert Path(amd_operations.__file__).read_text() == table_text("operations")


@pytest.mark.parametrize("target", ["gfx803", "gfx90a", "gfx1030", "gfx1100", "gfx1201"])
def test_damaged_code_is_read_or_gives_none(target, tmp_path):
    kernel = build(target, tmp_path / "known.hsaco")["histogram"]
    content, code = kernel.image.read(), machine_code(kernel)
    chance = random.Random(0)
    refused = 0
    for _ in range(150):
        damaged = bytearray(code)
        for _ in range(8):
            damaged[chance.randrange(len(code))] = chance.randrange(256)
        image = Image("hsaco", content.replace(code, damaged))
        refused += traits_of(replace(kernel, image=image)) is None
    assert 0 < refused < 150
