"""A preconditioner for wide holes: a sum over scales of the splines that fit inside them."""

from collections.abc import Callable
from typing import Any

import numpy as np

from natim._arrays import Array
from natim._restoration.frame import Frame


def _prolongation(length: int, periodic: bool, dtype: np.dtype[Any]) -> Any:
    """Quadratic splines from a grid of half the length."""
    import scipy.sparse

    coarse, fine = (length + 1) // 2, np.arange(length)
    other = fine // 2 + 2 * (fine % 2) - 1
    other = other % coarse if periodic else other.clip(0, coarse - 1)
    weights = np.tile(np.array([0.75, 0.25], dtype), length)
    columns = np.stack([fine // 2, other], axis=1).ravel()
    return scipy.sparse.csr_array((weights, columns, 2 * np.arange(length + 1)), (length, coarse))


def _both_ways(down: Any, across: Any, images: Array) -> Array:
    return np.stack([down @ (across @ image.T).T for image in images])


def multilevel(frame: Frame, missing: Array, precision: Array) -> Callable[[Array], Array]:
    """A cheap stand-in for the inverse of the precision's block for the missing pixels."""
    axes, pixels = frame.axes, missing.size
    y, x = np.ones(len(axes.y2)), np.ones(len(axes.x2))
    spread = pixels / frame.total(precision)
    finest, levels, inside = frame.dtype.type(spread), [], missing
    while min(inside.shape) > 2:
        down, across = (_prolongation(side, frame.periodic, frame.dtype) for side in inside.shape)
        inside = _both_ways(down.T, across.T, ~inside[None])[0] == 0
        if not inside.any():
            break
        half = 2 ** len(levels) / 2
        y *= (2 * np.cos(half * np.sqrt(axes.y2, dtype=float)) ** 3) ** 2
        x *= (2 * np.cos(half * np.sqrt(axes.x2, dtype=float)) ** 3) ** 2
        weighted = x * axes.twins
        energy = np.einsum("i,ij,j", y, precision, weighted) / pixels
        # A scale adds only the variance that the finer ones lack.
        before, spread = spread, max(spread, y.sum() * weighted.sum() / pixels / energy)
        levels.append((down, across, inside * frame.dtype.type((1 - before / spread) / energy)))

    def coarser(residual: Array, level: int) -> Array:
        down, across, weight = levels[level]
        residual = _both_ways(down.T, across.T, residual)
        correction = residual * weight
        if level + 1 < len(levels):
            correction += coarser(residual, level + 1)
        return _both_ways(down, across, correction)

    def precondition(residual: Array) -> Array:
        correction = residual * finest
        if levels:
            correction += coarser(residual, 0)
        return correction

    return precondition
