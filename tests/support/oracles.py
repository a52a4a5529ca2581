"""Finding the vendors' tools that tests compare with."""

import importlib
import os
import shutil
import sysconfig
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]

# What `.ci/run` unpacks outside the virtual environment: third-party libraries, conda packages.
TOOLS = Path(os.environ.get("LAUNCHCFG_TEST_TOOLS", ROOT / ".tools"))

# Where NVIDIA's CUDA 13 wheels install `bin`, `include` and `lib`.
CUDA_WHEELS = Path(sysconfig.get_path("purelib")) / "nvidia" / "cu13"


def missing(what):
    """Skip the test on a developer's machine, and fail it in CI, which installs everything."""
    if os.environ.get("CI"):
        pytest.fail(f"{what} is missing, and CI must not skip", pytrace=False)
    pytest.skip(f"{what} is missing; .ci/run installs it", allow_module_level=True)


def need_program(name):
    found = shutil.which(name, path=f"{CUDA_WHEELS / 'bin'}{os.pathsep}{os.environ['PATH']}")
    return found or missing(name)


def need_path(path):
    return path if path.exists() else missing(path)


def need_module(name):
    try:
        return importlib.import_module(name)
    except ImportError:
        return missing(name)
