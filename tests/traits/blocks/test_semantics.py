"""The meaning given to each instruction, against the source and the vendors' disassemblers."""

import random
import re
import subprocess
from collections import Counter
from dataclasses import replace

import pytest

from launchcfg import Kernel
from launchcfg.binaries.machine_code import machine_code
from launchcfg.binaries.reading import read_contents
from launchcfg.model.code import Image
from launchcfg.traits.blocks import sources
from launchcfg.traits.blocks.evaluation import Evaluator, spread
from launchcfg.traits.blocks.finding import new_machine, walk
from launchcfg.traits.blocks.wording import NOT_READ, findings
from launchcfg.traits.reading import constraints_of, program_of, traits_of
from tests.support.block_kernels import DEVICES, built, compiled, module, suggested
from tests.support.oracles import need_program

TARGETS = [*DEVICES, "sm_75", "sm_100", "gfx803", "gfx942", "gfx1030", "gfx1201"]
SHAPE = (24, 10, 1)
NAMES = {"x": "int(threadIdx.x)", "y": "int(threadIdx.y)", "w": "int(blockDim.x)"}


def walked(kernel):
    program, traits = program_of(kernel), traits_of(kernel)
    machine = new_machine(kernel, program, traits)
    walk(machine, kernel, program, traits)
    return machine


def formula(chance, depth):
    """Text that means the same in C and in Python, and is never negative."""
    if not depth:
        return chance.choice(["x", "x", "y", "w"])
    a, b, k = (
        formula(chance, depth - 1),
        formula(chance, chance.randrange(depth)),
        chance.randint(2, 40),
    )
    return chance.choice(
        [
            f"({a} + {b})",
            f"({a} * {k} + {b})",
            f"({a} * {b})",
            f"({a} << {k % 5})",
            f"({a} >> {k % 5})",
            f"({a} & {k})",
            f"({a} ^ {b})",
            f"({a} | {b})",
            f"({a} % {k})",
            f"min({a}, {b})",
            f"max({a} - {k}, {b})",
        ]
    )


def cases():
    chance = random.Random(11)
    for _ in range(60):
        relation = chance.choice(["<", "<=", ">", ">=", "==", "!="])
        yield f"{formula(chance, 1)} {relation} {formula(chance, 1)}", formula(chance, 2)


@pytest.mark.parametrize("target", TARGETS)
def test_addresses_and_guards_equal_the_sources(target):
    declared = ", ".join(f"{name} = {value}" for name, value in NAMES.items())
    source = "extern __shared__ float slots[];\n" + "".join(
        f'extern "C" __global__ void case_{number}(float v) '
        f"{{ int {declared}; if ({guard}) slots[{index}] = v; }}\n"
        for number, (guard, index) in enumerate(cases())
    )
    by_name = {kernel.name: kernel for kernel in read_contents(compiled(source, target)).kernels}
    threads = [{"x": x, "y": y, "w": SHAPE[0]} for y in range(SHAPE[1]) for x in range(SHAPE[0])]
    unknown = 0
    for number, (guard, index) in enumerate(cases()):
        machine = walked(by_name[f"case_{number}"])
        if any((a.address.sources | a.guard.sources) & sources.NOT_KNOWN for a in machine.shared):
            unknown += 1
            continue
        evaluator, found = Evaluator(machine, SHAPE, sources.ANY_THREAD), {}
        for access in machine.shared:
            values = spread(evaluator.truth(access.guard)), spread(evaluator.value(access.address))
            found |= {
                t: at for t, runs, at in zip(range(len(threads)), *values, strict=False) if runs
            }
        wanted = {t: 4 * eval(index, each) for t, each in enumerate(threads) if eval(guard, each)}
        assert found == wanted, (guard, index)
    assert unknown <= 3


def listed_shared_accesses(path, target):
    """By kernel, how many of each kind and width the vendor's disassembler shows."""
    if target.startswith("sm_"):
        command, start = [need_program("nvdisasm"), "-c"], r"^\.text\.(\S+):$"
    else:
        command, start = [need_program("llvm-objdump-22"), "-d"], r"^\w+ <(\S+)>:$"
    listing = subprocess.run([*command, path], capture_output=True, text=True, check=True).stdout
    _, *parts = re.split(start, listing, flags=re.M)
    found = {name: Counter() for name in parts[::2]}
    for name, text in zip(parts[::2], parts[1::2], strict=True):
        for verb, bits in re.findall(r"\b(LDS|STS)(?:\.U)?(?:\.(\d+))? ", text):
            found[name]["load" if verb == "LDS" else "store", int(bits or 32) // 8] += 1
        for verb, pair, bits in re.findall(r"ds_(read|load|write|store)(2|_2)?\w*?_b(\d+)", text):
            kind = "load" if verb in ("read", "load") else "store"
            found[name][kind, int(bits) // 8] += 2 if pair else 1
    return found


@pytest.mark.parametrize("target", DEVICES)
def test_shared_accesses_equal_the_disassemblers(target, tmp_path):
    (tmp_path / "module").write_bytes(module("assumptions.cu", target))
    listed = listed_shared_accesses(tmp_path / "module", target)
    for name, kernel in built("assumptions.cu", target).items():
        ours = Counter((a.kind, a.size_bytes) for a in walked(kernel).shared if a.kind != "atomic")
        assert ours == listed[name], name


@pytest.mark.parametrize("target", DEVICES)
def test_damaged_code_still_gets_an_answer(target):
    chance, verdicts = random.Random(0), set()
    for name in ("tree_at_most_128", "square_product_16x16", "block_per_row_sum"):
        kernel = built("assumptions.cu", target)[name]
        content, code = kernel.image.read(), machine_code(kernel)
        for _ in range(15):
            damaged = bytearray(code)
            for _ in range(6):
                damaged[chance.randrange(len(code))] = chance.randrange(256)
            copy = replace(kernel, image=Image(kernel.image.format, content.replace(code, damaged)))
            assert suggested(copy, (1000, 1000))[0].blocks
            verdicts.add(constraints_of(copy).is_read)
    assert verdicts == {True, False}


def test_a_kernel_with_no_code_is_unknown():
    constraints = constraints_of(Kernel(target="sm_90", registers=32))
    assert constraints.verdict((256,)) == "unknown"
    assert findings(constraints) == (NOT_READ,)
