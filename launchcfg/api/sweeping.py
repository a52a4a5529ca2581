"""`sweep`."""

import importlib
import math
import numbers
import shlex
import tempfile
import time
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from typing import Any

from launchcfg.api.sweep_result import Sweep
from launchcfg.frameworks.origin import origin_of
from launchcfg.loading.device_lookup import DeviceLike
from launchcfg.model.device import Device
from launchcfg.model.errors import DeviceUnavailableError, InputError, LaunchcfgWarning
from launchcfg.model.formula import Formula
from launchcfg.model.integers import as_shape, extents, is_sequence
from launchcfg.model.kernel import Kernel
from launchcfg.model.launch import Launch
from launchcfg.reports.sweep_progress import progress_bar
from launchcfg.sizing.options import Options, PerBlock, PerThread, ScalarValues, SharedSize
from launchcfg.sweeps.device_choice import DeviceChoice
from launchcfg.worker.client import LocalWorker, ProcessWorker, Worker

__all__ = ["Sweep", "sweep"]

DEFAULT_N = 1 << 20
DEFAULT_TIMEOUT_SECONDS = 10.0
DEFAULT_BUDGET_SECONDS = 3.0

_LONGEST_SECONDS = 1e6

Amount = str | float | Callable[[Any], float] | None


def sweep(
    kernel: Any,
    n: Any = DEFAULT_N,
    *,
    args: Sequence[Any] | Callable[[Launch[Any]], Sequence[Any]] | None = None,
    check: Callable[..., Any] | Sequence[Any] | Mapping[Any, Any] | None = None,
    remember: bool | None = None,
    device: DeviceLike | None = None,
    shared: SharedSize = 0,
    per_thread: PerThread = 1,
    per_block: PerBlock | None = None,
    threads: Any = None,
    max_threads: int | None = None,
    power_of_two: bool | None = None,
    exact: bool = False,
    grid_stride: bool = False,
    cooperative: bool = False,
    scalars: ScalarValues | None = None,
    strict: bool = False,
    tolerance: float | None = None,
    cold: bool = False,
    timeout: float = DEFAULT_TIMEOUT_SECONDS,
    budget: float = DEFAULT_BUDGET_SECONDS,
    compiler_flags: str | Sequence[str] = (),
    block_macro: str | Sequence[str] = (),
    bytes: Amount = None,
    flops: Amount = None,
    in_process: bool | None = None,
    progress: bool | None = None,
) -> Sweep:
    """Time every sensible launch on an attached device, and check what each one computes.

    `args` lists the kernel's arguments: arrays of any kind, numbers, structs, or text such as
    `"f32[blocks]"`. It may be a function of the launch, and is guessed if left out. The arrays are
    copied, and never changed.

    `check` is a function of the arguments after a launch, or a list or dict that gives a buffer its
    expected values, `"sum"` or `"skip"`. With no reference, sizes are compared with each other.
    `tolerance` is relative, for floats.

    A sound sweep's winner is stored for `suggest(..., tuned=True)`; `remember` overrides that.
    `timeout` limits one launch, and `budget` the timing, in seconds. `bytes` and `flops` are one
    launch's, as numbers or formulas in n, for a roofline. `in_process` launches a framework's own
    loaded function, with no protection from a crash or a hang. The rest are as for `suggest`.
    """
    began = time.monotonic()
    sizes = extents(n, "n")
    if 0 in sizes:
        raise InputError("n is 0, so there is nothing to time")
    n = sizes if is_sequence(n) else sizes[0]
    options = Options.checked(
        shared=shared,
        per_thread=per_thread,
        per_block=per_block,
        threads=threads,
        max_threads=max_threads,
        power_of_two=power_of_two,
        exact=exact,
        grid_stride=grid_stride,
        cooperative=cooperative,
        scalars=scalars,
        strict=strict,
    )
    timeout_seconds = _number(timeout, "timeout", math.ulp(0), _LONGEST_SECONDS)
    budget_seconds = _number(budget, "budget", 0, math.inf)
    tolerance = None if tolerance is None else _number(tolerance, "tolerance", 0, 1)
    work = _amount(bytes, "bytes", n), _amount(flops, "flops", n)
    macros = _words(block_macro, "block_macro", lambda text: text.replace(",", " ").split())
    target = DeviceChoice(kernel, device, _words(compiler_flags, "compiler_flags", shlex.split))

    with ExitStack() as cleanup:
        try:
            folder = cleanup.enter_context(
                tempfile.TemporaryDirectory(prefix="launchcfg-", ignore_cleanup_errors=True)
            )
        except OSError as error:
            raise DeviceUnavailableError(f"a sweep needs a temporary folder: {error}") from None
        worker, chosen = _opened(target, in_process, folder, timeout_seconds, cleanup)

        from launchcfg.sweeps.measurement import Request
        from launchcfg.sweeps.run import SweepRun

        try:
            run = SweepRun(target.kernel, chosen, options, n, macros, worker)
        except DeviceUnavailableError as error:
            # Whether a driver takes SPIR-V shows only now.
            raise target.no_device(str(error)) if target.is_spirv else error from None
        request = Request(
            n=n,
            args=args,
            check=check,
            tolerance=tolerance,
            cooperative=run.plan.options.cooperative,
            cold=bool(cold),
            budget_seconds=budget_seconds,
        )
        with progress_bar(progress) as show:
            result = run.result(request, folder, work, show, began)

    run.remember(result, remember)
    for warning in result.warnings:
        warnings.warn(warning, LaunchcfgWarning, stacklevel=2)
    return Sweep(result)


