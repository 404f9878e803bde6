"""The residuals' law: a regression for the log scale, and the degrees of freedom."""

import math
from typing import NamedTuple

import numpy as np

from natim._arrays import Array
from natim._kernels.predictive import step_spread
from natim._predictive.cells import Cells

# Each feature's prior mean and standard deviation, in the kernels' order.
FEATURES = {
    "constant": (-0.3, 0.5),
    "near residuals": (0.15, 0.2),
    "middle residuals": (0.2, 0.3),
    "wide residuals": (0.35, 0.3),
    "gradient": (0.0, 0.3),
    "steps": (0.05, 0.2),
    "leap": (0.1, 0.2),
    "scatter": (0.05, 0.2),
    "coherence": (0.0, 0.3),
    "brightness": (0.0, 0.2),
    "brightness²": (0.0, 0.3),
    "brightness³": (0.0, 0.3),
    "brightness4": (0.0, 0.3),
    "33": (0.0, 0.1),
    "36": (0.0, 0.1),
    "34": (0.0, 0.1),
    "13": (0.0, 0.1),
    "84": (0.0, 0.1),
    "flat": (0.0, 1.0),
    "first row": (0.2, 0.5),
}
PRIOR = np.array([[mean, sd**-2] for mean, sd in FEATURES.values()]).T.copy()
DEGREES = (2, 4, 6, 8, 12, 16, 32)

_MAX_STEPS = 20


class Spread(NamedTuple):
    value: Array
    dof: int
    variance: Array
    log_occam: float
    log_posterior: float  # up to a constant
    next: Array  # where Newton's step leads
    gain: float  # what that step should add


def fit_spread(
    examples: Array, pixels: int, cells: Cells, contrast: float, start: Array, dof: int
) -> Spread:
    """Newton's method on `examples`, which stand for `pixels` pixels."""
    each = pixels / max(examples.shape[1], 1)
    enough = each + 1e-4 * pixels  # nats; less is lost in the examples' own noise

    def at(value: Array, dof: int) -> Spread:
        ahead, variance, likelihood, occam, gain = step_spread(
            cells.top, cells.whole, dof, contrast, examples, each, value, PRIOR
        )
        posterior = likelihood - float((value - PRIOR[0]) ** 2 @ PRIOR[1]) / 2
        return Spread(value, dof, variance, occam - math.log(len(DEGREES)), posterior, ahead, gain)

    def climb(fit: Spread) -> Spread:
        length = 1.0
        for _ in range(_MAX_STEPS):
            if fit.gain * length < enough:
                break
            trial = at(fit.value + length * (fit.next - fit.value), fit.dof)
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
