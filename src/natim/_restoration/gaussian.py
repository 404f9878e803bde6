"""Fit the power law and the noise to one image by their evidence."""

import dataclasses
import math
from dataclasses import dataclass

import numpy as np

from natim._arrays import Array
from natim._restoration.frame import Frame, squared
from natim._restoration.holes import Holes
from natim._restoration.law import Law, best_law
from natim._spectra.holes import fill

MAX_ROUNDS = 12


@dataclass(frozen=True, eq=False)
class Fitted:
    frame: Frame
    law: Law
    missing: Array | None
    spectrum: Array  # of the data, with the missing ones at their most probable values


def fit(data: Array, valid: Array | None, frame: Frame, noise_range: tuple[float, float]) -> Fitted:
    """`data` has a mean of about zero and a span of one. It is left as it is."""
    missing = frame.missing(valid)
    if missing is not None:
        return _fit_with_holes(data, missing, frame, noise_range)
    spectrum = frame.forward(data)
    law = _best(frame, frame.power(spectrum), frame.cells.count, noise_range)
    if frame.psf is not None and _edges_misfit(frame, law, spectrum):
        return fit(data, valid, dataclasses.replace(frame, periodic=True), noise_range)
    return Fitted(frame, law, None, spectrum)


def _best(frame: Frame, power: Array, count: Array, noise_range: tuple[float, float]) -> Law:
    return best_law(power, count, frame.cells.log_k, frame.cells.passed, noise_range)


def _edges_misfit(frame: Frame, law: Law, spectrum: Array) -> bool:
    """Whether the outermost pixels hold more than a blurred mirror image and noise explain."""
    weight = frame.variance(law)
    np.divide(law.noise**2, weight, out=weight)
    residual, found, expected = spectrum * weight, 0.0, 0.0
    for side, path in zip(frame.shape, ("i,ij->j", "j,ij->i"), strict=True):
        first = np.cos(np.pi / 2 * np.arange(side) / side).astype(frame.dtype)
        for edge in (first, np.where(np.arange(side) % 2, -first, first)):
            found += squared(np.einsum(path, edge, residual)).sum(dtype=float)
        expected += 2 * law.noise**2 * np.einsum(path, first * first, weight).sum(dtype=float)
    return found > expected * (1.3 + 4 / math.sqrt(sum(frame.shape)))


def _fit_with_holes(
    data: Array, missing: Array, frame: Frame, noise_range: tuple[float, float]
) -> Fitted:
    """The evidence peaks where filled data have the power that a filled draw from the law has.

    So the draw's power, over its variance, counts the coefficients that the data still measure.
    """
    pair = np.zeros((2, *frame.size), frame.dtype)
    frame.crop(pair[0])[...] = data
    _first_guess(pair[:1], missing, frame)
    law = _best(frame, frame.power(frame.forward(pair[0])), frame.cells.count, noise_range)
    white = _unit_spectrum(frame)
    for turn in range(MAX_ROUNDS):
        variance = frame.variance(law)
        draw = white * np.sqrt(variance)
        np.copyto(pair[1], frame.inverse(draw), where=~missing)
        if turn == 0:
            _first_guess(pair[1:], missing, frame)
        Holes(frame, missing, variance).fill(pair, 1e-2, 30)
        power = frame.power(frame.forward(pair[0]))
        count = frame.power(frame.forward(pair[1]), variance)
        before, law = law, _best(frame, power, count, noise_range)
        if _distance(frame, count, before, law) < 0.02:
            break
    tolerance = min(1e-3, max(1e-3 * (missing.size / 2**16) ** 4, np.finfo(frame.dtype).eps ** 1.5))
    whole = Holes(frame, missing, frame.variance(law)).fill(pair[:1], tolerance)[0]
    return Fitted(frame, law, missing, frame.forward(whole))


def _first_guess(images: Array, missing: Array, frame: Frame) -> None:
    if not frame.periodic:
        fill(images, ~missing[None])
        return
    (height, width), inside = frame.shape, frame.crop(images)
    inside[...] = fill(inside.copy(), ~frame.crop(missing)[None])
    for view, side in ((images[..., :width], height), (images.mT, width)):
        gap = view.shape[1] - side
        ramp = (np.arange(1, gap + 1) / (gap + 1))[:, None]
        view[:, side:] = view[:, side - 1 : side] * (1 - ramp) + view[:, :1] * ramp


def _unit_spectrum(frame: Frame) -> Array:
    """Random signs or phases, the same in every call, and nothing for the mean."""
    white = frame.forward(np.random.default_rng(0).standard_normal(frame.size, np.float32))
    white[0, 0] = 0
    return np.sign(white)


def _distance(frame: Frame, count: Array, first: Law, second: Law) -> float:
    """The root mean square difference in log variance."""
    cells = frame.cells
    a, b = (
        cells.passed * np.exp(2 * (law.log_c - law.m * cells.log_k)) + law.noise**2
        for law in (first, second)
    )
    return math.sqrt((count * np.log(a / b) ** 2)[1:].sum() / count[1:].sum())
