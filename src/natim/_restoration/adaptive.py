"""The locally adaptive prior."""

import numpy as np

from natim._arrays import Array
from natim._restoration.gaussian import Fitted
from natim._restoration.shrink import shrink


def restore(data: Array, fitted: Fitted) -> Array:
    frame, law = fitted.frame, fitted.law
    estimate = frame.inverse(fitted.spectrum * frame.gain(law))
    if frame.psf is not None:
        return estimate
    noisy = data if fitted.missing is None else np.where(fitted.missing, estimate, data)
    pilot = shrink(noisy, (2.7 * law.noise) ** 2, threads=frame.threads)
    return shrink(noisy, law.noise**2, pilot, threads=frame.threads)
