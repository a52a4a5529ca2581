"""NVIDIA's profiling library: where it is, and its hardware counters for one launch.

It is called through ctypes, since cupti-python has no range profiler. The metrics are those that
Nsight Compute reports.
"""

import ctypes
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from ctypes import c_char_p, c_int, c_size_t, c_uint8, c_uint16, c_uint32, c_void_p
from typing import Any

from launchcfg.compilers.toolkits import cuda_roots, libraries
from launchcfg.model.counters import Counters
from launchcfg.runtimes.protocol import CountersUnavailableError

NO_CUPTI = "NVIDIA's CUPTI library was not found: run `pip install 'launchcfg[cuda]'`"

_OCCUPANCY = "sm__warps_active.avg.pct_of_peak_sustained_active"
_DRAM_BYTES = "dram__bytes.sum"
_OPERATIONS = {"add": 1, "mul": 1, "fma": 2}
# Half precision works on pairs.
_PRECISIONS = {"flops_f16": ("h", 2), "flops_f32": ("f", 1), "flops_f64": ("d", 1)}
_FLOP_WEIGHTS = {
    field: {
        f"smsp__sass_thread_inst_executed_op_{letter}{name}_pred_on.sum": lanes * weight
        for name, weight in _OPERATIONS.items()
    }
    for field, (letter, lanes) in _PRECISIONS.items()
}

# Each list takes one pass. Between passes CUPTI restores memory, which would count as traffic.
PASSES = (
    (_OCCUPANCY, _DRAM_BYTES),
    tuple(metric for weights in _FLOP_WEIGHTS.values() for metric in weights),
)

_RANGE_PROFILER, _AUTO_RANGE, _KERNEL_REPLAY = 0, 1, 2
_NO_PERMISSION = 35, 40
_PERMISSION_ADVICE = (
    "NVIDIA's driver keeps them for administrators: run as root or with CAP_SYS_ADMIN, or ask for "
    "the module option NVreg_RestrictProfilingToAdminUsers=0"
)


Launcher = Callable[[AbstractContextManager[None]], None]
"""Prepares the device, and then launches once and waits, inside the context that it is given."""


def cupti_libraries() -> list[str]:
    """Every copy, the preferred first."""
    roots = cuda_roots()
    return libraries("cupti", [*roots, *(root / "extras" / "CUPTI" for root in roots)])


