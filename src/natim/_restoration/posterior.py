"""What the Gaussian posterior offers beyond its mean: evidence, deviations and draws."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from natim import _fft, _parallel
from natim._arrays import Array
from natim._restoration.frame import Frame
from natim._restoration.holes import Holes
from natim._restoration.law import Law

# Up to this many missing pixels, their block of the precision is factorised.
DENSE_LIMIT = 1500
DRAWS = 48
PROBES = 16


@dataclass(frozen=True, eq=False)
class Posterior:
    """Of one image, in units of its span. It holds no spectrum, so it is cheap to keep."""

    shape: tuple[int, int]
    psf: Array | None
    periodic: bool
    threads: int
    law: Law
    missing: Array | None
    misfit: float  # the filled data's squared coefficients, each over its variance

    @property
    def observed(self) -> int:
        if self.missing is None:
            return math.prod(self.shape)
        return self.missing.size - int(np.count_nonzero(self.missing))

    def log_likelihood(self) -> float:
        """The log density of the observed pixels under the law."""
        frame, holes = self._model()
        log_det = frame.total(np.log(frame.variance(self.law)))
        if holes is not None and holes.count <= DENSE_LIMIT:
            log_det += 2 * np.log(np.diag(_factor(holes))).sum()
        elif holes is not None:
            log_det += _estimated_log_det(holes)
        return -(self.misfit + log_det + self.observed * math.log(2 * math.pi)) / 2

    def variance(self) -> Array:
        """Each pixel's: what whole data would leave, plus what the missing data add."""
        frame, holes = self._model()
        variance = _pixel_variance(frame, self._left(frame))
        if holes is not None:
            gain = frame.gain(self.law)
            for errors in _exact_errors(holes) if holes.count <= DENSE_LIMIT else _errors(holes):
                errors = frame.filter(errors, gain, overwrite=True)
                variance += np.einsum("nij,nij->ij", errors, errors)
        return frame.crop(variance)

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        """Departures from the posterior mean."""
        frame, holes = self._model()
        out, deviation = np.empty((count, *self.shape)), np.sqrt(self._left(frame))
        for part in _parallel.blocks(count, math.prod(frame.size)):
            size = (part.stop - part.start, *frame.size)
            draws = frame.filter(rng.standard_normal(size), deviation, overwrite=True)
            if holes is not None:
                draws += frame.filter(_fill_errors(holes, size, rng), frame.gain(self.law))
            out[part] = frame.crop(draws)
        return out

    def _model(self) -> tuple[Frame, Holes | None]:
        frame = Frame(self.shape, np.dtype(float), self.psf, self.periodic, self.threads)
        if self.missing is None:
            return frame, None
        return frame, Holes(frame, self.missing, frame.variance(self.law))

    def _left(self, frame: Frame) -> Array:
        """Each coefficient's posterior variance, were no data missing."""
        signal = frame.signal(self.law)
        return signal / frame.variance(self.law, signal) * self.law.noise**2


def _pixel_variance(frame: Frame, variance: Array) -> Array:
    if frame.periodic:
        return np.full(frame.size, frame.total(variance) / math.prod(frame.size))
    # A squared cosine is a constant plus the cosine of twice the frequency.
    for _ in range(2):
        side = variance.shape[1]
        terms = variance * np.exp(1j * np.pi * np.arange(side) / side)
        terms[:, 0] = 0
        ripple = _fft.along("ifft", terms, side, 1, frame.threads).real
        variance = (ripple + variance.mean(axis=1, keepdims=True)).T
    return np.maximum(variance, 0)


def _factor(holes: Holes) -> Array:
    """The Cholesky factor of the precision's block for the missing pixels."""
    frame, (y, x) = holes.frame, np.nonzero(holes.missing)
    height, width = frame.size
    if frame.periodic:
        kernel = _fft.irfft(holes.precision.astype(complex), width)
        block = kernel[y[:, None] - y, x[:, None] - x]
    else:
        # Mirrored edges make a torus of twice the size, with three reflections of each pixel.
        kernel = _fft.irfft(np.pad(holes.precision, (0, 1))[_folded(height)] + 0j, 2 * width)
        rows, columns = ((a[:, None] - a, a[:, None] + a + 1) for a in (y, x))
        block = sum(kernel[down, across] for down in rows for across in columns)
    block[np.diag_indices(len(y))] *= 1 + 1e-13 * len(y)
    return np.linalg.cholesky(block)


def _folded(side: int) -> Array:
    return side - abs(np.arange(2 * side) - side)


def _exact_errors(holes: Holes) -> Iterator[Array]:
    """Stacks of images whose outer products sum to the covariance of the missing data."""
    root = np.linalg.inv(_factor(holes))
    for part in _parallel.blocks(holes.count, holes.missing.size):
        errors = np.zeros((len(root[part]), *holes.missing.shape))
        errors[:, holes.missing] = root[part]
        yield errors


def _errors(holes: Holes) -> Iterator[Array]:
    """The same, to within sampling error."""
    rng = np.random.default_rng(0)
    for part in _parallel.blocks(DRAWS, holes.missing.size):
        size = (part.stop - part.start, *holes.missing.shape)
        yield _fill_errors(holes, size, rng) / math.sqrt(DRAWS)


def _fill_errors(holes: Holes, size: tuple[int, ...], rng: np.random.Generator) -> Array:
    """How far filling misses the truth, in data that are drawn from the model."""
    deviation = holes.precision**-0.5
    truth = holes.frame.filter(rng.standard_normal(size), deviation, overwrite=True)
    truth -= holes.fill(truth * ~holes.missing, 1e-3)
    return truth


def _estimated_log_det(holes: Holes) -> float:
    """By Lanczos quadrature on probes of random signs, each on pixels that lie apart."""
    from scipy.linalg import eigh_tridiagonal

    plain = Holes(holes.frame, holes.missing, 1 / holes.precision)
    plain.precondition = np.copy
    signs = np.random.default_rng(0).choice([-1.0, 1.0], holes.missing.shape) * holes.missing
    step, total = math.isqrt(PROBES), 0.0
    for row, column in itertools.product(range(step), repeat=2):
        probe = np.zeros((1, *signs.shape))
        probe[0, row::step, column::step] = signs[row::step, column::step]
        weight = np.count_nonzero(probe)
        steps = [(length, fit) for _, length, fit in itertools.islice(plain.descent(probe), 60)]
        if steps:
            lengths, fits = np.transpose(steps)
            ratios = fits[1:] / fits[:-1]
            diagonal = 1 / lengths + np.append(0, ratios / lengths[:-1])
            values, vectors = eigh_tridiagonal(diagonal, np.sqrt(ratios) / lengths[:-1])
            total += weight * float(vectors[0] ** 2 @ np.log(values))
    return total
