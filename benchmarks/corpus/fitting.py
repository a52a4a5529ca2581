"""Fit the cost model's constants to the recording: `python -m benchmarks.corpus.fitting`.

It reads no held-out kernel. `--write` puts the result in occupancy_tables/cost.toml, and
`--folds 5` scores each fifth of the fitting kernels with constants fitted to the other four.
"""

import argparse
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy.optimize import minimize

import launchcfg
from benchmarks.corpus import first_guesses, rules
from benchmarks.corpus.kernels import CorpusKernel
from benchmarks.corpus.recording import Case, read_cases
from benchmarks.corpus.scoring import GROUPS, group_of, summarise
from launchcfg.sizing.constants import Constants
from launchcfg.sizing.cost_model import rates_of, time_ns
from launchcfg.sizing.legality import Legality
from launchcfg.sizing.options import Options
from launchcfg.sizing.profile import profile_of
from launchcfg.sizing.ranking import Ranker
from launchcfg.traits.reading import constraints_of, traits_of

TABLE = Path(__file__).parents[2] / "occupancy_tables" / "cost.toml"
# Launches predicted within about this share of the best count as if they might be chosen.
_TEMPERATURE = 0.008
_SHAPE_WEIGHT = 0.15
# Rankings alone leave the scale free. Kernels with no loop, whose work is known, pin it down.
_LEVEL_WEIGHT = 0.02
_PRIOR_WEIGHT = 2e-5
# Outside these a constant would lose its meaning. Dispatch can be read straight off the recording.
_RANGES = {
    "dispatch_ns": (0.55, 0.65),
    "last_round": (0.05, 1),
    "padding": (0.05, 1),
    "sharpness": (1.5, 12),
    "usual_size_bits": (7, 9),
}


def stacked(rows: Sequence[Any], order: np.ndarray) -> Any:
    """Turn a list of nested named tuples into one whose leaves are arrays, in that order."""
    if isinstance(rows[0], tuple):
        return type(rows[0])(*(stacked(column, order) for column in zip(*rows, strict=True)))
    return np.array(rows, float)[order]


def ranker_for(case: Case, kernel: launchcfg.Kernel) -> tuple[Legality, Ranker]:
    device = launchcfg.get_device(rules.device_of(case))
    options, dimensions = Options.checked(**case.kernel.options), len(case.extents)
    legality = Legality(kernel, device, options, dimensions, constraints_of(kernel))
    return legality, Ranker(legality, traits_of(kernel))


