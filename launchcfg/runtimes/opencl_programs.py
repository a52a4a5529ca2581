"""Building programs with an OpenCL driver, and describing their kernels."""

import dataclasses
import math
import os
import re
import warnings
from functools import cache
from pathlib import Path
from typing import Any, Literal

from launchcfg.binaries.reading import read_contents
from launchcfg.compilers.job import Job, label_of, laid_out
from launchcfg.model.code import Image, Source
from launchcfg.model.device import Device
from launchcfg.model.errors import DeviceUnavailableError, InputError
from launchcfg.model.kernel import Kernel, Parameter
from launchcfg.runtimes.attached import split_address
from launchcfg.runtimes.opencl_devices import binding, native_devices
from launchcfg.runtimes.opencl_vendors import table_device
from launchcfg.runtimes.protocol import DriverError

_OLDEST_PYOPENCL = (2026, 1, 2)
_ARGUMENT_INFO = "-cl-kernel-arg-info"
_NVIDIA_EXTENSION = "cl_nv_compiler_options"
_NVIDIA_VERBOSE = "-cl-nv-verbose"
_MAX_LOG_CHARACTERS = 10_000
_OPAQUE_TYPES = re.compile(r"image\dd\w*|sampler_t|queue_t|pipe\b.*")


class SourceImage(Image):
    """The code of a kernel whose driver keeps its binaries to itself: what to build it from."""

    __slots__ = ("source",)

    def __init__(self, source: Source) -> None:
        super().__init__("opencl", source.content)
        self.source = source

    @property
    def digest(self) -> str:
        from launchcfg.store.identity import source_digest

        if self._digest is None:
            self._digest = source_digest(self.source)
        return self._digest

    def __eq__(self, other: object) -> bool:
        return isinstance(other, SourceImage) and self.source == other.source

    def __hash__(self) -> int:
        return hash(self.source)

    def __reduce__(self) -> tuple[Any, ...]:
        return SourceImage, (self.source,)


def build_kernels(source: Source, device: Device) -> list[Kernel]:
    assert device.address is not None
    if source.language not in ("opencl", "spirv"):
        raise InputError(f"{device.address} builds OpenCL C and SPIR-V, not {label_of(source)}")
    native = native_devices()[split_address(device.address)[1]]
    program = built_program(_context_on(native), native, source)
    return [_described(each, program, native, source) for each in program.all_kernels()]


def kernel_of(cl_kernel: Any, native: Any) -> Kernel:
    """Describe a caller's pyopencl kernel, as built for one pyopencl device."""
    cl = binding()
    program = cl_kernel.get_info(cl.kernel_info.PROGRAM)
    text = program.get_info(cl.program_info.SOURCE)
    if not text:
        return _described(cl_kernel, program, native, None)
    options = program.get_build_info(native, cl.program_build_info.OPTIONS)
    words = (word.replace('"', "") for word in re.findall(r'(?:[^\s"]|"[^"]*")+', options))
    source = Source(language="opencl", content=text.encode(), options=tuple(words))
    if _NVIDIA_EXTENSION in native.extensions:
        # Only a build that asks for them logs its registers.
        program = built_program(_context_on(native), native, source)
        cl_kernel = cl.Kernel(program, cl_kernel.function_name)
    return _described(cl_kernel, program, native, source)


def built_program(context: Any, native: Any, code: Image | Source) -> Any:
    """Build for one device. pyopencl's `Program` would add a cache and leave files behind."""
    cl = binding()
    if isinstance(code, SourceImage):
        code = code.source
    try:
        if isinstance(code, Image):
            return _built(cl._Program(context, [native], [code.read()]), native, [], "the binary")
        with laid_out(code, native.name, math.inf) as job:
            program, options = _from_source(context, native, job)
            return _built(program, native, options, label_of(code))
    except cl.Error as error:
        raise DriverError(f"{native.name.strip()} does not take this code: {error}") from None


def _built(program: Any, native: Any, options: list[str], label: str) -> Any:
    cl = binding()
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", cl.CompilerWarning)
            program.build(" ".join(options).encode(), [native])
    except cl.Error as error:
        log = program.get_build_info(native, cl.program_build_info.LOG).strip() or str(error)
        raise InputError(
            f"{native.name.strip()} cannot build {label}:\n{log[:_MAX_LOG_CHARACTERS]}"
        ) from None
    return program


@cache
def _context_on(native: Any) -> Any:
    cl = binding()
    try:
        return cl.Context([native])
    except cl.Error as error:
        raise DriverError(f"{native.name.strip()} cannot be opened: {error}") from None


def _from_source(context: Any, native: Any, job: Job) -> tuple[Any, list[str]]:
    cl = binding()
    content = job.file.read_bytes()
    if job.source.language == "spirv":
        if "cl_khr_il_program" not in native.extensions:
            raise DeviceUnavailableError(
                f"the OpenCL driver of {native.name.strip()} does not take SPIR-V: give it the "
                "OpenCL C source"
            )
        return cl._cl._create_program_with_il(context, content), job.flags.others
    # An include folder may be a link in the job's folder, which is not the current one.
    options = [
        f"-I {_quoted(job.folder / word[2:])}" if word.startswith("-I") else word
        for word in job.preprocessor_flags()
    ]
    options += [*job.flags.others, _ARGUMENT_INFO]
    if _NVIDIA_EXTENSION in native.extensions:
        # A hit in NVIDIA's cache has no log, and misses changes to included files.
        content += f"// {os.urandom(8).hex()}\n".encode()
        options.append(_NVIDIA_VERBOSE)
    if cl.VERSION < _OLDEST_PYOPENCL:
        raise DeviceUnavailableError(
            f"pyopencl {cl.VERSION_TEXT} is too old to build source from bytes: run "
            "`pip install --upgrade pyopencl`"
        )
    return cl._Program(context, content), options


