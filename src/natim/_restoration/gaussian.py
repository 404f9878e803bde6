"""Fit the power law and the noise to one image by their evidence, and complete its data."""

import dataclasses
import math
from dataclasses import dataclass

import numpy as np

from natim._arrays import Array
from natim._restoration import sampled
from natim._restoration.frame import Frame
from natim._restoration.holes import Holes, first_guess
from natim._restoration.law import Law, Tally

# In units of the span. Under this much noise, margins cannot be solved for.
_LEAST_OPEN_NOISE = {4: 2e-5, 8: 1e-6}


@dataclass(frozen=True, eq=False)
class Fitted:
    frame: Frame
    law: Law
    tally: Tally
    missing: Array | None
    spectrum: Array  # of the data, with the missing ones at their most probable values


def fit(data: Array, valid: Array | None, frame: Frame, noise: float | None) -> Fitted:
    """`data` has a mean of about zero and a span of one. It is left as it is."""
    eps = float(np.finfo(frame.dtype).eps)
    least = _LEAST_OPEN_NOISE[frame.dtype.itemsize] if frame.periodic else eps
    noise_range = (least, 10.0) if noise is None else (max(least, noise),) * 2
    missing = frame.missing(valid)
    if missing is None:
        spectrum = frame.forward(data)
        tally = frame.tally(spectrum)
        law = tally.best_law(noise_range)
        if frame.psf is not None and _has_kinks(frame, law, spectrum):
            return fit(data, valid, dataclasses.replace(frame, periodic=True), noise)
        return Fitted(frame, law, tally, None, spectrum)

    law, tally = sampled.fit(data, valid, frame, noise_range)
    whole = first_guess(frame, data[None], missing[None])
    # Small images are solved to rounding, large ones to a few percent of the posterior's spread.
    tolerance = min(3e-3, max(3e-3 * (missing.size / 2**15) ** 6, eps**1.5))
    solved = Holes(frame, missing, frame.variance(law)).fill(whole, tolerance)
    spectrum = frame.forward(whole[0], overwrite=True)
    if not solved and frame.psf is not None:
        # What the solver has left over must count as noise, or the filter would amplify it.
        rough = frame.tally(spectrum).best_law((law.noise, 10.0))
        law = dataclasses.replace(law, noise=rough.noise)
    return Fitted(frame, law, tally, missing, spectrum)


def _has_kinks(frame: Frame, law: Law, spectrum: Array) -> bool:
    """Whether the data reach any edge at a slope, as a blurred mirror image cannot.

    A matched filter finds the slope at each frequency along the edge.
    """
    assert frame.transfer is not None
    share = frame.variance(law)
    np.divide(law.noise**2, share, out=share)
    # Where the image outweighs the noise, any busy edge would look like a kink.
    weights = share * share
    weights *= weights
    for data, weight, noisy, transfer in (
        (spectrum, weights, share, frame.transfer[:, 0]),
        (spectrum.T, weights.T, share.T, frame.transfer[0]),
    ):
        half = np.pi / 2 * np.arange(1, len(data)) / len(data)
        kink = np.append(0, np.cos(half) * (1 - transfer[1:]) / np.sin(half) ** 2)
        kink = (kink / (abs(kink).max() or 1)).astype(frame.dtype)
        spread = np.einsum("i,ij,ij->j", kink * kink, weight, weight / noisy).astype(float)
        if not spread.all():
            continue
        even, odd = (np.einsum("i,ij,ij->j", kink[i::2], data[i::2], weight[i::2]) for i in (0, 1))
        signal = np.maximum(1 - noisy[1], 1e-6) ** 2
        error = math.sqrt(2 * (signal * signal).sum()) / signal.sum()
        for slope in (even + odd, even - odd):
            excess = np.average((slope.astype(float) / law.noise) ** 2 / spread, weights=signal)
            if excess > 1.2 + 4 * error:
                return True
    return False
