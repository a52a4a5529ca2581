import subprocess
import sys

import pytest

from launchcfg.binaries.names import NameQuery, bare_name, demangle, parameter_types, short_name

SCALE = "_ZN4blas5scaleIfEEvPT_S1_"


@pytest.mark.parametrize(
    ("name", "short", "bare"),
    [
        ("vcopy", "vcopy", "vcopy"),
        ("f", "f", "f"),  # The encoding of `float`, but not a mangled name.
        ("_Zbroken", "_Zbroken", "_Zbroken"),
        ("_Z4fillPf", "fill", "fill"),
        (SCALE, "blas::scale<float>", "scale"),
        ("_ZN12_GLOBAL__N_11kEPi", "(anonymous namespace)::k", "k"),
        ("_Z1kILi4EPFviEEvT0_", "k<4, void (*)(int)>", "k"),
        ("_Z1kIiENSt9enable_ifIXgtstT_Li2EEvE4typeEv", "k<int>", "k"),
        ("_Z1kIZ4mainEUliE_EvT_", "k<main::'lambda'(int)>", "k"),
        ("__nv_static_30__ab80eb32_9_second_cu_b3e17cd0__Z4stepPf", "step", "step"),
        ("_Z4stepPf.intern.1a2b", "step", "step"),
        ("_ZTSN2ns4fillE", "ns::fill", "fill"),
        ("_ZTS4fillIfLi4EE", "fill<float, 4>", "fill"),
        ("_Z1kB5cxx11Pi", "k", "k"),
    ],
)
def test_spellings(name, short, bare):
    assert (short_name(name), bare_name(name)) == (short, bare)
    for spelling in (name, demangle(name), short, bare):
        assert NameQuery(spelling).matches(name), spelling


@pytest.mark.parametrize(
    "typed", ["blas::scale", "scale<float>", "scale< float >(float *, float)", " scale "]
)
def test_partial_spellings_match(typed):
    assert NameQuery(typed).matches(SCALE)


@pytest.mark.parametrize("typed", ["scal", "cale", "blas", "float", "las::scale", "scale<int>"])
def test_fragments_do_not(typed):
    assert not NameQuery(typed).matches(SCALE)


def doubling_name(levels):
    """Each argument is a pair of the one before, so the text would be 2**levels long."""
    digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
    references = (f"S{digits[level // 36]}{digits[level % 36]}_" for level in range(levels))
    return "_Z1k1PIiiE" + "".join(f"S_I{each}{each}E" for each in references)


def test_back_references_are_expanded_when_the_text_stays_small():
    assert demangle(doubling_name(9)).count("int") == 2**11 - 2


HOSTILE_NAMES = [
    doubling_name(60),
    "_Z1fIJ" + "i" * 40 + "EEv" + "DpPFvT_" * 7 + "E" * 7,
    "_Z1gI" + "Z1gI" * 30 + "iEvT_" + "E1aEvT_T_" * 30,
    "_Z1k" + "P" * 16_000 + "i",
    "_Z1k" + "P" * 1_000_000 + "i",
    "_Z1k\0",
]
CONFINED = """
import resource, sys, threading
from launchcfg.binaries.names import bare_name

resource.setrlimit(resource.RLIMIT_DATA, (200 << 20, 200 << 20))
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
threading.stack_size(256 << 10)
names = sys.stdin.read().split()
threading.Thread(target=lambda: print(*map(bare_name, names))).start()
"""


def test_hostile_names_stay_mangled_within_little_time_memory_and_stack():
    command = [sys.executable, "-c", CONFINED]
    printed = subprocess.check_output(command, input=" ".join(HOSTILE_NAMES), text=True)
    assert printed.split() == HOSTILE_NAMES


@pytest.mark.parametrize(
    ("name", "types"),
    [
        ("vcopy", None),
        ("_Z1kv", []),
        (SCALE, ["float*", "float"]),
        ("_Z1k1PIiiEPFviiE.intern.1", ["P<int, int>", "void (*)(int, int)"]),
    ],
)
def test_parameter_types(name, types):
    assert parameter_types(name) == types
