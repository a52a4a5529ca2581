"""The example kernels compute what they say, under the sweep line that their comments give."""

import re
import shlex

import numpy as np
import pytest

from tests.support.command_line import launchcfg
from tests.support.oracles import ROOT, need_module

EXAMPLES = ROOT / "examples"
NAMES = ["vcopy", "reduce", "stencil", "sgemm"]


def sweep_line(path):
    line = re.search(r"launchcfg sweep (.*?)\*/", path.read_text(), re.DOTALL)[1]
    file, *words = shlex.split(line.replace("\\\n", ""))
    assert ROOT / file == path
    return words


@pytest.mark.parametrize("name", NAMES)
def test_the_three_languages_take_the_same_arguments(name):
    cuda, hip, opencl = (sweep_line(EXAMPLES / f"{name}.{each}") for each in ("cu", "hip", "cl"))
    as_cuda = " ".join(opencl).replace("--arg shared[4*threads]", "--shared 4*threads")
    assert cuda == hip == as_cuda.split()


@pytest.mark.parametrize("name", NAMES)
def test_the_opencl_kernels_agree_with_numpy(name, tmp_path):
    need_module("pyopencl")
    random = np.random.default_rng(0)
    image, a, b = (random.random(shape, np.float32) for shape in ((20, 30), (20, 256), (256, 30)))
    smooth = image.copy()
    neighbours = image[:-2, 1:-1] + image[2:, 1:-1] + image[1:-1, :-2] + image[1:-1, 2:]
    smooth[1:-1, 1:-1] = (image[1:-1, 1:-1] + neighbours) / 5
    n, threads, inputs, expected = {
        "vcopy": ("600", "64", [image], image),
        "reduce": ("600", "64", [image], image.sum()),
        "stencil": ("30x20", "8x8", [image], smooth),
        "sgemm": ("30x20", "8x8", [a, b], a @ b),
    }[name]

    def saved(array):
        path = tmp_path / f"{id(array)}.npy"
        np.save(path, array.ravel())
        return path

    path = EXAMPLES / f"{name}.cl"
    files = map(saved, inputs)
    words = [next(files) if word.endswith("=random") else word for word in sweep_line(path)]
    expectation = f"{len(inputs)}={saved(expected) if expected.ndim else expected}"
    settings = "-n", n, "-t", threads, "-d", "opencl:0", "--budget", 0.01, "--expect", expectation
    outcome = launchcfg("sweep", path, *words, *settings, "--json")
    assert outcome.status == 0, outcome.err
    assert [trial["status"] for trial in outcome.document["trials"]] == ["ok"]
