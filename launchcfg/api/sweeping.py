"""`sweep`."""

import math
import numbers
import shlex
import time
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Executor
from typing import Any

from launchcfg.api.sweep_result import Sweep
from launchcfg.frameworks.adapting import for_arguments
from launchcfg.loading.device_lookup import DeviceLike
from launchcfg.model.errors import InputError, LaunchcfgWarning
from launchcfg.model.formula import Formula
from launchcfg.model.integers import extents, is_sequence
from launchcfg.model.launch import Launch
from launchcfg.reports.sweep_progress import progress_bar
from launchcfg.searching.parameters import Where
from launchcfg.sizing.options import Options, PerBlock, PerThread, ScalarValues, SharedSize
from launchcfg.sweeps.device_choice import DeviceChoice
from launchcfg.sweeps.opening import opened_worker
from launchcfg.sweeps.parameters import OptionFormulas, Tuning, n_variables
from launchcfg.sweeps.request import Request

__all__ = ["Sweep", "sweep"]

DEFAULT_N = 1 << 20
DEFAULT_TIMEOUT_SECONDS = 10.0
DEFAULT_BUDGET_SECONDS = 3.0

_LONGEST_SECONDS = 1e6

Formulas = str | Sequence[str | float]
Amount = str | float | Callable[[Any], float] | None


def sweep(
    kernel: Any,
    n: Any = DEFAULT_N,
    *,
    args: Sequence[Any] | Callable[[Launch[Any]], Sequence[Any]] | None = None,
    check: Callable[..., Any] | Sequence[Any] | Mapping[Any, Any] | None = None,
    symbols: Mapping[str, Any] | None = None,
    baseline: int | Sequence[int] | None = None,
    remember: bool | None = None,
    device: DeviceLike | None = None,
    shared: SharedSize | str = 0,
    per_thread: PerThread | Formulas = 1,
    per_block: PerBlock | Formulas | None = None,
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
    parameters: Mapping[str, Iterable[Any]] | None = None,
    where: Where | Sequence[Where] | None = None,
    max_registers: Iterable[int | None] | None = None,
    evaluations: int | None = None,
    seed: int = 0,
    executor: Executor | None = None,
    bytes: Amount = None,
    flops: Amount = None,
    counters: bool = False,
    in_process: bool | None = None,
    progress: bool | None = None,
) -> Sweep:
    """Time every sensible launch on an attached device, and check what each one computes.

    `args` lists the kernel's arguments: arrays of any kind, numbers, structs, or text such as
    `"f32[blocks]"`. It may be a function of the launch, and is guessed if left out. The arrays are
    copied, and never changed. A struct with buffers in it is a tuple, a dict or text such as
    `"{f32[n],i32=n}"`. `symbols` gives the contents of `__constant__` and `__device__` variables.

    `baseline` is the block that you use now. Gains are given over it, it wins any tie, and with
    no `check` its results are the reference.

    `check` is a function of the arguments after a launch, or a list or dict that gives a buffer its
    expected values, `"sum"` or `"skip"`. With no reference, sizes are compared with each other.
    `tolerance` is relative, for floats.

    `parameters` gives the values of macros or template arguments to tune with the block, and
    `max_registers` the register caps. `where` says which combinations make sense, and `shared`,
    `per_thread`, `per_block` and text among `args` may be formulas in them. A space of more than
    `evaluations` configurations (100) is searched. An `executor` spreads the trials over like GPUs.

    A sound sweep's winner is stored for `suggest(..., tuned=True)`; `remember` overrides that.
    `timeout` limits one launch, and `budget` the timing, in seconds. `bytes` and `flops` are one
    launch's, as numbers or formulas in n, for a roofline. `counters` reads them from NVIDIA's
    hardware instead, with the achieved occupancy. `in_process` launches a framework's own loaded
    function, with no protection from a crash or a hang. The rest are as for `suggest`.
    """
    began = time.monotonic()
    sizes = extents(n, "n")
    if 0 in sizes:
        raise InputError("n is 0, so there is nothing to time")
    n = sizes if is_sequence(n) else sizes[0]
    tuning = Tuning.checked(
        len(sizes),
        parameters=parameters,
        block_macros=_words(
            block_macro, "block_macro", lambda text: text.replace(",", " ").split()
        ),
        max_registers=max_registers,
        where=where,
        evaluations=evaluations,
        seed=seed,
        executor=executor,
    )
    if in_process and executor is not None:
        raise InputError("in_process launches this process's own function, so it takes no executor")
    formulas = OptionFormulas(
        tuning.names if tuning else (), shared=shared, per_thread=per_thread, per_block=per_block
    )
    options = Options.checked(
        **formulas.plain,
        threads=threads,
        max_threads=max_threads,
        power_of_two=power_of_two,
        exact=exact,
        grid_stride=grid_stride,
        cooperative=cooperative,
        scalars=scalars,
        strict=strict,
    )
    kernel = for_arguments(kernel, args)
    request = Request(
        n=n,
        options=options,
        formulas=formulas,
        args=args,
        symbols=_symbols(symbols),
        check=check,
        tolerance=None if tolerance is None else _number(tolerance, "tolerance", 0, 1),
        baseline=None if baseline is None else extents(baseline, "baseline", minimum=1),
        tuning=tuning,
        cold=bool(cold),
        timeout_seconds=_number(timeout, "timeout", math.ulp(0), _LONGEST_SECONDS),
        budget_seconds=_number(budget, "budget", 0, math.inf),
        moved_bytes=_amount(bytes, "bytes", n),
        flops=_amount(flops, "flops", n),
        counters=bool(counters),
        remember=remember,
        began=began,
        choice=DeviceChoice(kernel, device, _words(compiler_flags, "compiler_flags", shlex.split)),
    )
    with opened_worker(request, in_process) as worker:
        from launchcfg.sweeps.run import run_sweep

        with progress_bar(progress) as show_progress:
            result = run_sweep(request, worker, show_progress)
    for warning in result.warnings:
        warnings.warn(warning, LaunchcfgWarning, stacklevel=2)
    return Sweep(result)


def _symbols(given: Any) -> Mapping[str, Any]:
    if given is None:
        return {}
    if not (isinstance(given, Mapping) and all(isinstance(name, str) for name in given)):
        raise InputError(f"symbols must map variables' names to their contents, not {given!r:.60}")
    return given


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
        values = n_variables(n)
        given = Formula(given, what, values).value(values)
    return _number(given(n) if callable(given) else given, what, 0, 1e30)
