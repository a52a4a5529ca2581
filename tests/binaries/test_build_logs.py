"""Recorded logs: their figures, the ways that people save them, and damage."""

import codecs
import dataclasses
import random
import re

import pytest

from launchcfg import InputError, LaunchcfgWarning, kernels, load, suggest
from launchcfg.binaries.reading import read_contents
from tests.support.build_logs import (
    LOGS,
    PTXAS_FIELDS,
    REMARK_FIELDS,
    figures,
    read_text,
    without_code,
)
from tests.support.fixtures import FIXTURES

SAMPLES = sorted(path.name for path in LOGS.iterdir() if path.suffix in (".log", ".s"))

NOISE = """\
[ 12%] Building CXX object src/CMakeFiles/app.dir/main.cpp.o
main.cu(7): warning #177-D: variable "unused" was declared but never referenced
  __global__ void quoted(float* data) { int unused; }
info: used 3 GB of disk
"""


def text_of(name):
    return (LOGS / name).read_text()


def prefixed(text, prefix_for):
    return "".join(prefix_for(n) + line for n, line in enumerate(text.splitlines(keepends=True)))


SAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom": lambda text: codecs.BOM_UTF8 + text.encode(),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 with no mark": lambda text: text.encode("utf-16-be"),
    "latin-1 around it": lambda text: f"R\xe9pertoire\n{text}".encode("latin-1"),
    "long log": lambda text: (NOISE * 2000 + text + NOISE).encode(),
    "colours": lambda text: (
        text.replace(":", ":\x1b[0m\x1b[K").replace("\n", "\x1b[0m\n\x1b[1;32m").encode()
    ),
    "github": lambda text: prefixed(
        text, lambda n: f"2025-03-01T10:00:{n % 60:02}.{n:07}Z "
    ).encode(),
    "jenkins": lambda text: prefixed(text, lambda n: f"[10:{n % 60:02}:07] ").encode(),
    "buildkit": lambda text: prefixed(text, lambda n: f"#12 {n * 0.7:.2f} ").encode(),
    "elapsed": lambda text: prefixed(text, lambda n: f"[{n * 0.7:7.2f}s] ").encode(),
    "visual studio": lambda text: prefixed(text, lambda n: "3>  ").encode(),
    "named job": lambda text: prefixed(text, lambda n: "nvcc : ").encode(),
    "pasted from a page": lambda text: text.replace(" ", "\xa0").encode(),
    "pasted from a forum": lambda text: re.sub("'(.*?)'", "\u2018\\1\u2019", text).encode(),
    "appended in utf-16": lambda text: (NOISE * 50).encode() + text.encode("utf-16-le"),
    "pip": lambda text: prefixed(text, lambda n: "    ").encode(),
    "ninja": lambda text: f"\r[1/2] Building a.o\x1b[K\r[2/2] Building b.o\x1b[K\n{text}".encode(),
}


@pytest.mark.parametrize(
    ("log", "binary", "names"),
    [
        ("sm_90.log", "nvidia/sm_90.cubin", PTXAS_FIELDS),
        ("gfx90a-v6.log", "amd/gfx90a-v6.hsaco", (*REMARK_FIELDS, "wave_size")),
    ],
)
def test_a_log_has_its_binarys_figures(log, binary, names):
    assert figures(LOGS / log, names) == figures(FIXTURES / binary, names)


def test_assembly_has_every_field_of_its_binary():
    assert without_code(LOGS / "gfx906-v3.s") == without_code(FIXTURES / "amd/gfx906-v3.hsaco")


@pytest.mark.parametrize("log", ["ptxas-11.8.log", "clang-15.log"])
def test_old_versions_are_read_and_device_functions_left_out(log):
    assert "_Z6helperPfi" in text_of(log)
    found = {kernel.name: kernel for kernel in kernels(LOGS / log)}
    assert sorted(found) == ["caller", "plain", "recursive", "spills"]
    assert (found["caller"].shared_bytes, found["caller"].barriers) == (400, None)
    assert found["plain"].scratch_bytes == found["plain"].spill_bytes == 0
    assert found["spills"].spill_bytes > 0


def test_the_oldest_form_has_no_properties_and_sums_shared_memory():
    (kernel,), problems = read_text(
        "ptxas info    : Compiling entry function '_Z1kPf' for 'sm_13'\n"
        "ptxas info    : Used 9 registers, 40+0 bytes lmem, 24+16 bytes smem, 4 bytes cmem[1]\n"
    )
    assert (kernel.registers, kernel.shared_bytes, kernel.scratch_bytes) == (9, 40, 40)
    assert not problems


def test_nvlinks_figures_replace_those_of_ptxas():
    found = {(each.name, each.target): each for each in kernels(LOGS / "nvlink.log")}
    assert len(found) == len(kernels(LOGS / "nvlink.log")) == 8
    assert "1424 bytes smem" in text_of("nvlink.log")
    assert found["caller", "sm_80"].shared_bytes == found["caller", "sm_90"].shared_bytes == 400
    assert found["recursive", "sm_90"].scratch_bytes is None
    assert not any("Not final" in note for each in found.values() for note in each.notes)


def test_a_log_serves_load_and_suggest():
    assert load(LOGS / "nvlink.log", "caller").for_device("a100").target == "sm_80"
    kernel = load(LOGS / "gfx90a-v6.log", "scale<float>")
    threads, blocks = suggest(kernel, 10**6, device="MI210", max_threads=1024)
    assert 0 <= threads * blocks - 10**6 < threads
    with pytest.raises(InputError, match="sm_90"):
        kernels(LOGS / "sm_90.log", device="MI210")


