"""Fit the cost model's constants to the recording: `python -m benchmarks.corpus.fitting`.

It reads no held-out kernel. `--write` puts the result in occupancy_tables/cost.toml, and
`--folds 5` scores each fifth of the fitting kernels with constants fitted to the other four.
`--warm` starts from the table's values, which is quicker for trying out a change to the model.
"""

import argparse
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import autograd.numpy as np
import numpy
from autograd import value_and_grad
from autograd.extend import defvjp, primitive
from autograd.tracer import getval
from scipy.optimize import minimize

import launchcfg
from benchmarks.corpus import first_guesses, rules
from benchmarks.corpus.kernels import CorpusKernel
from benchmarks.corpus.recording import Case, read_cases
from benchmarks.corpus.scoring import GROUPS, LONG_US, group_of, summarise
from launchcfg.sizing.block_profile import profile_of
from launchcfg.sizing.constants import Constants, constants_of
from launchcfg.sizing.cost_model import rates_of, time_ns
from launchcfg.sizing.legality import Legality
from launchcfg.sizing.options import Options
from launchcfg.sizing.plan import Plan
from launchcfg.sizing.ranking import Ranker
from launchcfg.sizing.workload import Workload

TABLE = Path(__file__).parents[2] / "occupancy_tables" / "cost.toml"
# Launches predicted within about this share of the best count as if they might be chosen.
_TEMPERATURE = 0.012
# One launch at half speed is worse than ten that each lose a little.
_WORST_WEIGHT = 4
_SHAPE_WEIGHT = 0.3
# Rankings alone leave the scale free. Kernels with no loop, whose work is known, pin it down.
_LEVEL_WEIGHT = 0.04
_PRIOR_WEIGHT = 3e-5
# Programs spend their time in long launches, and most cases are short.
_LONG_WEIGHT = 3
# Plain passes over large arrays are far commoner in programs than in the corpus.
_STREAMING_WEIGHT, _STREAMING_US, _STREAMING_INSTRUCTIONS = 3, 20, 80
# Outside these a constant would lose its meaning. Dispatch can be read straight off the recording.
_RANGES = {
    "dispatch_ns": (0.55, 0.65),
    "cache_bytes": (1.5e5, 4e5),
    "last_round": (0.05, 1),
    # Any less, and the answer would jump about between sizes that run alike.
    "odd_size": (0.03, 0.1),
    "padding": (0.05, 1),
    "cached": (0.1, 1),
    # Any less, and plain copies get 512 threads, which are measured 7% slower than 256.
    "miss_straggle": (0.1, 0.4),
}


def stacked(rows: Sequence[Any]) -> Any:
    """Turn a list of nested named tuples into one whose leaves are arrays."""
    if isinstance(rows[0], tuple):
        return type(rows[0])(*(stacked(column) for column in zip(*rows, strict=True)))
    return numpy.array(rows, float)


class Question(NamedTuple):
    """A case, as `suggest` is asked about it."""

    case: Case
    has_scalars: bool
    legality: Legality
    ranker: Ranker

    @property
    def workload(self) -> Workload:
        return self.ranker.workload(self.case.extents)


def questions_of(
    cases: Sequence[Case], read: Callable[[CorpusKernel], launchcfg.Kernel]
) -> list[Question]:
    """Each case without its scalars, and with them too where they change the workload."""
    plans: dict[Any, Plan] = {}

    def stage(case: Case, scalars: dict[int, int]) -> tuple[Legality, Ranker]:
        device = launchcfg.get_device(rules.device_of(case))
        options = Options.checked(**case.kernel.options, scalars=scalars)
        plan = Plan(read(case.kernel), device, options)
        return plans.setdefault((case.kernel.name, plan.scalars), plan).stage_for(case.extents)

    questions = []
    for case in cases:
        plain = Question(case, False, *stage(case, {}))
        informed = Question(case, True, *stage(case, case.scalars))
        questions.append(plain)
        if case.kernel.is_long or informed.workload.element != plain.workload.element:
            questions.append(informed)
    return questions


