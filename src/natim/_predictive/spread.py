"""The residuals' law: a regression for the log scale, and the degrees of freedom."""

import math
from dataclasses import dataclass

import numpy as np

from natim._arrays import Array
from natim._kernels.predictive import score
from natim._predictive.levels import Cells

# Each feature's prior mean and standard deviation, in the kernels' order.
FEATURES = {
    "constant": (-0.3, 0.5),
    "near residuals": (0.15, 0.2),
    "middle residuals": (0.2, 0.3),
    "wide residuals": (0.35, 0.3),
    "gradient": (0.05, 0.3),
    "steps": (0.05, 0.2),
    "leap": (0.1, 0.2),
    "coherence": (0.0, 0.3),
    "brightness": (0.0, 0.2),
    "brightness squared": (0.0, 0.3),
    "flat": (0.0, 1.0),
    "first row": (0.2, 0.5),
}
PRIOR_MEAN, _PRIOR_SD = np.array(list(FEATURES.values())).T
DEGREES = (2, 4, 6, 8, 12, 16, 32)
USUAL_DOF = 6

_MAX_STEPS = 20


@dataclass(frozen=True, eq=False)
class Spread:
    value: Array
    dof: int
    log_posterior: float  # up to a constant
    precision: Array
    step: Array  # Newton's
    gain: float  # what that step should add

    @property
    def stderr(self) -> Array:
        return np.sqrt(np.linalg.inv(self.precision).diagonal())

    @property
    def log_occam(self) -> float:
        distance = np.sum(((self.value - PRIOR_MEAN) / _PRIOR_SD) ** 2)
        volume = np.linalg.slogdet(self.precision)[1] + 2 * np.log(_PRIOR_SD).sum()
        return float(-(distance + volume) / 2 - math.log(len(DEGREES)))


def fit_spread(
    examples: Array, pixels: int, cells: Cells, contrast: float, start: Array, dof: int
) -> Spread:
    """Newton's method on `examples`, which stand for `pixels` pixels."""
    features, prediction, value = examples[:-2], examples[-2], examples[-1]
    each = pixels / len(value)
    enough = each + 1e-4 * pixels  # nats; less is lost in the examples' own noise

    def at(coefficients: Array, dof: int) -> Spread:
        log_scale = coefficients.astype(examples.dtype) @ features + math.log(contrast)
        total, slope, curvature = score(cells.top, cells.whole, dof, value, prediction, log_scale)
        # Far into a tail the likelihood is straight or convex; this keeps the step finite.
        curvature = np.maximum(curvature, np.abs(slope) / 8)
        precision = each * ((features * curvature) @ features.T).astype(np.float64)
        precision += np.diag(_PRIOR_SD**-2 + 1e-5 * precision.diagonal())
        offset = (coefficients - PRIOR_MEAN) / _PRIOR_SD
        gradient = each * (features @ slope) - offset / _PRIOR_SD
        step = np.linalg.solve(precision, gradient)
        log_posterior = each * total - offset @ offset / 2
        return Spread(coefficients, dof, log_posterior, precision, step, step @ gradient / 2)

    def climb(fit: Spread) -> Spread:
        length = 1.0
        for _ in range(_MAX_STEPS):
            if fit.gain * length < enough:
                break
            trial = at(fit.value + length * fit.step, fit.dof)
            better = trial.log_posterior > fit.log_posterior
            fit, length = (trial, min(1.0, 2 * length)) if better else (fit, length / 4)
        return fit

    best = climb(at(start, dof))
    place = DEGREES.index(dof)
    for others in (DEGREES[place + 1 :], DEGREES[:place][::-1]):
        for other in others:
            trial = at(best.value, other)
            if trial.log_posterior + trial.gain <= best.log_posterior + best.gain:
                break
            best = max(best, climb(trial), key=lambda fit: fit.log_posterior)
        if best.dof != dof:
            break
    return best