def test_remarks_say_when_a_kernel_is_allocated_more_than_they_show():
    flagged = [
        kernel.name
        for kernel in kernels(LOGS / "gfx90a-v6.log")
        if any(note.startswith("Not final") for note in kernel.notes)
    ]
    assert flagged == ["padded"]


@pytest.mark.parametrize("way", SAVED)
@pytest.mark.parametrize("log", SAMPLES)
def test_a_log_reads_the_same_however_it_is_saved(log, way):
    contents = read_contents(SAVED[way](text_of(log)))
    assert (contents.kernels, contents.problems) == (kernels(LOGS / log), [])


def test_msbuild_names_the_project_after_a_line():
    text = text_of("sm_90.log").replace("ptxas info    :", "CUDACOMPILE : ptxas info :")
    text = text.replace("\n", " [C:\\my app\\app.vcxproj]\n")
    assert read_text(text) == (kernels(LOGS / "sm_90.log"), [])


def test_source_that_quotes_a_log_is_source():
    text = prefixed(text_of("sm_90.log"), lambda _: "// ") + "__global__ void k() {}\n"
    assert read_contents(text.encode()).sources[0].language == "cuda"


def test_one_log_may_hold_every_kind():
    names = ("sm_90.log", "clang-15.log", "gfx906-v3.s")
    expected = [kernel for name in names for kernel in kernels(LOGS / name)]
    assert read_text(NOISE.join(map(text_of, names))) == (expected, [])


def agrees(kernel, truth):
    """Whether all that it claims to know is so."""
    return all(
        getattr(kernel, each.name) in (None, getattr(truth, each.name))
        for each in dataclasses.fields(kernel)
        if each.name != "notes"
    )


@pytest.mark.parametrize("log", ["sm_90.log", "ptxas-11.8.log", "gfx90a-v6.log", "gfx906-v3.s"])
def test_a_log_cut_anywhere_gives_no_wrong_figure(log):
    text, truth = text_of(log), {kernel.name: kernel for kernel in kernels(LOGS / log)}
    opening = {".s": ".amdhsa_kernel ", ".log": "Function Name: "}[(LOGS / log).suffix]
    for end in range(1, min(len(text), 6000), 1 if "ptxas" in text else 5):
        found, problems = read_text(text[:end])
        assert all(agrees(kernel, truth[kernel.name]) for kernel in found), end
        begun = text[:end].count(opening) + text[:end].count("Compiling entry function")
        assert len(found) == begun or problems, end


@pytest.mark.parametrize(
    ("log", "lost"), [("sm_90.log", "4000 bytes smem"), ("gfx90a-v6.log", "block]: 4000")]
)
def test_an_entry_that_lost_a_line_is_reported_and_the_rest_are_read(log, lost):
    text = text_of(log) + text_of("ptxas-11.8.log")
    damaged = "".join(line for line in text.splitlines(keepends=True) if lost not in line)
    with pytest.warns(LaunchcfgWarning, match=r"line \d+: truncated: kernel 'tile'"):
        found = kernels(damaged.encode())
    assert found == [kernel for kernel in read_text(text)[0] if kernel.name != "tile"]


def interleaved(texts, rng, prefixes=("", "", "")):
    """As parallel jobs write: in bursts of whole lines."""
    queues = [
        [prefix + line for line in text.splitlines(keepends=True)]
        for text, prefix in zip(texts, prefixes, strict=True)
    ]
    merged = []
    while queues := [queue for queue in queues if queue]:
        queue, burst = rng.choice(queues), rng.choice((1, 1, 2, 9))
        merged += queue[:burst]
        del queue[:burst]
    return "".join(merged)


@pytest.mark.parametrize(
    "logs",
    [
        ("sm_90.log", "ptxas-11.8.log"),
        ("gfx90a-v6.log", "clang-15.log"),
    ],
)
def test_parallel_jobs_give_right_figures_or_a_problem(logs):
    texts = list(map(text_of, logs))
    # The same source again, as for a second target: the same names, with other figures.
    texts.append(
        texts[1].replace("sm_75", "sm_80").replace("Used ", "Used 1").replace("VGPRs: ", "VGPRs: 1")
    )
    truth = [kernel for text in texts for kernel in read_text(text)[0]]
    rng, read = random.Random(1), 0
    for _ in range(150):
        found, problems = read_text(interleaved(texts, rng))
        assert all(any(agrees(kernel, each) for each in truth) for kernel in found)
        assert len(found) == len(truth) or problems
        read += len(found)
    assert read > 0.4 * 150 * len(truth)

    found, problems = read_text(interleaved(texts, rng, ("1>", "2>", "3>")))
    assert sorted((k.name, k.registers, k.scratch_bytes) for k in found) == sorted(
        (k.name, k.registers, k.scratch_bytes) for k in truth
    )


def test_mutated_logs_raise_nothing_but_input_errors():
    rng, outcomes = random.Random(2), set()
    for _ in range(1500):
        lines = text_of(rng.choice(SAMPLES)).split("\n")
        for _ in range(rng.randint(1, 6)):
            at, other = rng.randrange(len(lines)), rng.choice(lines)
            cut = rng.randint(0, len(lines[at]))
            junk = rng.choice(("", "9" * 5000, "-1", "'", "[", ": {a: b}", "\u0663", other))
            lines[at] = lines[at][:cut] + junk + rng.choice(("", lines[at][cut:]))
        found, problems = read_text("\n".join(lines))
        outcomes.add((bool(found), bool(problems)))
    assert outcomes >= {(True, False), (True, True)}


def test_a_log_of_unlinked_code_says_what_to_do():
    text = (
        "nvcc warning : Resource usage is not shown as the final resource allocation is not done."
    )
    with pytest.raises(InputError, match="device link"):
        kernels(text.encode())
