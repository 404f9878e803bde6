"""Restore one grey image, in units that make its values span one."""

import math
from dataclasses import dataclass

import numpy as np

from natim._arrays import Array
from natim._restoration import adaptive, gaussian
from natim._restoration.frame import Frame
from natim._restoration.posterior import Posterior


@dataclass(frozen=True, eq=False)
class Plane:
    mean: float
    span: float
    noise: float
    posterior: Posterior

    def log_evidence(self) -> float:
        return self.posterior.log_likelihood() - self.posterior.observed * math.log(self.span)


def restore_plane(
    raw: Array, valid: Array | None, frame: Frame, noise: float | None, adapt: bool, out: Array
) -> Plane:
    pixels = raw if valid is None else raw[valid]
    low, high, mean = float(pixels.min()), float(pixels.max()), float(pixels.mean(dtype=float))
    span = high - low or abs(high) or 1.0
    np.subtract(raw, mean, out=out, dtype=frame.dtype)
    if valid is not None:
        out[~valid] = 0
    out /= span
    least = float(np.finfo(frame.dtype).eps)
    noise_range = (least, 10.0) if noise is None else (max(least, noise / span),) * 2
    fitted = gaussian.fit(out, valid, frame, noise_range)
    frame, law = fitted.frame, fitted.law
    misfit = frame.power(fitted.spectrum, frame.variance(law)).sum()
    if adapt:
        estimate = adaptive.restore(out, fitted)
    else:
        estimate = frame.inverse(fitted.spectrum * frame.gain(law))
    np.multiply(frame.crop(estimate), span, out=out)
    out += mean
    posterior = Posterior(
        frame.shape, frame.psf, frame.periodic, frame.threads, law, fitted.missing, misfit
    )
    return Plane(mean, span, law.noise * span if noise is None else noise, posterior)
