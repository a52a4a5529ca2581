"""The builds that a sweep launches: one, or one for each combination of the parameters' values."""

import dataclasses
import re
import threading
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from launchcfg.compilers.build_cache import BuildCache
from launchcfg.compilers.job import label_of
from launchcfg.compilers.parameters import ParameterizedSource, with_register_cap
from launchcfg.loading.by_name import KernelNameError
from launchcfg.loading.from_source import build_kernel, build_kernels, source_for
from launchcfg.loading.portable import runs_on
from launchcfg.loading.resolving import resolve
from launchcfg.model.code import Source
from launchcfg.model.device import Device
from launchcfg.model.errors import InputError
from launchcfg.model.integers import extents
from launchcfg.model.kernel import Kernel
from launchcfg.sweeps.parameters import REGISTER_CAP, Tuning, Values
from launchcfg.sweeps.request import Request
from launchcfg.worker.client import CompilerLostError, ProcessWorker, Worker

# A kernel with a block macro is compiled at one of these to learn what does not depend on it.
_TRIAL_BLOCKS = {1: (128, 64, 256, 32), 2: ((16, 16), (8, 8), (32, 32)), 3: ((4, 4, 4), (8, 8, 8))}


class Builds:
    """Several threads may ask for builds at once, if `are_parallel`."""

    def __init__(self, request: Request, worker: Worker) -> None:
        """Raises `InputError` for a parameter that cannot reach the kernel."""
        self._kernel = kernel = request.choice.kernel
        self._device = worker.device
        self._worker = worker
        self.cache = BuildCache()
        self._built: dict[str, Kernel | InputError] = {}
        self._locks: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)
        self._compiled_names: list[str] = []
        # OpenCL is built by the worker, which does one thing at a time.
        self.are_parallel = self._device.runtime != "opencl"
        is_tuned = request.tuning is not None and REGISTER_CAP in request.tuning.values
        sources = kernel.sources if is_tuned or not isinstance(kernel, Kernel) else ()
        self.source = source_for(sources, self._device)
        """The text that they come from, which may say what the arguments are."""
        self.names_for_code_alone: list[str] = []
        """The parameters that can change a trial's time only through the compiler."""
        if request.tuning is not None:
            in_arguments = _words_in(request.args)
            self._prepare(request.tuning, in_arguments)
            in_launch = in_arguments | _words_in(request.formulas.texts)
            names = request.tuning.code_names
            self.names_for_code_alone = [name for name in names if name not in in_launch]

    @property
    def flags(self) -> tuple[str, ...]:
        """Those that the caller gave the compiler."""
        return self.source.options if self.source else ()

    def kernels_in(self, source: Source, device: Device) -> list[Kernel]:
        if device.runtime == "opencl" and isinstance(self._worker, ProcessWorker):
            return self._worker.build(source)
        if self._compiled_names:
            return build_kernels(source, device, self.cache.compile)
        return build_kernels(source, device)

    def only(self) -> Kernel:
        """The one that `suggest` would size."""
        kernel, device = self._kernel, self._device
        builds = (kernel,) if isinstance(kernel, Kernel) else kernel.builds
        if self.source is None or any(runs_on(build, device) for build in builds):
            return resolve(kernel, device)[0]
        return build_kernel(self.source, kernel.name, device, self.kernels_in)

    def with_values(self, values: Values) -> Kernel:
        """Each is compiled once. Raises `InputError` with the log if it does not compile."""
        compiled = {name: values[name] for name in self._compiled_names if name in values}
        key = repr(compiled)
        with self._locks[key]:
            if key not in self._built:
                try:
                    self._built[key] = self._compiled(compiled)
                except InputError as error:
                    self._built[key] = error
                except CompilerLostError as error:
                    self._built[key] = InputError(str(error))
        if isinstance(built := self._built[key], InputError):
            raise built
        return built

    def check_name(self, values: Values) -> None:
        """Raise if this build compiles and the kernel's name fails in it, as it would in all."""
        try:
            self.with_values(values)
        except KernelNameError:
            raise
        except InputError:
            pass  # That is one trial's failure.

    def flags_for(self, values: Values) -> tuple[str, ...]:
        """Those that the values add to the caller's."""
        compiled = {name: values[name] for name in self._compiled_names}
        return self._source_for(compiled)[0].options[len(self.flags) :] if compiled else ()

    def for_any_block(self, macros: Sequence[str], listed: Sequence[Any]) -> Kernel:
        """One build, less the limits that come from its block size, to choose the sizes by."""
        shapes = [each for each in listed if len(extents(each, "threads")) == len(macros)]
        errors = []
        for threads in (*shapes, *_TRIAL_BLOCKS[len(macros)]):
            try:
                kernel = self.with_values(
                    dict(zip(macros, extents(threads, "threads"), strict=True))
                )
            except InputError as error:
                errors.append(error)
            else:
                return dataclasses.replace(
                    kernel, max_threads=None, required_threads=None, shared_bytes=None
                )
        raise errors[0]

    def _prepare(self, tuning: Tuning, in_arguments: set[str]) -> None:
        source, names = self.source, tuning.code_names
        is_text = source is not None and source.language not in ("ptx", "spirv")
        if tuning.block_macros and not is_text:
            raise InputError("a block macro needs source: this kernel is compiled already")
        used: list[str] = []
        if source is not None:
            settable = (*names, *tuning.block_macros)
            self._text = ParameterizedSource(source, self._kernel.name, settable)
            used = [name for name in names if self._text.uses(name)]
            self._text.check_settable([*used, *tuning.sides])
        if unused := [name for name in names if name not in {*used, *in_arguments}]:
            why = "this kernel is compiled already"
            if source is not None and is_text:
                why = f"{label_of(source)} never uses it"
            raise InputError(f"the parameter {unused[0]} would change nothing: {why}")
        for name in used:
            is_varied = len(tuning.values[name]) > 1 and name not in in_arguments
            if is_varied and source is not None and not self._text.uses_value_of(name):
                raise InputError(
                    f"the parameter {name} would change nothing: {label_of(source)} never uses its "
                    f"value. Every value defines it, so test it with `#if`, and not with `#ifdef`"
                )
        self._compiled_names = [*used, *dict.fromkeys(tuning.block_macros)]
        if REGISTER_CAP in tuning.values:
            if source is None:
                raise InputError(
                    f"{REGISTER_CAP} needs source or PTX: this kernel is compiled already"
                )
            with_register_cap(source, self._device, 1)  # It raises if this compiler takes none.
            self._compiled_names.append(REGISTER_CAP)

    def _source_for(self, values: Values) -> tuple[Source, str | None]:
        macros = dict(values)
        cap = macros.pop(REGISTER_CAP, None)
        source, name = self._text.with_values(macros)
        return (source if cap is None else with_register_cap(source, self._device, cap)), name

    def _compiled(self, values: Values) -> Kernel:
        if all(value is None for value in values.values()):
            return self.only()
        return build_kernel(*self._source_for(values), self._device, self.kernels_in)


def _words_in(args: Any) -> set[str]:
    """The names that the formulas among the arguments may use."""
    if isinstance(args, str):
        return set(re.findall(r"\w+", args))
    members = args.values() if isinstance(args, dict) else args
    is_nested = isinstance(args, list | tuple | dict)
    return {word for each in members for word in _words_in(each)} if is_nested else set()
