"""CUDA source and PTX to a cubin."""

import re
from collections.abc import Iterator
from functools import partial

from launchcfg.compilers import toolkits
from launchcfg.compilers.job import Compiler, Job
from launchcfg.compilers.runtime_compilation import c_headers, run_library

# NVRTC has their device-side contents built in, and the real ones need host headers.
_BUILT_IN_HEADERS = ("cuda.h", "cuda_runtime.h", "cuda_runtime_api.h", "device_launch_parameters.h")


def cuda_compilers() -> Iterator[Compiler]:
    """NVRTC is quicker and needs no host compiler; only nvcc takes a file with host code."""
    roots = toolkits.cuda_roots()
    for library in toolkits.libraries("nvrtc", roots):
        yield Compiler("NVRTC", partial(_nvrtc, library))
    for program in toolkits.programs("nvcc", roots):
        yield Compiler("nvcc", partial(_nvcc, program))


def ptx_compilers() -> Iterator[Compiler]:
    roots = toolkits.cuda_roots()
    for program in toolkits.programs("ptxas", roots):
        yield Compiler("ptxas", partial(_ptxas, program))
    for library in toolkits.libraries("nvJitLink", roots):
        yield Compiler("nvJitLink", partial(_nvjitlink, library))


def _architecture(job: Job) -> str:
    """The device's, with the `a` or `f` that the source or a flag asks for on that very target."""
    number = job.target.removeprefix("sm_").rstrip("af")
    for wish in (job.source.target or "", *job.flags.targets):
        if match := re.search(rf"_{number}([af])\b", wish):
            return f"sm_{number}{match[1]}"
    return job.target


def _nvrtc(library: str, job: Job) -> bytes:
    headers = job.offer_headers(c_headers() | dict.fromkeys(_BUILT_IN_HEADERS, ""))
    toolkit = [
        f"-I{folder}"
        for root in toolkits.cuda_roots()
        for folder in (root / "include", root / "include" / "cccl")
        if folder.is_dir() and str(root) != "/usr"
    ]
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
