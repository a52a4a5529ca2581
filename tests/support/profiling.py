"""Running `launchcfg profile` as a user does, on small programs that are built here."""

import os
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

from tests.support.command_line import Outcome
from tests.support.oracles import ROOT, need_module, need_path, need_program

PROGRAMS = ROOT / "tests" / "profiling" / "programs"
LAUNCHCFG = sys.executable, "-m", "launchcfg"


def command(*words, stdin="", **variables):
    """In a process of its own, since the program writes to the real standard output."""
    ended = subprocess.run(
        [*LAUNCHCFG, *map(str, words)],
        input=stdin,
        capture_output=True,
        text=True,
        env=os.environ | {name: str(value) for name, value in variables.items()},
    )
    return Outcome(ended.returncode, ended.stdout, ended.stderr)


def by_kernel(document):
    return {launch["kernel"]: launch for launch in document["launches"]}


def line_of(path, mark):
    lines = path.read_text().splitlines()
    return f"{path.name}:{next(at for at, line in enumerate(lines, 1) if mark in line)}"


@cache
def _build_folder():
    return tempfile.TemporaryDirectory(prefix="profiled-programs-")


def built(name, compiler, *arguments):
    path = Path(_build_folder().name, name)
    if not path.exists():
        subprocess.run([need_program(compiler), *map(str, arguments), "-o", path], check=True)
    return path


def opencl_program():
    """A command that runs traps.c on PoCL, through the system's loader."""
    need_path(Path("/usr/include/CL/cl.h"))
    libraries = Path(need_module("pyopencl").__file__).with_name(".libs")
    program = built("traps", "cc", "-g", "-O1", PROGRAMS / "traps.c", "-l:libOpenCL.so.1")
    return "env", f"OCL_ICD_VENDORS={next(libraries.glob('libpocl*'))}", program
