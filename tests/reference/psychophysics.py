"""Thresholds one experiment at a time, and a simulated observer."""

import numpy as np
from scipy.special import ndtr, ndtri

INCREMENTS = 0.05 * np.arange(1, 9)


def respond(increment, sensitivity, rng, bias=0.8):
    """Answers of a simulated equal-variance observer whose d′ is `sensitivity(increment)`."""
    return rng.random(len(increment)) < ndtr(sensitivity(increment) - bias)


def tally(increment, said):
    levels = np.unique(increment)
    yes = np.array([said[increment == level].sum() for level in levels])
    return levels, yes, np.array([np.sum(increment == level) for level in levels])


def threshold(levels, yes, trials, criterion):
    """From counts, identical pairs first. −inf below the increments tested, inf above."""
    z = ndtri(np.where(yes == 0, 0.5, np.where(yes == trials, trials - 0.5, yes)) / trials)
    ceiling = (yes == trials) & (z - z[0] >= criterion)
    while (
        len(z) > 4
        and ceiling[len(z) - 1]
        and (ceiling[len(z) - 2] or z[-2] - z[0] >= criterion + 1)
    ):
        levels, z = levels[:-1], z[:-1]
    quadratic = np.polyfit(levels[1:], z[1:] - z[0] - criterion, 2)
    if np.polyval(quadratic, levels[1]) > 0:
        return -np.inf
    roots = [root.real for root in np.roots(quadratic) if root.imag == 0]
    return min((root for root in roots if levels[1] <= root <= levels[-1]), default=np.inf)


def bootstrap(levels, yes, trials, criterion, draws, rng):
    redrawn = rng.binomial(trials, yes / trials, (draws, len(trials)))
    return np.array([threshold(levels, counts, trials, criterion) for counts in redrawn])