def _opened(
    target: DeviceChoice,
    in_process: bool | None,
    folder: str,
    timeout_seconds: float,
    cleanup: ExitStack,
) -> tuple[Worker, Device]:
    kernel = target.kernel
    origin = origin_of(kernel) if isinstance(kernel, Kernel) else None
    has_handle = origin is not None and origin.kind != "cl_kernel"
    if in_process is None:
        in_process = has_handle and isinstance(kernel, Kernel) and kernel.image is None
    if in_process:
        if origin is None or not has_handle:
            raise InputError("in_process is for a CUDA or HIP function that a framework has loaded")
        _import_numerics()
        local = LocalWorker(target.choose([origin.device], {}), (origin.kind, origin.handle))
        cleanup.callback(local.close)
        return local, origin.device
    if isinstance(kernel, Kernel) and kernel.image is None and has_handle:
        raise InputError(f"the binary of {kernel.name} cannot be had, so it runs only in_process")
    worker = ProcessWorker(target.runtimes, folder, timeout_seconds)
    cleanup.callback(worker.close)
    try:
        # While the worker's driver starts.
        _import_numerics()
    finally:
        # A missing device is the better explanation, since its remedy brings NumPy too.
        device = target.choose(*worker.devices())
    # A compiler and a context each take 100 MB or so, which need not be held at once.
    worker.open(device, on_first_use=not isinstance(kernel, Kernel) and bool(kernel.sources))
    return worker, device


def _import_numerics() -> None:
    try:
        importlib.import_module("scipy.special")
    except ImportError:
        raise DeviceUnavailableError(
            "a sweep needs NumPy and SciPy: run `pip install numpy scipy`"
        ) from None
    importlib.import_module("launchcfg.sweeps.run")


def _words(given: Any, what: str, split: Callable[[str], list[str]]) -> tuple[str, ...]:
    try:
        words = split(given) if isinstance(given, str) else given or ()
    except ValueError as error:
        raise InputError(f"{what} cannot be split into words: {error}") from None
    if not (isinstance(words, list | tuple) and all(isinstance(word, str) for word in words)):
        raise InputError(f"{what} must be text or a list of words, not {given!r:.60}")
    return tuple(words)


def _number(value: Any, what: str, least: float, most: float) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise InputError(f"{what} must be a number, not {value!r:.60}")
    number: Any = value
    if not least <= number <= most:
        limit = "" if most == math.inf else f" and at most {most:g}"
        raise InputError(f"{what} must be {'above' if least else 'at least'} 0{limit}, not {value}")
    return float(value)


def _amount(given: Amount, what: str, n: Any) -> float | None:
    if given is None:
        return None
    if isinstance(given, str):
        x, y, z = as_shape(n)
        values = {"n": x * y * z, "nx": x, "ny": y, "nz": z}
        given = Formula(given, what, values).value(values)
    return _number(given(n) if callable(given) else given, what, 0, 1e30)
