"""A Gaussian process with the covariance `scale * exp(-sum(weights * |x - x'|))`, plus noise.

The formulas are those of Rasmussen and Williams, "Gaussian Processes for Machine Learning", 2006:
algorithm 2.1 for a prediction, and equation 5.9 for the gradient of the likelihood.
"""

import contextlib
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.linalg import cho_solve, cholesky, solve_triangular
from scipy.optimize import minimize
from scipy.spatial.distance import cdist

from launchcfg.searching.features import Floats

_FIT_STEPS = 10
_LEAST_NOISE = 1e-6


def blas_limiter() -> Callable[[], contextlib.AbstractContextManager[object]]:
    """Gives a context in which BLAS has one thread.

    More gain nothing on matrices this small, and they spin after each call, on the cores that are
    compiling the next trials.
    """
    try:
        from threadpoolctl import ThreadpoolController
    except ImportError:  # Sweeps were released with NumPy and SciPy as all that they need.
        return contextlib.nullcontext
    return partial(ThreadpoolController().limit, limits=1, user_api="blas")


class GaussianProcess:
    """For standardised targets, over features that run from 0 to 1."""

    def __init__(self, features: int) -> None:
        # The logarithms of the weights, the scale and the noise have normal priors.
        self._prior = np.log([*[2 / max(features, 1)] * features, 1, 0.01])
        self._prior_spread = np.array([*[1] * features, 1, 1.5])
        self._logs = self._prior

    def fit(self, points: Floats, targets: Floats) -> None:
        """Move the weights, the scale and the noise towards their most probable values."""
        gaps = np.abs(points[:, None] - points)
        reach = 5 * self._prior_spread
        self._logs = minimize(
            self.loss,
            self._logs,
            args=(gaps, targets),
            jac=True,
            method="L-BFGS-B",
            bounds=np.column_stack([self._prior - reach, self._prior + reach]),
            options={"maxiter": _FIT_STEPS},
        ).x

    def loss(self, logs: Floats, gaps: Floats, targets: Floats) -> tuple[float, Floats]:
        """The negative logarithm of the posterior, less a constant, and its gradient."""
        weights, scale, noise = np.exp(logs[:-2]), np.exp(logs[-2]), np.exp(logs[-1])
        identity = np.eye(len(targets))
        signal = scale * np.exp(-gaps @ weights)
        factor = cholesky(signal + (noise + _LEAST_NOISE) * identity, lower=True)
        inverse = cho_solve((factor, True), identity)
        solved = inverse @ targets
        slope = (inverse - np.outer(solved, solved)) / 2
        by_weight = -weights * np.tensordot(slope * signal, gaps)
        gradient = np.array([*by_weight, (slope * signal).sum(), noise * np.trace(slope)])
        offsets = (logs - self._prior) / self._prior_spread
        loss = targets @ solved / 2 + np.log(np.diag(factor)).sum() + offsets @ offsets / 2
        return loss, gradient + offsets / self._prior_spread

    def predict(self, points: Floats, targets: Floats, at: Floats) -> tuple[Floats, Floats]:
        """The mean and the standard deviation at each row of `at`.

        `points` may end in some that have no target yet. Those lower the deviation around them,
        and leave the mean as it is.
        """
        weights, (scale, noise) = np.exp(self._logs[:-2]), np.exp(self._logs[-2:])
        points, at, known = points * weights, at * weights, len(targets)
        covariance = scale * np.exp(-cdist(points, points, "cityblock"))
        factor = cholesky(covariance + (noise + _LEAST_NOISE) * np.eye(len(points)), lower=True)
        cross = scale * np.exp(-cdist(at, points, "cityblock")).T
        whitened = solve_triangular(factor, cross, lower=True, check_finite=False)
        mean = solve_triangular(factor[:known, :known], targets, lower=True) @ whitened[:known]
        variance = scale - np.einsum("ij,ij->j", whitened, whitened)
        return mean, np.sqrt(np.maximum(variance, _LEAST_NOISE))
