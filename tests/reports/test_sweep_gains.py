import dataclasses
import subprocess

import pytest

from launchcfg import Launch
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


def winning(threads, blocks, shared=0, *, address="cuda:0", options=None, **figures):
    result = made_up(kernel=dataclasses.replace(KERNEL, **figures), options=options or Settings())
    device = dataclasses.replace(result.device, address=address)
    best = Launch(threads, blocks, shared, shared > 48 << 10, device)
    return launch_code(dataclasses.replace(result, best=best, device=device))


def test_the_code_is_the_launch():
    assert winning(256, 40) == {
        "Python": "threads, blocks = 256, 40",
        "CUDA": "scale<<<40, 256>>>(...);",
    }
    assert winning((32, 8), (2, 3), 64)["CUDA"] == "scale<<<dim3(2, 3), dim3(32, 8), 64>>>(...);"
    assert winning((32, 8), (2, 3), address="opencl:0")["OpenCL"].splitlines() == [
        "size_t local[] = {32, 8}, global[] = {64, 24};",
        "clEnqueueNDRangeKernel(queue, kernel, 2, NULL, global, local, 0, NULL, NULL);",
    ]
    clustered = winning(256, 40, cluster=(4, 1, 1), grid_counts_clusters=True)
    assert clustered["CUDA"] == "scale<<<dim3(10), 256>>>(...);"
    macros = winning((32, 8), (2, 3), options=Settings(block_macro=("BX", "BY")))
    assert macros["CUDA"].startswith("// Compile with -DBX=32 -DBY=8\n")


def test_only_a_name_goes_into_code():
    assert winning(1, 1, name="f(); system(0); g")["CUDA"] == "kernel<<<1, 1>>>(...);"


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
        f"void run(void** arguments) {{ {''.join(lines).replace('...', '')} }}\n"
    )
    command = [need_program("nvcc"), "-ptx", source, "-o", tmp_path / "pasted.ptx"]
    subprocess.run(command, check=True)