def _quoted(folder: Path) -> str:
    """For Windows, where no link stands in for a folder with a space in its name."""
    return f'"{folder}"' if " " in str(folder) else str(folder)


def _described(cl_kernel: Any, program: Any, native: Any, source: Source | None) -> Kernel:
    cl = binding()

    def query(name: str) -> Any:
        return cl_kernel.get_work_group_info(getattr(cl.kernel_work_group_info, name), native)

    name = cl_kernel.function_name
    required = tuple(query("COMPILE_WORK_GROUP_SIZE"))
    kernel = Kernel(
        name=name,
        shared_bytes=query("LOCAL_MEM_SIZE"),
        max_threads=query("WORK_GROUP_SIZE"),
        required_threads=required if all(required) else None,
        parameters=_parameters(cl_kernel),
    )
    # Asked for a binary, PoCL compiles every kernel, gives other bytes from run to run, and for a
    # linked program crashes.
    if not native.type & cl.device_type.GPU:
        return dataclasses.replace(kernel, image=SourceImage(source) if source else None)
    devices = program.get_info(cl.program_info.DEVICES)
    binary = bytes(program.get_info(cl.program_info.BINARIES)[devices.index(native)])
    if _NVIDIA_EXTENSION in native.extensions:
        log = program.get_build_info(native, cl.program_build_info.LOG)
        return dataclasses.replace(kernel, image=Image("opencl", binary), **_logged(log, name))
    compiled = _kernels_in(binary).get(name)
    if compiled is None:
        image = Image("opencl", binary) if source is None else SourceImage(source)
        return dataclasses.replace(kernel, image=image)
    bound = min(each for each in (compiled.max_threads, kernel.max_threads) if each is not None)
    parameters = _merged(kernel.parameters, compiled.parameters)
    if table_device(native) is None:
        # Nothing says what such a device runs, but its own driver has just built this.
        compiled = dataclasses.replace(compiled, target=None, features=())
    return dataclasses.replace(compiled, max_threads=bound, parameters=parameters)


def _kernels_in(binary: bytes) -> dict[str | None, Kernel]:
    try:
        return {kernel.name: kernel for kernel in read_contents(binary).kernels}
    except InputError:
        return {}


def _logged(log: str, name: str) -> dict[str, Any]:
    """The figures that ptxas printed for one kernel of NVIDIA's OpenCL."""
    entries = log.split("Compiling entry function ")
    entry = next((each for each in entries if each.startswith(f"'{name}'")), "")

    def figure(pattern: str) -> int | None:
        match = re.search(pattern, entry)
        return int(match[1]) if match else None

    registers = figure(r"Used (\d+) registers")
    if registers is None:
        return {}
    return {
        "registers": registers,
        "barriers": figure(r"used (\d+) barriers"),
        "shared_bytes": figure(r"(\d+) bytes smem") or 0,
        "scratch_bytes": figure(r"(\d+) bytes stack frame"),
        "spill_bytes": figure(r"(\d+) bytes spill stores"),
        # The driver answers 256 whatever the kernel, and launches more. Registers set the limit.
        "max_threads": None,
    }


def _merged(
    queried: tuple[Parameter, ...] | None, stored: tuple[Parameter, ...] | None
) -> tuple[Parameter, ...] | None:
    """The driver knows names and types best, and the binary knows sizes."""
    if queried is None or stored is None or len(queried) != len(stored):
        return queried
    return tuple(
        dataclasses.replace(
            known,
            name=asked.name or known.name,
            kind=asked.kind or known.kind,
            type_name=asked.type_name or known.type_name,
        )
        for asked, known in zip(queried, stored, strict=True)
    )


def _parameters(cl_kernel: Any) -> tuple[Parameter, ...]:
    cl = binding()
    try:
        return tuple(_parameter(cl_kernel, position) for position in range(cl_kernel.num_args))
    except cl.Error:
        return (Parameter(),) * int(cl_kernel.num_args)


def _parameter(cl_kernel: Any, position: int) -> Parameter:
    cl = binding()
    spaces = cl.kernel_arg_address_qualifier
    name, type_name, space, qualifiers = (
        cl_kernel.get_arg_info(position, getattr(cl.kernel_arg_info, each))
        for each in ("NAME", "TYPE_NAME", "ADDRESS_QUALIFIER", "TYPE_QUALIFIER")
    )
    kind: Literal["buffer", "value", "shared", "other"]
    if _OPAQUE_TYPES.fullmatch(type_name):
        kind = "other"
    elif space == spaces.PRIVATE:
        kind = "value"
    else:
        kind = "shared" if space == spaces.LOCAL else "buffer"
    if space == spaces.CONSTANT or qualifiers & cl.kernel_arg_type_qualifier.CONST:
        type_name = f"const {type_name}"
    return Parameter(name=name, kind=kind, type_name=type_name)