class Cupti:
    def __init__(self, driver_version: int) -> None:
        self._library = _loaded(driver_version // 1000)
        self._configurations: dict[object, tuple[Any, Any]] = {}

    def counters(self, ordinal: int, context: int, launch: Launcher) -> Counters:
        self._call("cuptiProfilerInitialize")
        chip = self._call("cuptiDeviceGetChipName", c_size_t(ordinal), c_char_p())
        # DRAM's counter sees all of the device's traffic, so the lower of two readings is truer.
        readings = (self._measure(chip, context, PASSES[0], launch) for _ in range(2))
        found = min(readings, key=lambda reading: reading[_DRAM_BYTES])
        found |= self._measure(chip, context, PASSES[1], launch)
        flops = {
            field: sum(found[metric] * weight for metric, weight in weights.items())
            for field, weights in _FLOP_WEIGHTS.items()
        }
        return Counters(
            achieved_occupancy=found[_OCCUPANCY] / 100,
            dram_bytes=found[_DRAM_BYTES],
            collected=found,
            **flops,
        )

    def passes(self, chip: bytes, metrics: Sequence[str]) -> int:
        """This needs no GPU."""
        _, config = self._configured(chip, metrics)
        return int(self._call("cuptiProfilerHostGetNumOfPasses", *_sized(config), c_size_t()))

    def _configured(self, chip: bytes, metrics: Sequence[str]) -> tuple[Any, Any]:
        """The object that evaluates these metrics, and the settings that collect them."""
        if (key := (chip, *metrics)) not in self._configurations:
            settings = c_int(_RANGE_PROFILER), c_char_p(chip), c_void_p(), c_void_p()
            host = c_void_p(self._call("cuptiProfilerHostInitialize", *settings))
            self._call("cuptiProfilerHostConfigAddMetrics", host, *_listed(metrics))
            size_bytes = self._call("cuptiProfilerHostGetConfigImageSize", host, c_size_t())
            config = ctypes.create_string_buffer(size_bytes)
            self._call("cuptiProfilerHostGetConfigImage", host, *_sized(config))
            self._configurations[key] = host, config
        return self._configurations[key]

    def _measure(
        self, chip: bytes, context: int, metrics: Sequence[str], launch: Launcher
    ) -> dict[str, float]:
        names = _listed(metrics)
        host, config = self._configured(chip, metrics)
        with ExitStack() as cleanup:
            profiler = c_void_p(
                self._call("cuptiRangeProfilerEnable", c_void_p(context), c_void_p())
            )
            cleanup.callback(self._call, "cuptiRangeProfilerDisable", profiler)
            one_range = c_size_t(1), c_uint32(1), c_size_t()
            data = ctypes.create_string_buffer(
                self._call("cuptiRangeProfilerGetCounterDataSize", profiler, *names, *one_range)
            )
            self._call("cuptiRangeProfilerCounterDataImageInitialize", profiler, *_sized(data))
            modes = c_int(_AUTO_RANGE), c_int(_KERNEL_REPLAY)
            one_level = c_size_t(1), c_uint16(1), c_uint16(1), c_size_t(0), c_uint16(1)
            images = *_sized(config), *_sized(data)
            self._call("cuptiRangeProfilerSetConfig", profiler, *images, *modes, *one_level)
            launch(self._counting(profiler))
            self._call("cuptiRangeProfilerDecodeData", profiler, c_size_t())
            values = (ctypes.c_double * len(metrics))()
            first_range = *reversed(_sized(data)), c_size_t(0)
            self._call(
                "cuptiProfilerHostEvaluateToGpuValues", host, *first_range, *names, _pointer(values)
            )
        if not all(value >= 0 for value in values):
            raise CountersUnavailableError(
                "CUPTI gave no values, as when another profiler is running"
            )
        return dict(zip(metrics, values, strict=True))

    @contextmanager
    def _counting(self, profiler: c_void_p) -> Iterator[None]:
        self._call("cuptiRangeProfilerStart", profiler)
        try:
            yield
        finally:
            self._call("cuptiRangeProfilerStop", profiler, c_size_t(), c_size_t(), c_uint8())

    def _call(self, name: str, *fields: Any) -> Any:
        """Every call takes one struct, and answers in its last field.

        The struct begins with its own size, up to the end of that field, and a null pointer.
        """
        kinds = [c_size_t, c_void_p, *map(type, fields)]
        layout = [(f"field{at}", kind) for at, kind in enumerate(kinds)]
        struct_type = type("Parameters", (ctypes.Structure,), {"_fields_": layout})
        last = getattr(struct_type, layout[-1][0])
        parameters = struct_type(last.offset + last.size, None, *fields)
        if not hasattr(self._library, name):
            raise CountersUnavailableError(
                "this CUPTI is older than 12.6, so upgrade nvidia-cuda-cupti"
            )
        status = getattr(self._library, name)(ctypes.byref(parameters))
        if status in _NO_PERMISSION:
            raise CountersUnavailableError(_PERMISSION_ADVICE)
        if status:
            text = c_char_p(b"")
            self._library.cuptiGetResultString(status, ctypes.byref(text))
            raise CountersUnavailableError(f"{name} failed with {(text.value or b'').decode()}")
        return getattr(parameters, layout[-1][0])


def _loaded(driver_major: int) -> ctypes.CDLL:
    for path in cupti_libraries():
        major = os.path.realpath(path).rpartition(".so.")[2].partition(".")[0]
        # One of a later CUDA than the driver's loads, and then fails. Some are named by year.
        if not (major.isdecimal() and driver_major < int(major) < 2000):
            with suppress(OSError):
                return ctypes.CDLL(path)
    raise CountersUnavailableError(NO_CUPTI)


def _pointer(array: Any) -> c_void_p:
    """It keeps the array alive."""
    return ctypes.cast(array, c_void_p)


def _sized(buffer: Any) -> tuple[c_size_t, c_void_p]:
    return c_size_t(len(buffer)), _pointer(buffer)


def _listed(metrics: Sequence[str]) -> tuple[c_void_p, c_size_t]:
    return _pointer((c_char_p * len(metrics))(*map(str.encode, metrics))), c_size_t(len(metrics))
