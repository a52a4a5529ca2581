"""Fit the workload assumed of kernels known only by their resource numbers.

python -m benchmarks.corpus.fitting_typical [--write]

Run it after `benchmarks.corpus.fitting`, whose constants it takes as given. It reads no held-out
kernel.
"""

import argparse

import numpy as np
from scipy.optimize import minimize

from benchmarks.corpus import first_guesses, rules
from benchmarks.corpus.fitting import Launches, ranker_for, report, stacked, write
from benchmarks.corpus.recording import read_cases
from launchcfg.sizing.constants import Typical, constants_of
from launchcfg.sizing.profile import profile_of
from launchcfg.sizing.typical import typical_workload

_PRIOR_WEIGHT = 1e-4


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", action="store_true")
    args = parser.parse_args()
    cases = [case for case in read_cases() if not case.kernel.held_out]
    launches = Launches(cases, rules.numbers_only)
    constants, start = constants_of("nvidia"), first_guesses.TYPICAL
    legalities = {
        case.kernel: ranker_for(case, rules.numbers_only(case.kernel))[0] for case in cases
    }

    def assume(steps: np.ndarray) -> Typical:
        typical = Typical(*(np.array(start) * np.exp(steps)).tolist())
        workloads = {key: typical_workload(each, typical) for key, each in legalities.items()}
        profiles = [profile_of(workloads[key], *rest) for key, *rest in launches.distinct]
        launches.profiles = stacked(profiles, launches.which)
        return typical

    def misfit(steps: np.ndarray) -> float:
        assume(steps)
        return 100 * (launches.misfits(constants).mean() + _PRIOR_WEIGHT * steps @ steps)

    options = {"maxiter": 20, "eps": 1e-3, "ftol": 1e-4}
    found = minimize(misfit, np.zeros(len(start)), bounds=[(-3, 3)] * len(start), options=options)
    fitted = assume(found.x)
    print({name: float(f"{value:.3g}") for name, value in fitted._asdict().items()})
    report("fitted", cases, launches.scores(constants))
    if args.write:
        write("typical", fitted._asdict())


if __name__ == "__main__":
    main()
