"""Fit the workload assumed of kernels known only by their resource numbers.

python -m benchmarks.corpus.fitting_typical [--write]

Run it after `benchmarks.corpus.fitting`, whose constants it takes as given. It reads no held-out
kernel.
"""

import argparse
import functools

import numpy as np
from scipy.optimize import minimize

from benchmarks.corpus import first_guesses, rules
from benchmarks.corpus.fitting import Launches, questions_of, report, write
from benchmarks.corpus.recording import read_cases
from launchcfg.sizing.constants import Typical, constants_of
from launchcfg.sizing.typical import typical_constants, typical_workload

_PRIOR_WEIGHT = 1e-4


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", action="store_true")
    args = parser.parse_args()
    cases = [case for case in read_cases() if not case.kernel.held_out]
    questions = [each for each in questions_of(cases, rules.numbers_only) if not each.has_scalars]
    launches = Launches(questions)
    constants, start = constants_of("nvidia"), first_guesses.TYPICAL

    def assume(steps: np.ndarray) -> Typical:
        typical = Typical(*(np.array(start) * np.exp(steps)).tolist())
        workload = functools.cache(
            lambda legality, length: typical_workload(legality, typical, length)
        )
        launches.assume(lambda each: workload(each.legality, each.ranker.length(each.case.extents)))
        return typical

    def misfit(steps: np.ndarray) -> float:
        fitted = typical_constants(constants, assume(steps))
        return 100 * (
            np.average(launches.misfits(fitted), weights=launches.weights)
            + _PRIOR_WEIGHT * steps @ steps
        )

    options = {"maxiter": 20, "eps": 1e-3, "ftol": 1e-4}
    found = minimize(misfit, np.zeros(len(start)), bounds=[(-3, 3)] * len(start), options=options)
    fitted = assume(found.x)
    print({name: float(f"{value:.3g}") for name, value in fitted._asdict().items()})
    report("fitted", questions, launches.scores(typical_constants(constants, fitted)))
    if args.write:
        write("typical", fitted._asdict())


if __name__ == "__main__":
    main()
