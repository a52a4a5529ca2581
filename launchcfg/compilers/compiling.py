"""Source, PTX or SPIR-V to a binary for a named device, with no GPU."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

from launchcfg.binaries.names import demangle
from launchcfg.binaries.text import text_bytes
from launchcfg.compilers import amd, intel, nvidia
from launchcfg.compilers.job import Compiler, CompilerFailedError, label_of, laid_out
from launchcfg.model.code import Language, Source
from launchcfg.model.device import Device, Vendor
from launchcfg.model.errors import DeviceUnavailableError, InputError
from launchcfg.model.notes import Doubt, Note

TIMEOUT_SECONDS = 300.0
INSTANCE_MARKER = "launchcfg_marker"
_MAX_LOG_LINES = 100
_MAX_NAMED_FUNCTIONS = 3
_MAX_LOG_LINE_LENGTH = 500
_TEMPLATE_ID = re.compile(r"[\w:]+ *<[\w:<>,*&()+/% -]*>", re.ASCII)

_LANGUAGE_NAMES: dict[Language, str] = {
    "cuda": "CUDA source",
    "hip": "HIP source",
    "opencl": "OpenCL C",
    "ptx": "PTX",
    "spirv": "SPIR-V",
}
_VENDOR_NAMES: dict[Vendor, str] = {"amd": "AMD", "intel": "Intel", "nvidia": "NVIDIA"}


@dataclass(frozen=True)
class _Route:
    compilers: Callable[[], Iterable[Compiler]]
    remedy: str
    """What to do if no compiler is installed."""
    built_ins_remedy: str = ""
    """What to do if clang is installed, and our substitutes lack a built-in function."""


_OCLOC = _Route(
    intel.compilers,
    "put Intel's ocloc on the PATH (the intel-ocloc or intel-opencl-icd package): a recent release "
    "for Xe-LPG and later, a legacy one for Gen9 and Gen11",
)
_ROUTES: dict[tuple[Vendor, Language], _Route] = {
    ("nvidia", "cuda"): _Route(
        nvidia.cuda_compilers,
        "run `pip install nvidia-cuda-nvrtc` (nvidia-cuda-nvrtc-cu12 for GPUs before sm_75), "
        "or put nvcc on the PATH",
    ),
    ("nvidia", "ptx"): _Route(
        nvidia.ptx_compilers,
        "run `pip install --upgrade nvidia-nvjitlink` (nvidia-nvjitlink-cu12 for GPUs before "
        "sm_75), or put ptxas on the PATH",
    ),
    ("nvidia", "opencl"): _Route(
        nvidia.opencl_compilers,
        "name the attached GPU's OpenCL device (`launchcfg devices`), or run `apt install clang` "
        "and `pip install nvidia-nvjitlink` (nvidia-nvjitlink-cu12 for GPUs before sm_75)",
        "only NVIDIA's OpenCL driver can compile it: run this where the GPU is, and name its "
        "OpenCL device from `launchcfg devices`",
    ),
    ("amd", "hip"): _Route(
        amd.hip_compilers,
        "install ROCm's hipcc or hiprtc (`apt install hipcc`, or conda-forge's hip-runtime-amd) "
        "and set ROCM_PATH if it is not in /opt/rocm; a recent clang with lld is enough for "
        "kernels that use only the common built-in functions",
        "install ROCm's hipcc or hiprtc, and set ROCM_PATH if it is not in /opt/rocm",
    ),
    ("amd", "opencl"): _Route(
        amd.opencl_compilers,
        "install a recent clang with lld and ROCm's device libraries (`apt install clang lld "
        "rocm-device-libs`), and set ROCM_PATH if they are elsewhere",
        "install ROCm's device libraries (`apt install rocm-device-libs`), and set ROCM_PATH if "
        "they are elsewhere",
    ),
    ("intel", "opencl"): _OCLOC,
    ("intel", "spirv"): _OCLOC,
}


@dataclass(frozen=True)
class Compiled:
    binary: bytes
    compiler: str
    notes: tuple[str, ...]
    """For `Kernel.notes`: why the figures may differ from the vendor's compiler's."""


def can_compile(source: Source, device: Device) -> bool:
    """Whether the device takes this language at all, given the right compiler."""
    return why_not_compilable(source, device) is None


def installed_compilers(vendor: Vendor, language: Language) -> Iterable[Compiler]:
    return _ROUTES[vendor, language].compilers()


def with_instance(source: Source, name: str | None) -> Source:
    """Have a template kernel instantiated for a name such as `axpy<float, 4>`.

    A template has no code until something refers to it. Other names leave the source as it is.
    """
    if source.language not in ("cuda", "hip") or not name or not _TEMPLATE_ID.fullmatch(name):
        return source
    reference = f'\n#line 1 "the kernel name"\n__device__ auto launchcfg_instance = &{name};\n'
    return replace(source, content=text_bytes(source.content) + b"\n" + reference.encode())


def with_instance_marker(source: Source, name: str) -> Source:
    """Add a kernel, `INSTANCE_MARKER`, whose symbol spells that instance as the compiler does."""
    marker = f"\ntemplate <class F, F> __global__ void {INSTANCE_MARKER}() {{}}".encode()
    marked = replace(source, content=text_bytes(source.content) + marker)
    return with_instance(marked, f"{INSTANCE_MARKER}<decltype(&{name}), &{name} >")


def compile_with_notes(
    source: Source,
    device: Device,
    *,
    timeout_seconds: float = TIMEOUT_SECONDS,
    installed: Callable[[Vendor, Language], Iterable[Compiler]] = installed_compilers,
    is_abandoned: Callable[[], bool] = lambda: False,
) -> Compiled:
    """Try each installed compiler in turn, since each takes sources that another refuses."""
    if mismatch := why_not_compilable(source, device):
        raise InputError(mismatch)
    target = device.target or device.unlisted_target
    assert target is not None
    route = _ROUTES[device.vendor, source.language]
    failures: list[tuple[Compiler, str]] = []
    for compiler in _loadable_first(installed(device.vendor, source.language), device):
        try:
            with laid_out(source, target, timeout_seconds) as job:
                binary = compiler.build(replace(job, is_abandoned=is_abandoned))
        except CompilerFailedError as failure:
            failures.append((compiler, str(failure)))
            continue
        notes = [compiler.note] if compiler.note else []
        if _is_too_new(compiler, device):
            notes.append(_not_loadable(compiler, device, failures))
        return Compiled(binary, compiler.name, tuple(notes))
    raise _diagnosis(source, target, route, failures)


def _is_too_new(compiler: Compiler, device: Device) -> bool:
    return device.cuda_major is not None and (compiler.cuda_major() or 0) > device.cuda_major


def _loadable_first(compilers: Iterable[Compiler], device: Device) -> Iterator[Compiler]:
    """Those that are too new for the driver come last, since they can still give figures."""
    too_new = []
    for compiler in compilers:
        if _is_too_new(compiler, device):
            too_new.append(compiler)
        else:
            yield compiler
    yield from too_new


def _not_loadable(compiler: Compiler, device: Device, failures: list[tuple[Compiler, str]]) -> Note:
    major = device.cuda_major
    remedy = f"Run `pip install nvidia-cuda-nvrtc-cu{major} nvidia-nvjitlink-cu{major}`."
    for other, log in failures:
        if not _is_too_new(other, device):
            remedy = f"The {other.name} that suits it refused the code: {log.splitlines()[0]}"
    return Note(
        Doubt.LOADING,
        f"It was compiled by the {compiler.name} of CUDA {compiler.cuda_major()}, and the driver "
        f"loads binaries only up to CUDA {major}. {remedy}",
    )


def why_not_compilable(source: Source, device: Device) -> str | None:
    """The reason behind `can_compile`, as a message."""
    what = f"{label_of(source)} is {_LANGUAGE_NAMES[source.language]}"
    if (device.vendor, source.language) not in _ROUTES:
        vendors = [_VENDOR_NAMES[each] for each, language in _ROUTES if language == source.language]
        return f"{what}, which compiles for {' and '.join(vendors)} GPUs, not for {device.name}"
    target = device.target or device.unlisted_target
    if target is None:
        return f"{what}, and the driver of {device.name} does not name its architecture"
    if source.language == "ptx" and (written := _ptx_directive(source, "target")):
        wanted, own = (re.fullmatch(r"sm_(\d+)([af]?)", each) for each in (written, target))
        if wanted and own and not _ptx_runs_on(int(wanted[1]), wanted[2], int(own[1])):
            return f"{what} for {written}, which {device.name} ({target}) cannot run"
    return None


def _ptx_runs_on(number: int, suffix: str, device_number: int) -> bool:
    """PTX ISA, `.target`: plain goes forward, `f` within its family, `a` nowhere."""
    if suffix == "a":
        return number == device_number
    return number <= device_number and (not suffix or number // 10 == device_number // 10)


def _ptx_directive(source: Source, name: str) -> str | None:
    match = re.search(rf"^[ \t]*\.{name}\s+([\w.]+)".encode(), text_bytes(source.content), re.M)
    return match[1].decode() if match else None


def _diagnosis(
    source: Source, target: str, route: _Route, failures: list[tuple[Compiler, str]]
) -> InputError | DeviceUnavailableError:
    """Blame the source only if a compiler that refused it can build an empty kernel."""
    unusable = {}
    # The later compilers take more of the language, so their complaint is the real one; but a
    # substitute for the vendor's compiler speaks last.
    by_authority = sorted(failures, key=lambda each: each[0].note is None)
    for compiler, log in reversed(by_authority):
        try:
            with laid_out(_empty_kernel(source), target, TIMEOUT_SECONDS) as job:
                compiler.build(job)
        except CompilerFailedError as failure:
            unusable[compiler.name] = str(failure).splitlines()[0]
            continue
        message = (
            f"{compiler.name} cannot compile {label_of(source)} for {target}:\n{_shortened(log)}"
        )
        if compiler.note:
            symbols = list(dict.fromkeys(re.findall(r"\b_Z\w+", log)))[:_MAX_NAMED_FUNCTIONS]
            such_as = f", such as {', '.join(map(demangle, symbols))}" if symbols else ""
            message += (
                f"\nclang alone has only the common built-in functions. If the source calls others"
                f"{such_as}, {route.built_ins_remedy}."
            )
        return InputError(message)
    reasons = "".join(f"\n  {name}: {reason}" for name, reason in unusable.items())
    return DeviceUnavailableError(
        f"{label_of(source)} is {_LANGUAGE_NAMES[source.language]}, and no installed compiler "
        f"builds that for {target}: {route.remedy}{reasons}"
    )


def _empty_kernel(source: Source) -> Source:
    if source.language == "ptx":
        # With the source's own header, so that PTX newer than the assembler asks for an upgrade.
        version = _ptx_directive(source, "version") or "7.0"
        target = _ptx_directive(source, "target") or "sm_50"
        text = f".version {version}\n.target {target}\n.address_size 64\n.entry empty() {{ ret; }}"
        return Source(language="ptx", content=text.encode(), target=source.target)
    if source.language in ("opencl", "spirv"):
        return Source(language="opencl", content=b"kernel void empty(global int* p) { *p = 0; }")
    header = b"#include <hip/hip_runtime.h>\n" if source.language == "hip" else b""
    return replace(source, content=header + b"__global__ void empty() {}", path=None, options=())


def _shortened(log: str) -> str:
    lines = [line[:_MAX_LOG_LINE_LENGTH] for line in log.splitlines()]
    if len(lines) > _MAX_LOG_LINES:
        lines[_MAX_LOG_LINES:] = [f"... and {len(lines) - _MAX_LOG_LINES} more lines"]
    return "\n".join(lines)
