"""Sweeps for other tools: CSV, and the T4 results format of the auto-tuning community."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from launchcfg.model.integers import AXES, as_shape, extents, format_extents
from launchcfg.reports.csv_text import csv_text
from launchcfg.sweeps.result import Result, Trial
from launchcfg.worker.messages import Status

_FIGURES = ("median_us", "mean_us", "min_us", "first_us", "variation", "speedup", "occupancy")
_CSV_HEADERS = (
    *("kernel", "device", "n", "threads", "blocks"),
    *(f"{extent}_{axis}" for extent in ("threads", "blocks") for axis in AXES),
    *("shared_bytes", "status", *_FIGURES, "interval_low_us", "interval_high_us", "limiters"),
    *("best", "tie", "suggested", "classic", "reason"),
)

_T4_VERSION = "1.0.0"
_INVALIDITY: dict[Status, str] = {
    "ok": "correct",
    "differs": "correctness",
    "out_of_bounds": "correctness",
    "refused": "constraints",
    "crashed": "runtime",
    "timeout": "timeout",
}


def results_csv(results: Iterable[Result]) -> str:
    """One row a trial. The parameters' columns come last."""
    results = list(results)
    trials = (trial for result in results if result.search for trial in result.trials)
    names = list(dict.fromkeys(name for trial in trials for name in trial.parameters))
    headers = [f"parameter {name}" if name in _CSV_HEADERS else name for name in names]
    rows = (row for result in results for row in _csv_rows(result, names))
    return csv_text((*_CSV_HEADERS, *headers), rows)


def _csv_rows(result: Result, names: Iterable[str]) -> Iterator[tuple[object, ...]]:
    for trial in result.trials:
        launch = trial.launch
        yield (
            result.kernel.name,
            result.device.name,
            *map(format_extents, (result.n, trial.threads, trial.blocks)),
            *as_shape(trial.threads),
            *as_shape(trial.blocks),
            launch.shared_bytes,
            trial.status,
            *(getattr(trial, name) for name in _FIGURES),
            *(trial.interval_us or (None, None)),
            " ".join(trial.limiters),
            int(trial == result.best),
            int(trial in result.ties),
            int(trial == result.suggested),
            int(trial == result.classic),
            trial.reason,
            *map(trial.parameters.get, names),
        )


def result_t4(result: Result) -> str:
    """With Kernel Tuner's conventions: milliseconds, and `block_size_x` to `block_size_z`."""
    whole = {
        "schema_version": _T4_VERSION,
        "metadata": {
            "timeunit": "milliseconds",
            "kernel_name": result.kernel.name,
            "device_name": result.device.name,
            "problem_size": result.n,
        },
        "results": [_t4_entry(result, trial) for trial in result.trials],
    }
    return json.dumps(whole, indent=1) + "\n"


def _t4_entry(result: Result, trial: Trial) -> dict[str, Any]:
    varied = {"block_size": trial.threads}
    if result.options.grid_stride:
        varied["grid_size"] = trial.blocks
    measurements = []
    if trial.status == "ok" and trial.median_us is not None:
        measurements.append({"name": "time", "value": trial.median_us / 1000, "unit": "ms"})
    if trial.occupancy is not None:
        measurements.append({"name": "predicted_occupancy", "value": trial.occupancy, "unit": ""})
    return {
        "timestamp": result.created,
        "configuration": {
            f"{name}_{axis}": extent
            for name, value in varied.items()
            for axis, extent in zip(AXES, extents(value, name), strict=False)
        }
        | trial.parameters,
        "times": {"runtimes": [sample / 1000 for sample in trial.samples_us]},
        "invalidity": _INVALIDITY[trial.status],
        "correctness": int(trial.status == "ok"),
        "measurements": measurements,
        "objectives": ["time"],
    }