@primitive
def _gathered(values: np.ndarray, places: np.ndarray) -> np.ndarray:
    """`values[places]`, whose derivative autograd would add up a hundred times more slowly."""
    return values[places]


@primitive
def _summed(values: np.ndarray, places: np.ndarray) -> np.ndarray:
    return numpy.bincount(places, values)


defvjp(_gathered, lambda _, values, places: lambda each: numpy.bincount(places, each, len(values)))
defvjp(_summed, lambda _, values, places: lambda each: each[places])


class Launches:
    """Every recorded launch that `suggest` could choose, as arrays, question after question."""

    def __init__(self, questions: Sequence[Question]) -> None:
        which, counts, losses, starts = [], [], [], []
        places: dict[tuple[Any, ...], int] = {}
        workloads: dict[Workload, int] = {}
        self.distinct = []
        """A question, a block and the part of it inside n, for each different profile."""
        for question in questions:
            case, _, legality, ranker = question
            legal = [block for block, _ in legality.launches(case.extents)]
            blocks = {block.shape: block for block in ranker.contenders(legal, case.extents)}
            starts.append(len(losses))
            kind = workloads.setdefault(question.workload, len(workloads))
            for (shape, grid), time_us in case.times_us.items():
                if shape in blocks:
                    block = blocks[shape]
                    inside = ranker.inside(block, case.extents)
                    key = kind, shape, block.elements, block.occupancy.blocks, inside
                    place = places.setdefault(key, len(places))
                    if place == len(self.distinct):
                        self.distinct.append((question, block, inside))
                    which.append(place)
                    counts.append(ranker.counts(block, grid, case.extents))
                    losses.append(time_us / case.best_us)
        self.assume(lambda question: question.workload)
        self.which, self.starts = np.array(which), np.array(starts)
        self.counts = np.array(counts, float).T.copy()
        self.losses = np.log(np.array(losses))
        self.question_of = np.repeat(np.arange(len(starts)), np.diff([*starts, len(losses)]))
        best_us = np.array([each.case.best_us for each in questions])
        self.log_best_ns = np.log(1000 * best_us)
        self.weights = np.where(best_us < LONG_US, 1, _LONG_WEIGHT)
        traits = [each.ranker.traits for each in questions]
        self.is_loop_free = np.array([bool(each and not each.loops) for each in traits])
        is_plain = [each and each.total.instructions < _STREAMING_INSTRUCTIONS for each in traits]
        is_streaming = self.is_loop_free & np.array(is_plain, bool) & (best_us > _STREAMING_US)
        self.weights = self.weights * np.where(is_streaming, _STREAMING_WEIGHT, 1)

    def assume(self, workload: Callable[[Question], Workload]) -> None:
        self.profiles = stacked(
            [
                profile_of(workload(question), block, question.ranker.simds, inside)
                for question, block, inside in self.distinct
            ]
        )

    def _predict(self, constants: Constants) -> tuple[np.ndarray, np.ndarray]:
        """In logarithms: each launch's time over its question's best, and each such best time."""
        rates = rates_of(self.profiles, constants)
        rates = rates._make(_gathered(each, self.which) for each in rates)
        logs = np.log(time_ns(rates, constants, *self.counts))
        least = numpy.minimum.reduceat(getval(logs), self.starts)
        return logs - least[self.question_of], least

    def _means(self, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return _summed(values * weights, self.question_of) / _summed(weights, self.question_of)

    def misfits(self, constants: Constants) -> np.ndarray:
        """For each question, the loss of the likely choice, and how unlike the two curves are."""
        predicted, least = self._predict(constants)
        regret = self._means(
            self.losses + _WORST_WEIGHT * self.losses**2, np.exp(-predicted / _TEMPERATURE)
        )
        near_best = np.exp(-2 * self.losses)
        error = predicted - self.losses
        offset = self._means(error, near_best)
        spread = np.sqrt((error - _gathered(offset, self.question_of)) ** 2 + 0.02**2)
        level = np.sqrt((offset + least - self.log_best_ns) ** 2 + 0.1**2) * self.is_loop_free
        return regret + _SHAPE_WEIGHT * self._means(spread, near_best) + _LEVEL_WEIGHT * level

    def scores(self, constants: Constants) -> np.ndarray:
        chosen = self._predict(constants)[0] == 0
        return np.exp(-self._means(self.losses, chosen.astype(float)))


def fit(launches: Launches, start: Constants, included: Any = True, steps: int = 120) -> Constants:
    """Search in logarithms, so that every constant stays positive."""
    guesses = np.array(first_guesses.CONSTANTS)
    weights = launches.weights * included

    def constants(logs: np.ndarray) -> Constants:
        return Constants(*(guesses * np.exp(logs)))

    def misfit(logs: np.ndarray) -> float:
        mean = np.sum(launches.misfits(constants(logs)) * weights) / np.sum(weights)
        return 100 * (mean + _PRIOR_WEIGHT * np.sum(logs**2))

    bounds = [(-3, 3)] * len(start)
    for name, limits in _RANGES.items():
        index = start._fields.index(name)
        bounds[index] = tuple(np.log(np.array(limits) / guesses[index]))
    first, options = np.log(np.array(start) / guesses), {"maxiter": steps, "ftol": 1e-6}
    return constants(
        minimize(value_and_grad(misfit), first, jac=True, bounds=bounds, options=options).x
    )


def write(section: str, values: dict[str, float]) -> None:
    before, header, after = TABLE.read_text().partition(f"[{section}]\n")
    for name, value in values.items():
        after = re.sub(rf"(?m)^{name} = \S+", f"{name} = {float(f'{value:.3g}'):g}", after, count=1)
    device = next(case.device for case in read_cases() if not case.kernel.held_out)
    origin = f"fitted by benchmarks/corpus to its recording on an {device}"
    after = re.sub(
        r'basis = ".*"\nsource = ".*"', f'basis = "measured"\nsource = "{origin}"', after, count=1
    )
    TABLE.write_text(before + header + after)


def report(title: str, questions: Sequence[Question], scores: np.ndarray) -> None:
    print(f"{title:18}{'all':14}{'long kernels':14}with scalars")
    for group in GROUPS:
        cells = ["", "", ""]
        columns: dict[int, list[float]] = {}
        for (case, has_scalars, *_), score in zip(questions, scores, strict=True):
            if group_of(case) == group:
                for column in [0] * (not has_scalars) + [1 + has_scalars] * case.kernel.is_long:
                    columns.setdefault(column, []).append(score)
        for column, values in columns.items():
            cells[column] = "{:.4f} {:.2f}   ".format(*summarise(values))
        print(f"{group:18}{''.join(cells)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", action="store_true")
    parser.add_argument("--warm", action="store_true")
    parser.add_argument("--folds", type=int, default=0)
    args = parser.parse_args()
    cases = [case for case in read_cases() if not case.kernel.held_out]
    questions = questions_of(cases, rules.compiled)
    launches = Launches(questions)
    fitted = fit(launches, constants_of("nvidia") if args.warm else first_guesses.CONSTANTS)
    print({name: float(f"{value:.3g}") for name, value in fitted._asdict().items()})
    report("fitted", questions, launches.scores(fitted))
    if args.folds:
        names = sorted({case.kernel.name for case in cases})
        folds = np.array([names.index(each.case.kernel.name) % args.folds for each in questions])
        scores = np.zeros(len(questions))
        for fold in range(args.folds):
            others = fit(launches, first_guesses.CONSTANTS, folds != fold)
            scores[folds == fold] = launches.scores(others)[folds == fold]
        report("cross-validated", questions, scores)
    if args.write:
        write("nvidia", fitted._asdict())


if __name__ == "__main__":
    main()
