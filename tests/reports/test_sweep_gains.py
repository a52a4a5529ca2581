import dataclasses
import subprocess

import pytest

from launchcfg import Launch, suggest
from launchcfg.reports.launch_code import launch_code
from launchcfg.reports.sweep_gains import roofline_answer
from launchcfg.sweeps.result import Settings
from tests.support.made_up_sweeps import KERNEL, made_up, roofline
from tests.support.oracles import need_program


@pytest.mark.parametrize(
    ("changes", "start", "words"),
    [
        ({"roofline": roofline(0.9, 0.1)}, "No.", "90% of the device's memory ceiling"),
        ({"roofline": roofline(0.1, 0.9)}, "No.", "less arithmetic"),
        ({"roofline": roofline(0.25, 0.1)}, "Not by its size.", "a factor of 4.0"),
        ({"roofline": roofline(0.25)}, "Not by its size.", "--flops"),
        ({"roofline": roofline(1.8)}, "The ceiling cannot tell", "--cold"),
        ({"roofline": roofline(1.8), "options": Settings(cold=True)}, "The ceiling", "the count"),
        ({"times": {256: 1.5}}, "Hardly.", "fixed cost"),
        ({"options": Settings(threads=(32, 64))}, "Perhaps.", "Not every size"),
    ],
)
def test_the_roofline_answers_whether_a_launch_can_help(changes, start, words):
    answer = roofline_answer(made_up(**changes))
    assert answer.startswith(start)
    assert words in answer


def test_there_is_no_answer_without_a_rate_or_a_winner():
    assert roofline_answer(made_up(roofline=None)) is None
    assert roofline_answer(made_up({32: "crashed"})) is None


def winning(threads, blocks, shared=0, *, n=None, address="cuda:0", options=None, **figures):
    result = made_up(kernel=dataclasses.replace(KERNEL, **figures), options=options or Settings())
    device = dataclasses.replace(result.device, address=address)
    launch = Launch(threads, blocks, shared, shared > 48 << 10, device)
    best = dataclasses.replace(result.best, launch=launch)
    n = n or launch.global_size
    return launch_code(dataclasses.replace(result, n=n, best=best, device=device))


def test_the_code_is_the_launch_as_a_formula_in_n():
    assert winning(256, 40) == {
        "Python": "threads, blocks = 256, (n + 255) // 256",
        "CUDA": "scale<<<(n + 255) / 256, 256>>>(...);",
    }
    assert winning((32, 8), (2, 3), 64)["CUDA"] == (
        "scale<<<dim3((nx + 31) / 32, (ny + 7) / 8), dim3(32, 8), 64>>>(...);"
    )
    assert winning((32, 8), (2, 3), address="opencl:0")["OpenCL"].splitlines() == [
        "size_t local[] = {32, 8};",
        "size_t global[] = {(nx + 31) / 32 * 32, (ny + 7) / 8 * 8};",
        "clEnqueueNDRangeKernel(queue, kernel, 2, NULL, global, local, 0, NULL, NULL);",
    ]
    clustered = winning(256, 40, cluster=(4, 1, 1), grid_counts_clusters=True)
    assert clustered["CUDA"] == "scale<<<(n + 1023) / 1024, 256>>>(...);"
    striding = winning(256, 40, n=10**6, options=Settings(grid_stride=True))
    assert striding["CUDA"] == "scale<<<40, 256>>>(...);"


def test_the_code_names_the_compiler_flags_that_it_needs():
    options = Settings(block_macro=("BX", "BY"), compiler_flags=("-DTM=8", "-Imy include"))
    code = winning((32, 8), (2, 3), options=options)
    assert code["CUDA"].startswith("// Compile with -DTM=8 '-Imy include' -DBX=32 -DBY=8\n")


@pytest.mark.parametrize(
    ("options", "cluster"),
    [
        ({}, None),
        ({"per_thread": (4,)}, (2, 1, 1)),
        ({"per_thread": (1 / 8,)}, None),
        ({"per_block": (3,)}, None),
    ],
)
def test_the_pasted_python_gives_the_grid_of_suggest_at_any_n(options, cluster):
    kernel = dataclasses.replace(KERNEL, cluster=cluster)

    def expected(n):
        return suggest(kernel, n, device="h100", threads=128, **options)

    code = winning(*expected(10_000), n=10_000, options=Settings(**options), cluster=cluster)
    for n in (1, 777, 10**7 + 1):
        exec(code["Python"], names := {"n": n})
        assert (names["threads"], names["blocks"]) == expected(n)


def test_only_a_name_goes_into_code():
    assert winning(1, 1, name="f(); system(0); g")["CUDA"] == "kernel<<<n, 1>>>(...);"


def test_nvcc_accepts_the_cuda_code(tmp_path):
    lines = [
        winning((32, 8), (2, 3), 100_000, name="_ZN2ns4fillIfLi4EEEvv")["CUDA"],
        winning(256, 40, options=Settings(cooperative=True))["CUDA"],
    ]
    assert "cudaFuncSetAttribute(ns::fill<float, 4>, " in lines[0]
    source = tmp_path / "pasted.cu"
    source.write_text(
        "namespace ns { template <class T, int N> __global__ void fill() {} }\n"
        "__global__ void scale() {}\n"
        "void run(void** arguments, int n, int nx, int ny)"
        f"{{ {''.join(lines).replace('...', '')} }}\n"
    )
    command = [need_program("nvcc"), "-ptx", source, "-o", tmp_path / "pasted.ptx"]
    subprocess.run(command, check=True)
