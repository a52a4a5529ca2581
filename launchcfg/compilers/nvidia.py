"""CUDA source, PTX and OpenCL C to a cubin."""

import re
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from launchcfg.compilers import toolkits
from launchcfg.compilers.flags import Flags
from launchcfg.compilers.job import Compiler, Job
from launchcfg.compilers.runtime_compilation import c_headers, run_library
from launchcfg.compilers.substitutes import SUBSTITUTE_NOTE, with_substitutes

# NVRTC has their device-side contents built in, and the real ones need host headers.
_BUILT_IN_HEADERS = ("cuda.h", "cuda_runtime.h", "cuda_runtime_api.h", "device_launch_parameters.h")

# PTX for an old target assembles for every later one, which this clang need not know.
_NVPTX = ("--target=nvptx64-nvidia-nvcl", "-march=sm_50", "--cuda-feature=+ptx70", "-S", "-O3")

_VERSION_SECONDS = 30


def cuda_compilers() -> Iterator[Compiler]:
    """NVRTC is quicker and needs no host compiler; only nvcc takes a file with host code."""
    roots = toolkits.cuda_roots()
    for library in toolkits.libraries("nvrtc", roots):
        yield _from_library("NVRTC", partial(_nvrtc, _toolkit_headers(library, roots)), library)
    for program in toolkits.programs("nvcc", roots):
        yield _from_program("nvcc", _nvcc, program)


def ptx_compilers() -> Iterator[Compiler]:
    roots = toolkits.cuda_roots()
    for program in toolkits.programs("ptxas", roots):
        yield _from_program("ptxas", _ptxas, program)
    for library in toolkits.libraries("nvJitLink", roots):
        yield _from_library("nvJitLink", _nvjitlink, library)


def opencl_compilers() -> Iterator[Compiler]:
    """NVIDIA's own OpenCL compiler is part of the driver, and needs the GPU."""
    for clang in toolkits.clangs():
        for assembler in ptx_compilers():
            build = partial(_clang_opencl, clang, assembler)
            yield Compiler(
                f"clang and {assembler.name}",
                build,
                (clang, *assembler.files),
                SUBSTITUTE_NOTE,
                assembler.cuda_major,
            )


def _from_library(name: str, build: Callable[[str, Job], bytes], path: str) -> Compiler:
    major = _major_of_library(path)
    return Compiler(name, partial(build, path), (path,), cuda_major=lambda: major)


def _from_program(name: str, build: Callable[[str, Job], bytes], path: str) -> Compiler:
    return Compiler(
        name, partial(build, path), (path,), cuda_major=partial(_major_of_program, path)
    )


def _major_of_library(path: str) -> int | None:
    """From a name like libnvrtc.so.12 or nvrtc64_120_0.dll."""
    match = re.search(r"\.so\.(\d+)|_(\d\d)\d_0\.dll", Path(path).resolve().name)
    return int(match[1] or match[2]) if match else None


@cache
def _major_of_program(path: str) -> int | None:
    try:
        done = subprocess.run([path, "--version"], capture_output=True, timeout=_VERSION_SECONDS)
    except (OSError, subprocess.TimeoutExpired):
        return None
    match = re.search(rb"release (\d+)\.", done.stdout)
    return int(match[1]) if match else None


def _architecture(job: Job) -> str:
    """The device's, with the `a` or `f` that the source or a flag asks for on that very target."""
    number = job.target.removeprefix("sm_").rstrip("af")
    for wish in (job.source.target or "", *job.flags.targets):
        if match := re.search(rf"_{number}([af])\b", wish):
            return f"sm_{number}{match[1]}"
    return job.target


def _toolkit_headers(library: str, roots: list[Path]) -> list[str]:
    """Where wheels of two releases are installed, each NVRTC should read its own."""
    other_release = re.compile(rf"cu(?!{_major_of_library(library)}$)\d+")
    own_first = sorted(roots, key=lambda root: bool(other_release.fullmatch(root.name)))
    return toolkits.include_flags(own_first)


def _nvrtc(toolkit: list[str], library: str, job: Job) -> bytes:
    headers = job.offer_headers(c_headers() | dict.fromkeys(_BUILT_IN_HEADERS, ""))
    # NVRTC always optimises, and refuses nvcc's flag for it.
    others = [word for word in job.flags.others if not re.fullmatch(r"-O\d", word)]
    flags = [f"-arch={_architecture(job)}", *job.preprocessor_flags(), headers, *toolkit, *others]
    return run_library(job, "nvrtc", library, flags)


def _nvcc(program: str, job: Job) -> bytes:
    flags = [f"-arch={_architecture(job)}", *job.preprocessor_flags(), *job.flags.others]
    return job.run(program, "-cubin", *flags, job.file, "-o", job.output)


def _ptxas(program: str, job: Job) -> bytes:
    flags = [f"-arch={_architecture(job)}", *job.flags.others]
    return job.run(program, *flags, job.file, "-o", job.output)


def _nvjitlink(library: str, job: Job) -> bytes:
    flags = [f"-arch={_architecture(job)}", *(f"-Xptxas={word}" for word in job.flags.others)]
    return run_library(job, "nvJitLink", library, flags)


def _clang_opencl(clang: str, assembler: Compiler, job: Job) -> bytes:
    job = with_substitutes(job)
    flags = [*_NVPTX, *job.preprocessor_flags(), *job.flags.others]
    module = job.run(clang, "-x", "cl", "-emit-llvm", *flags, job.file, "-o", job.output).decode()
    # clang puts a kernel's body in a function that it then forbids to be inlined.
    step = job.folder / "kernel.ll"
    step.write_bytes(re.sub(r"(?m)^(attributes .*) noinline\b", r"\1", module).encode())
    ptx = job.run(clang, *_NVPTX, step, "-o", job.output).decode()
    step = job.folder / "kernel.ptx"
    step.write_bytes(_with_required_sizes(ptx, module).encode())
    return assembler.build(replace(job, file=step, flags=Flags()))


def _with_required_sizes(ptx: str, module: str) -> str:
    """LLVM leaves `reqd_work_group_size` out of PTX, which would make any block look legal."""
    for name, node in re.findall(r"(?m)^define .*?@(\w+)\(.*!reqd_work_group_size !(\d+)", module):
        size = re.findall(rf"(?m)^!{node} = !{{i\d+ (\d+), i\d+ (\d+), i\d+ (\d+)}}", module)[0]
        heading = rf"(\.entry {name}\([^)]*\))(?=\s*{{)"
        ptx = re.sub(heading, rf"\1 .reqntid {', '.join(size)}", ptx)
    return ptx
