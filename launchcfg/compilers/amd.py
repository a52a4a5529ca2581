"""HIP source and OpenCL C to an AMD code object."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from launchcfg.compilers import toolkits
from launchcfg.compilers.job import Compiler, Job
from launchcfg.compilers.runtime_compilation import c_headers, run_library
from launchcfg.compilers.substitutes import SUBSTITUTE_NOTE, with_substitutes

# hiprtc has their device-side contents built in, and the real ones need host headers.
_BUILT_IN_HEADERS = tuple(
    f"hip/hip_{name}.h" for name in ("runtime", "runtime_api", "fp16", "cooperative_groups")
)
_DEVICE_LIBRARY_FOLDERS = ("amdgcn/bitcode", "lib/amdgcn/bitcode", "lib/llvm/amdgcn/bitcode")

# clang's own default can be newer than the installed runtime. Every ROCm from 6.0 loads this one.
_CODE_OBJECT_VERSION = "-mcode-object-version=5"

# clang names a symbol after a hash of the temporary path, and results are stored under the binary.
_SAME_EVERY_TIME = "-fuse-cuid=none"


def hip_compilers() -> Iterator[Compiler]:
    """hiprtc is quicker; hipcc and clang also take a file with host code."""
    roots = toolkits.rocm_roots()
    for library in toolkits.libraries("hiprtc", roots):
        yield Compiler("hiprtc", partial(_hiprtc, library), (library,))
    for program in toolkits.programs("hipcc", roots):
        yield Compiler("hipcc", partial(_hipcc, program), (program,))
    with_headers = [root for root in roots if toolkits.matching(root, "include/hip/hip_runtime.h")]
    for clang in toolkits.clangs(roots):
        for root in with_headers:
            rocm = [f"--rocm-path={root}", *_device_library_flags([root, *roots])]
            yield Compiler("clang", partial(_clang_hip, clang, rocm), (clang,))
    for clang in toolkits.clangs(roots):
        yield Compiler("clang", partial(_clang_hip_alone, clang), (clang,), SUBSTITUTE_NOTE)


def opencl_compilers() -> Iterator[Compiler]:
    roots = toolkits.rocm_roots()
    libraries = _device_library_flags(roots)
    for clang in toolkits.clangs(roots):
        # ROCm's own clang finds the libraries wherever its release put them.
        if libraries or any(Path(clang).is_relative_to(root) for root in roots):
            yield Compiler("clang", partial(_clang_opencl, clang, libraries), (clang,))
    for clang in toolkits.clangs(roots):
        yield Compiler("clang", partial(_clang_opencl_alone, clang), (clang,), SUBSTITUTE_NOTE)


def _device_library_flags(roots: list[Path]) -> list[str]:
    folders = [root / inner for root in roots for inner in _DEVICE_LIBRARY_FOLDERS]
    folders += toolkits.matching(Path("/usr/lib"), "*-linux-gnu/amdgcn/bitcode")
    found = [each for each in folders if toolkits.matching(each, "ockl.bc")]
    return [f"--rocm-device-lib-path={each}" for each in found[:1]]


def _user_flags(job: Job) -> list[str]:
    return ["-O3", *job.preprocessor_flags(), *job.flags.others]


def _hiprtc(library: str, job: Job) -> bytes:
    headers = job.offer_headers(c_headers() | dict.fromkeys(_BUILT_IN_HEADERS, ""))
    flags = [f"--offload-arch={job.target}", _SAME_EVERY_TIME, *_user_flags(job), headers]
    flags += toolkits.include_flags(toolkits.rocm_roots())
    return run_library(job, "hiprtc", library, flags)


def _hipcc(program: str, job: Job) -> bytes:
    flags = [f"--offload-arch={job.target}", _SAME_EVERY_TIME, *_user_flags(job)]
    return job.run(program, "--genco", *flags, job.file, "-o", job.output)


def _clang_hip(clang: str, rocm: list[str], job: Job) -> bytes:
    mode = ["-x", "hip", f"--offload-arch={job.target}", "--cuda-device-only", _SAME_EVERY_TIME]
    flags = [*mode, "--no-gpu-bundle-output", _CODE_OBJECT_VERSION, *_user_flags(job), *rocm]
    return job.run(clang, *flags, job.file, "-o", job.output)


def _clang_hip_alone(clang: str, job: Job) -> bytes:
    return _clang_hip(clang, ["-nogpuinc", "-nogpulib"], with_substitutes(job))


def _clang_opencl(clang: str, libraries: list[str], job: Job) -> bytes:
    mode = ["-x", "cl", "--target=amdgcn-amd-amdhsa", f"-mcpu={job.target}"]
    # A shared object may leave a function undefined, and its figures would then be guesses.
    flags = [*mode, "-Wl,--no-undefined", _CODE_OBJECT_VERSION, *libraries, *_user_flags(job)]
    return job.run(clang, *flags, job.file, "-o", job.output)


def _clang_opencl_alone(clang: str, job: Job) -> bytes:
    return _clang_opencl(clang, ["-nogpulib"], with_substitutes(job))
