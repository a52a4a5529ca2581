"""The NVIDIA decoder against nvdisasm, and its traits against what the kernels' source says."""

import random
import re
import subprocess
from functools import cache
from pathlib import Path

import pytest

from launchcfg.binaries.machine_code import machine_code
from launchcfg.binaries.reading import read_contents
from launchcfg.model.kernel import Kernel
from launchcfg.traits import nvidia
from launchcfg.traits.analysis import analyse
from launchcfg.traits.program import Op, UnreadableCodeError
from launchcfg.traits.reading import program_of, traits_of
from tests.support.known_traits import check_known_traits
from tests.support.oracles import need_module, need_program

MNEMONICS = {
    Op.GLOBAL_LOAD: "LDG LD LDGSTS TEX TLD TLD4 SULD",
    Op.GLOBAL_STORE: "STG ST SUST",
    Op.GLOBAL_ATOMIC: "ATOM ATOMG RED REDG",
    Op.SHARED_ACCESS: "LDS STS LDSM",
    Op.SHARED_ATOMIC: "ATOMS",
    Op.LOCAL_ACCESS: "LDL STL",
    Op.TRANSCENDENTAL: "MUFU",
    Op.DOUBLE: "DADD DMUL DFMA",
    Op.MATRIX: "HMMA IMMA DMMA",
    Op.SHUFFLE: "SHFL REDUX",
    Op.BARRIER: "BAR",
    Op.END: "EXIT RET",
}
OPS = {name: op for op, names in MNEMONICS.items() for name in names.split()}
every_architecture = pytest.mark.parametrize("sm", sorted(nvidia.TESTED_ARCHITECTURES))


@cache
def cubin(sm):
    nvrtc = need_module("cuda.bindings.nvrtc")
    source = Path(__file__).with_name("known_kernels.cu").read_bytes()
    _, program = nvrtc.nvrtcCreateProgram(source, b"known_kernels.cu", 0, [], [])
    assert nvrtc.nvrtcCompileProgram(program, 1, [b"-arch=sm_%d" % sm]) == (0,)
    content = b" " * nvrtc.nvrtcGetCUBINSize(program)[1]
    nvrtc.nvrtcGetCUBIN(program, content)
    return content


def known(sm):
    return {kernel.name: kernel for kernel in read_contents(cubin(sm)).kernels}


def compare_with_nvdisasm(path):
    command = [need_program("nvdisasm"), "-c", "-ndf", path]
    listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    sections = dict(re.findall(r"^\.text\.(\S+):$(.*?)(?=^//-|\Z)", listing, re.M | re.S))
    for kernel in read_contents(path).kernels:
        text = sections[kernel.name]
        labels = dict(re.findall(r"^(\.L\w+):(?=[^/]*/\*(\w+)\*/)", text, re.M))
        lines = re.findall(r"/\*[0-9a-f]{4,}\*/\s+(?:@\S+ )?(\w+)(.*);", text)
        for ours, (name, rest) in zip(program_of(kernel).instructions, lines, strict=True):
            assert (ours.op if ours.op in MNEMONICS else None) == OPS.get(name), (name, rest)
            if name == "BRA":
                assert ours.target == int(labels[re.search(r"\.L\w+", rest)[0]], 16)
        traits = traits_of(kernel)
        for axes, register in ((traits.thread_axes, "TID"), (traits.block_axes, "CTAID")):
            assert set(axes.upper()) == set(re.findall(rf"SR_{register}\.([XYZ])", text))


@every_architecture
def test_decoding_equals_nvdisasm(sm, tmp_path):
    (tmp_path / "known.cubin").write_bytes(cubin(sm))
    compare_with_nvdisasm(tmp_path / "known.cubin")


@every_architecture
def test_traits_match_the_source(sm):
    traits = {name: traits_of(kernel) for name, kernel in known(sm).items()}

    check_known_traits(traits)
    assert not traits["slow_paths"].loops
    assert not traits["retried_atomic"].loops


def test_a_kernel_with_no_code_has_no_traits():
    assert traits_of(Kernel(target="sm_90", registers=32)) is None


def test_damaged_code_is_read_or_refused():
    code = machine_code(known(90)["histogram"])
    chance = random.Random(0)
    with pytest.raises(UnreadableCodeError):
        nvidia.decode(chance.randbytes(4096), 90)
    refused = 0
    for _ in range(300):
        damaged = bytearray(code)
        for _ in range(30):
            damaged[chance.randrange(len(code))] = chance.randrange(256)
        try:
            analyse(nvidia.decode(bytes(damaged), 90))
        except UnreadableCodeError:
            refused += 1
    assert 0 < refused < 300