class Launches:
    """Every recorded launch that `suggest` could choose, as arrays, case after case."""

    def __init__(
        self, cases: Sequence[Case], read: Callable[[CorpusKernel], launchcfg.Kernel]
    ) -> None:
        which, counts, losses, starts = [], [], [], []
        rankers = {}
        places: dict[tuple[Any, ...], int] = {}
        self.distinct = []
        """A kernel and the other arguments of `profile_of`, for each different profile."""
        for case in cases:
            if case.kernel not in rankers:
                rankers[case.kernel] = ranker_for(case, read(case.kernel))
            legality, ranker = rankers[case.kernel]
            legal = [block for block, _ in legality.launches(case.extents)]
            blocks = {block.shape: block for block in ranker.contenders(legal, case.extents)}
            starts.append(len(losses))
            for (shape, grid), time_us in case.times_us.items():
                if shape in blocks:
                    inside = ranker.inside(blocks[shape], case.extents)
                    place = places.setdefault((case.kernel.name, shape, inside), len(places))
                    if place == len(self.distinct):
                        self.distinct.append((case.kernel, blocks[shape], ranker.simds, inside))
                    which.append(place)
                    counts.append(ranker.counts(blocks[shape], grid, case.extents))
                    losses.append(np.log(time_us / case.best_us))
        self.which = np.array(which)
        profiles = [profile_of(rankers[key][1].workload, *rest) for key, *rest in self.distinct]
        self.profiles = stacked(profiles, self.which)
        self.counts = np.array(counts, float).T
        self.losses = np.array(losses)
        self.starts = np.array(starts)
        self.case_of = np.repeat(np.arange(len(cases)), np.diff([*starts, len(losses)]))
        self.log_best_ns = np.log([1000 * case.best_us for case in cases])
        traits = {key: traits_of(read(key)) for key in rankers}
        loop_free = {key for key, each in traits.items() if each and not each.loops}
        self.is_loop_free = np.array([case.kernel in loop_free for case in cases])

    def _predict(self, constants: Constants) -> tuple[np.ndarray, np.ndarray]:
        """In logarithms: each launch's time over its case's best, and each case's best time."""
        logs = np.log(time_ns(rates_of(self.profiles, constants), constants, *self.counts))
        least = np.minimum.reduceat(logs, self.starts)
        return logs - least[self.case_of], least

    def _mean_by_case(self, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
        total = np.add.reduceat(weights, self.starts)
        return np.add.reduceat(values * weights, self.starts) / total

    def misfits(self, constants: Constants) -> np.ndarray:
        """For each case, the loss of the likely choice, and how unlike the two curves are."""
        predicted, least = self._predict(constants)
        regret = self._mean_by_case(self.losses, np.exp(-predicted / _TEMPERATURE))
        near_best = np.exp(-2 * self.losses)
        error = predicted - self.losses
        offset = self._mean_by_case(error, near_best)
        shape = self._mean_by_case(np.hypot(error - offset[self.case_of], 0.02), near_best)
        level = np.hypot(offset + least - self.log_best_ns, 0.1) * self.is_loop_free
        return regret + _SHAPE_WEIGHT * shape + _LEVEL_WEIGHT * level

    def scores(self, constants: Constants) -> np.ndarray:
        chosen = self._predict(constants)[0] == 0
        return np.exp(-self._mean_by_case(self.losses, chosen.astype(float)))


def fit(launches: Launches, start: Constants, weights: np.ndarray) -> Constants:
    """Search in logarithms, so that every constant stays positive."""

    def constants(steps: np.ndarray) -> Constants:
        return Constants(*(np.array(start) * np.exp(steps)))

    def misfit(steps: np.ndarray) -> float:
        mean = np.average(launches.misfits(constants(steps)), weights=weights)
        return 100 * (mean + _PRIOR_WEIGHT * steps @ steps)

    bounds = [(-3, 3)] * len(start)
    for name, limits in _RANGES.items():
        bounds[start._fields.index(name)] = tuple(np.log(np.divide(limits, getattr(start, name))))
    options = {"maxiter": 120, "eps": 1e-4, "ftol": 1e-6}
    return constants(minimize(misfit, np.zeros(len(start)), bounds=bounds, options=options).x)


def write(section: str, values: dict[str, float]) -> None:
    before, header, after = TABLE.read_text().partition(f"[{section}]\n")
    for name, value in values.items():
        after = re.sub(rf"(?m)^{name} = \S+", f"{name} = {float(f'{value:.3g}'):g}", after, count=1)
    origin = f"fitted by benchmarks/corpus to its recording on an {read_cases()[0].device}"
    after = re.sub(
        r'basis = ".*"\nsource = ".*"', f'basis = "measured"\nsource = "{origin}"', after, count=1
    )
    TABLE.write_text(before + header + after)


def report(title: str, cases: Sequence[Case], scores: np.ndarray) -> None:
    groups = np.array([group_of(case) for case in cases])
    for group in GROUPS:
        row = summarise(scores[groups == group])
        print(f"{title:16}{group:13}{row.score:.4f} {row.good_share:4.0%} {row.worst:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", action="store_true")
    parser.add_argument("--folds", type=int, default=0)
    args = parser.parse_args()
    cases = [case for case in read_cases() if not case.kernel.held_out]
    launches, start = Launches(cases, rules.compiled), first_guesses.CONSTANTS
    fitted = fit(launches, start, np.ones(len(cases)))
    print({name: float(f"{value:.3g}") for name, value in fitted._asdict().items()})
    report("fitted", cases, launches.scores(fitted))
    if args.folds:
        names = sorted({case.kernel.name for case in cases})
        folds = np.array([names.index(case.kernel.name) % args.folds for case in cases])
        scores = np.zeros(len(cases))
        for fold in range(args.folds):
            scores[folds == fold] = launches.scores(fit(launches, start, folds != fold))[
                folds == fold
            ]
        report("cross-validated", cases, scores)
    if args.write:
        write("nvidia", fitted._asdict())


if __name__ == "__main__":
    main()
