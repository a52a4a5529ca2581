"""Hardware counters for a sweep's trials, read after the timing is over."""

import dataclasses

from launchcfg.model.counters import Counters
from launchcfg.runtimes.protocol import CountersUnavailableError
from launchcfg.sweeps.measurement import Measurements, Progress
from launchcfg.sweeps.result import Result, Trial
from launchcfg.worker.client import Worker
from launchcfg.worker.counting import counters_of
from launchcfg.worker.messages import TrialFailedError

# Each takes a few tenths of a second.
_MOST_COUNTED = 32


def with_counters(
    result: Result, found: Measurements, worker: Worker, progress: Progress
) -> Result:
    """For the trials of note, and then for the fastest. The worker must still have the job."""
    indexes = {(each.launch, each.parameters): at for at, each in enumerate(found.configurations)}

    def index_of(trial: Trial) -> int | None:
        return indexes.get((trial.launch, tuple(trial.parameters.items())))

    marked = result.best, result.baseline, result.suggested, result.classic
    timed = sorted(result.trials, key=lambda trial: trial.median_us or 0)
    listed = (index_of(trial) for trial in (*marked, *timed) if trial and trial.median_us)
    wanted = [index for index in dict.fromkeys(listed) if index is not None][:_MOST_COUNTED]
    counters: dict[int | None, Counters] = {}
    try:
        for index in wanted if result.stopped != "interrupted" else ():
            progress("counting", len(counters), len(wanted))
            counters[index] = worker.call(counters_of, index)
    except (CountersUnavailableError, TrialFailedError) as error:
        result = dataclasses.replace(result, warnings=(*result.warnings, no_counters(error)))
    except KeyboardInterrupt:
        result = dataclasses.replace(result, stopped="interrupted")

    def counted(trial: Trial) -> Trial:
        return dataclasses.replace(trial, counters=counters.get(index_of(trial)))

    return dataclasses.replace(
        result,
        best=result.best and counted(result.best),
        ties=tuple(map(counted, result.ties)),
        suggested=counted(result.suggested),
        baseline=result.baseline and counted(result.baseline),
        classic=result.classic and counted(result.classic),
        trials=tuple(map(counted, result.trials)),
    )


def no_counters(error: Exception) -> str:
    return f"there are no hardware counters: {error.args[-1]}"
