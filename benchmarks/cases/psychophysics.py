"""Thresholds from responses. An input of AxB stands for A runs of B trials."""

import numpy as np
from scipy.special import ndtri

import natim
from benchmarks.harness import Rival, Timing, case
from tests.reference import psychophysics as reference

DRAWS = 10_000


def plain_interval(increment, said, rng):
    levels, yes, trials = reference.tally(increment, said)
    counts = rng.binomial(trials, yes / trials, (DRAWS, len(trials)))
    z = ndtri(counts.clip(0.5, trials - 0.5) / trials).T
    c, b, a = np.polyfit(levels[1:], z[1:] - z[0] - 1.5, 2)
    return np.quantile(-2 * a / (b + np.sqrt(b * b - 4 * a * c)), [0.025, 0.975])


@case("fit_threshold, 10,000 draws", "1x2304 f64", more=["100x2304 f64"])
def fit_threshold(image):
    rng = np.random.default_rng(0)
    increment = natim.trial_list(0, reference.INCREMENTS, images=image.size // 256, rng=0).increment
    said = reference.respond(increment, lambda x: 7 * x, rng)
    _, yes, trials = reference.tally(increment, said)

    return Timing(
        lambda: natim.fit_threshold(increment, said, draws=DRAWS, rng=0),
        [Rival("vectorised NumPy", lambda: plain_interval(increment, said, rng))],
        Rival("the binomial draws", lambda: rng.binomial(trials, yes / trials, (DRAWS, 9))),
    )
