"""Who made a launch: the line of the user's source, or a vendor's or framework's library."""

import os
import re
import shutil
import subprocess
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from launchcfg.binaries.names import bare_name, short_name
from launchcfg.profiling.trace import Site, Stack

_ADDR2LINE_SECONDS = 30

# What lies between a program and the tracer.
_RUNTIME_OBJECTS = re.compile(r"tracer[-.]|lib(cupti|cuda|cudart|OpenCL|amdhip64|c|ffi)[-.]")
_LIBRARY_OBJECTS = re.compile(
    r"lib(cublas|cudnn|cufft|curand|cusolver|cusparse|cutensor|npp|nvjpeg|nccl|torch|magma"
    r"|rocblas|hipblas|rocfft|rocrand|rocsolver|rocsparse|MIOpen|rccl|mkl|dnnl|clblast|tensorflow"
    r"|onnxruntime)|xla_\w+_plugin"
)
# Header libraries and frameworks put their kernels in the program's own code.
_LIBRARY_KERNELS = re.compile(
    r"(at|c10|cub|thrust|cutlass|cudnn|rocprim|hipcub)::|cupy_|triton_(poi|red|per|tem)_"
    r"|[nr]ccl|__amd_rocclr_"
)
_LAUNCH_PLUMBING = re.compile(r"__device_stub|cudaLaunch|hipLaunchKernel")
_HEADERS = re.compile(r"^/usr/include/|/include/(crt/|cuda_runtime|hip/|CL/)")
_PYTHON_FRAME = re.compile(r'File "(.*)", line (\d+) in ')
_INSTALLED_PYTHON = re.compile(r"/(site|dist)-packages/|/lib/python3[.\d]*t?/|^<(?!std|str)")


class _Location(NamedTuple):
    function: str
    file: str
    line: int


def is_library_kernel(site: Site) -> bool:
    if _LIBRARY_KERNELS.match(short_name(site.key.symbol)):
        return True
    frames = _own_frames(site.stack)
    return bool(frames and _LIBRARY_OBJECTS.match(os.path.basename(frames[0][0])))


def source_lines(sites: Sequence[Site]) -> list[str | None]:
    """`solver.cu:88` for each, where the program is Python or was built with `-g`."""
    found = [site.stack and _python_line(site.stack) for site in sites]
    addresses = defaultdict(set)
    for site, line in zip(sites, found, strict=True):
        for file, address in () if line else _own_frames(site.stack):
            addresses[file].add(address)
    locations = {file: _locations(file, sorted(wanted)) for file, wanted in addresses.items()}
    return [
        line
        or _launching_line(
            site.key.symbol,
            (each for file, at in _own_frames(site.stack) for each in locations[file].get(at, ())),
        )
        for site, line in zip(sites, found, strict=True)
    ]


def _own_frames(stack: Stack | None) -> list[tuple[str, int]]:
    frames = stack.frames if stack else []
    return [each for each in frames if not _RUNTIME_OBJECTS.match(os.path.basename(each[0]))]


def _python_line(stack: Stack) -> str | None:
    """The innermost frame of the user's own code, or else the innermost of all."""
    frames = [(_unescaped(file), int(line)) for file, line in _PYTHON_FRAME.findall(stack.python)]
    own = [frame for frame in frames if not _INSTALLED_PYTHON.search(frame[0])]
    return _written(*(own or frames)[0]) if frames else None


def _unescaped(path: str) -> str:
    """CPython writes each character outside ASCII as an escape."""
    escape = r"\\(?:x[0-9a-f]{2}|u[0-9a-f]{4}|U000[0-9a-f]{5})"
    return re.sub(escape, lambda found: chr(int(found[0][2:], 16)), path)


def _launching_line(symbol: str, locations: Iterable[_Location]) -> str | None:
    """`<<<>>>` calls a host function with the kernel's own name, which calls a stub."""
    is_after_stub = False
    for function, file, line in locations:
        is_wrapper = is_after_stub and bare_name(function).partition("<")[0] == bare_name(symbol)
        is_after_stub = file.endswith(".stub.c") or bool(_LAUNCH_PLUMBING.search(function))
        if line and not (is_wrapper or is_after_stub or _HEADERS.search(file)):
            return _written(file, line)
    return None


def _locations(file: str, addresses: Sequence[int]) -> dict[int, list[_Location]]:
    """For each address, the function that holds it and those that it was inlined into."""
    tool = shutil.which("addr2line") or shutil.which("llvm-addr2line")
    if tool is None:
        return {}
    try:
        answer = subprocess.run(
            [tool, "-a", "-f", "-i", "-e", file],
            input="".join(f"{address:#x}\n" for address in addresses).encode(),
            capture_output=True,
            timeout=_ADDR2LINE_SECONDS,
            check=False,
        )
    except (OSError, subprocess.TimeoutExpired):
        return {}
    _, *parts = re.split(r"(?m)^(0x[0-9a-f]+)\n", os.fsdecode(answer.stdout))
    return {
        int(address, 16): [
            _Location(function, path, 0 if line == "?" else int(line))
            for function, path, line in re.findall(r"(?m)^(.*)\n(.*):(\d+|\?)(?: \(.*\))?$", text)
        ]
        for address, text in zip(parts[::2], parts[1::2], strict=True)
    }


def _written(file: str, line: int) -> str:
    """From the working folder, if it lies below that."""
    return f"{os.path.normpath(file).removeprefix(os.getcwd() + os.sep)}:{line}"
