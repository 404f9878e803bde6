"""Fit, log likelihood and samples."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from natim._arrays import Array
from natim._kernels.predictive import OUTLIERS, Predictor
from natim._parallel import blocks, run
from natim._predictive import levels, spread, weights
from natim._predictive.levels import Cells
from natim._predictive.spread import USUAL_DOF

# Each round of the fit reads about this share of the rows, but within these numbers of pixels.
ROUNDS = ((1 / 16, 2**14, 2**16), (1 / 4, 2**15, 2**18), (1, 0, 2**21))
EXAMPLES = 2**14
BAND_ROWS = 8


@dataclass(frozen=True, eq=False)
class Parameters:
    """In cells."""

    cells: Cells
    contrast: float
    weights: Array = field(default_factory=weights.PRIOR_MEAN.copy)
    spread: Array = field(default_factory=spread.PRIOR_MEAN.copy)
    dof: int = USUAL_DOF

    def predictor(self, dtype: object) -> Predictor:
        top, whole = self.cells.top, self.cells.whole
        return Predictor(top, whole, self.dof, self.contrast, self.weights, self.spread, dtype)


@dataclass(frozen=True, eq=False)
class Posterior:
    best: Parameters
    weights_stderr: Array
    spread_stderr: Array
    log_likelihood: float
    log_occam: float


def fit(image: Array, cells: Cells, threads: int = 1) -> Posterior:
    """Alternate between the weights and the residuals' law, on more and more of the image."""
    cells, levels_prior = levels.fit_levels(image, cells) if cells.whole else (cells, 0.0)
    positions = cells.positions(image)
    contrast, log_occam = _fit_contrast(positions, cells.top)
    best = Parameters(cells, contrast)
    rounding = 100 * float(np.finfo(positions.dtype).eps)
    for turn, (share, least, most) in enumerate(ROUNDS):
        last = turn == len(ROUNDS) - 1
        rows = _bands(positions.shape, min(max(share * image.size, least), most))
        products, examples = _collect(best, positions, rows, threads)
        products *= len(image) / len(rows)
        linear = weights.fit_weights(products, image.size, rounding, choose=last)
        # The first residuals come from the prior's weights, and would mislead.
        if turn:
            law = spread.fit_spread(examples, image.size, cells, contrast, best.spread, best.dof)
            best = replace(best, spread=law.value, dof=law.dof)
        best = replace(best, weights=linear.value)
    log_occam += levels_prior + linear.log_occam + law.log_occam
    likelihood = _log_likelihood(positions, best, threads)
    return Posterior(best, linear.stderr, law.stderr, likelihood, log_occam)


def log_likelihood(image: Array, parameters: Parameters, threads: int = 1) -> float:
    """A log probability for whole numbers, and else a log density in the image's own units."""
    cells = parameters.cells
    if not cells.allow(image):
        return -math.inf
    return _log_likelihood(cells.positions(image), parameters, threads)


def _log_likelihood(positions: Array, parameters: Parameters, threads: int) -> float:
    cells, predictor = parameters.cells, parameters.predictor(positions.dtype)
    parts = _parts(np.arange(len(positions), dtype=np.int64), positions.shape[1])
    total = sum(run(lambda rows: predictor.log_likelihood(positions, rows), parts, threads))
    jacobian = 0 if cells.whole else positions.size * math.log(cells.size)
    return min(total, 0) + cells.log_uniform() - jacobian


def sample(out: Array, parameters: Parameters, rng: np.random.Generator) -> None:
    cells, shape = parameters.cells, out.shape
    uniform = rng.random(shape) < OUTLIERS
    uniform[0, 0] = True
    draws = rng.random(np.count_nonzero(uniform)) * (cells.top + cells.whole)
    positions = np.full(shape, np.nan)
    positions[uniform] = np.floor(draws) if cells.whole else draws
    dither = None if cells.whole else rng.uniform(-0.5, 0.5, shape)
    noise = rng.standard_t(parameters.dof, shape)
    parameters.predictor(np.float64).sample(positions, noise, dither)
    out[...] = cells.values(positions)


def _fit_contrast(positions: Array, top: float) -> tuple[float, float]:
    """The usual gradient where there is one, to the nearest half octave, and its log prior."""
    stride = math.isqrt(positions.size // 2**12) | 1
    here, above, left = (
        positions[y::stride, x::stride][
            : (len(positions) - 2) // stride + 1, : (positions.shape[1] - 2) // stride + 1
        ]
        for y, x in ((1, 1), (0, 1), (1, 0))
    )
    gradient = np.hypot(here - above, here - left)
    logs = np.log2(gradient[gradient >= 1])
    half_octaves = round(2 * float(logs.mean())) if len(logs) else 0
    return 2 ** (half_octaves / 2), -math.log(2 + round(2 * math.log2(max(top, 1))))


def _bands(shape: tuple[int, ...], pixels: float) -> Array:
    """Rows that hold about `pixels` pixels, in bands spread evenly down the image."""
    height, width = shape
    count = math.ceil(pixels / (width * BAND_ROWS))
    if count * BAND_ROWS > 0.6 * height:
        return np.arange(height, dtype=np.int64)
    starts = ((np.arange(count) + 0.5) * height / count - BAND_ROWS / 2).astype(np.int64)
    return (starts[:, None] + np.arange(BAND_ROWS)).ravel()


def _parts(rows: Array, width: int) -> list[Array]:
    # Each part rereads the eight rows above it.
    return [rows[part] for part in blocks(len(rows), width, group=64)]


def _collect(best: Parameters, positions: Array, rows: Array, threads: int) -> tuple[Array, Array]:
    width, predictor = positions.shape[1], best.predictor(positions.dtype)
    stride = max(1, len(rows) * width // EXAMPLES)
    # Examples must come from every column and every place in a block of 8 × 8.
    while math.gcd(stride, 2 * width) > 1:
        stride += 1
    parts = _parts(rows, width)
    found = run(lambda part: predictor.evidence(positions, part, stride), parts, threads)
    return sum(pair[0] for pair in found), np.concatenate([pair[1] for pair in found], axis=1)
