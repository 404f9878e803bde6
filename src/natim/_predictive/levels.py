"""Pixel values as cells: the positions 0 … top on which the kernels work."""

import math
from dataclasses import dataclass

import numpy as np

from natim._arrays import Array
from natim._parallel import blocks

# A density is resolved to this share of a step, which bounds what a flat region can earn.
CELLS_PER_STEP = 256
# Up to here single precision holds a cell's probability to about one part in 10⁴.
SINGLE_LEVELS = 1024
# Past this, double precision cannot: the levels in use are listed instead.
MAX_LEVELS = 2**36
MAX_TABLE = 2**16


@dataclass(frozen=True, eq=False)
class Cells:
    """Cell i is centred on `origin + i * size`, or on `palette[i]` if there is a palette."""

    origin: float
    size: float
    top: float
    whole: bool
    palette: Array | None = None

    @property
    def dtype(self) -> type:
        return np.float32 if self.whole and self.top < SINGLE_LEVELS else np.float64

    @property
    def ends(self) -> Array:
        return self.values(np.array([0, self.top]))

    @property
    def gaps(self) -> Array:
        return np.array([self.size]) if self.palette is None else np.diff(self.palette)

    def allow(self, image: Array) -> bool:
        """Whether `image` is possible. A density confines only the first pixel."""
        darkest, brightest = self.ends
        if not self.whole:
            return bool(darkest <= image[0, 0] <= brightest + self.size / 2)
        used = _histogram(image)[0]
        if self.palette is not None:
            return bool(np.isin(used, self.palette).all())
        return (
            darkest <= used[0]
            and used[-1] <= brightest
            and not np.any((used - darkest) % self.size)
        )

    def log_uniform(self) -> float:
        """The log probability of the first pixel, which nothing predicts."""
        return -math.log(self.top + self.whole)

    def positions(self, image: Array) -> Array:
        out = np.empty(image.shape, self.dtype)
        table = None
        if self.palette is not None and self.palette[-1] - self.origin < MAX_TABLE * self.size:
            grid = np.arange(self.origin, self.palette[-1] + self.size / 2, self.size)
            table = np.searchsorted(self.palette, grid - self.size / 2).astype(self.dtype)
        for part in blocks(*image.shape):
            if self.palette is not None and table is None:
                out[part] = np.searchsorted(self.palette, image[part])
                continue
            steps = np.subtract(image[part], self.origin, dtype=np.float64)
            if self.size != 1:
                steps /= self.size
            out[part] = steps if table is None else table[steps.astype(np.intp)]
        return out

    def values(self, positions: Array) -> Array:
        if self.palette is None:
            return self.origin + self.size * positions
        return self.palette[positions.astype(np.intp)]


def fine_cells(low: float, high: float, step: float) -> Cells:
    size = max(step / CELLS_PER_STEP, (high - low) / MAX_LEVELS)
    return Cells(low, size, (high - low) / size, whole=False)


def given_cells(ends: Array, gaps: Array, whole: bool) -> Cells:
    """The inverse of `Cells.ends` and `Cells.gaps`. Zeros in `gaps` are padding."""
    darkest, span, gaps = float(ends[0]), float(ends[1] - ends[0]), gaps[gaps > 0]
    if whole and (darkest % 1 or np.any(gaps % 1)):
        raise ValueError("with discrete=1, ends and gaps must be whole numbers")
    if whole and len(gaps) > 1 and gaps.sum() == span:
        return Cells(darkest, 1, len(gaps), whole, darkest + np.cumsum(np.r_[0, gaps]))
    top = span / gaps[0]
    if len(gaps) > 1 or (top % 1 if whole else top < 1):
        raise ValueError("gaps must lead from one of the ends to the other, or be one that repeats")
    if top > 2 * MAX_LEVELS:
        raise ValueError("gaps is too fine: at most 2^37 of them may lie between the ends")
    return Cells(darkest, float(gaps[0]), float(top), whole)


def fit_levels(image: Array, possible: Cells) -> tuple[Cells, float]:
    """The levels that a whole-number image uses, out of the `possible`, and their log prior.

    The prior draws the darkest and brightest uniformly. Between them, with equal odds, come
    either even steps of some size g, with prior 1/(g(g + 1)), or a list of uniform length.
    """
    levels, counts = _histogram(image)
    darkest, span = float(levels[0]), float(levels[-1] - levels[0])
    ends, step = 2 * possible.log_uniform(), possible.size
    if span == 0:
        return Cells(darkest, step, 0, whole=True), ends
    levels_in_steps, span = (levels - darkest) / step, span / step
    inner = np.arange(len(levels) - 2)
    listed = -math.log(span) - float(np.log((span - 1 - inner) / (inner + 1)).sum())
    if span < MAX_LEVELS:
        size = int(np.gcd.reduce(np.diff(levels_in_steps).astype(np.int64)))
        even = -math.log(size * (size + 1))
        # With a list, each level takes over the probability of the gaps beside it.
        if counts @ np.log(np.gradient(levels_in_steps) / size) + listed <= even:
            return Cells(darkest, size * step, span / size, whole=True), ends + even
    return Cells(darkest, 1, len(levels) - 1, whole=True, palette=levels), ends + listed


def _histogram(image: Array) -> tuple[Array, Array]:
    """The distinct values, as doubles, and how often each occurs."""
    darkest = float(image.min())
    span = float(image.max()) - darkest
    if span >= min(MAX_TABLE, 16 * image.size):
        return np.unique(image.astype(np.float64, copy=False), return_counts=True)
    counts = np.zeros(int(span) + 1, np.intp)
    for part in blocks(*image.shape):
        steps = np.subtract(image[part], darkest, dtype=np.float64).astype(np.intp)
        counts += np.bincount(steps.ravel(), minlength=len(counts))
    used = np.flatnonzero(counts)
    return darkest + used, counts[used]
