"""The predictors' weights: linear regressions, one per class, that share a prior mean."""

import math
from dataclasses import dataclass

import numpy as np

from natim._arrays import Array

STRENGTHS, DIRECTIONS = 3, 17
CLASSES = STRENGTHS * DIRECTIONS

# (rows up, columns right) in the kernels' order. The left neighbour's weight is 1 − the others'.
_RUNS = [(0, -4), (1, -3), (1, 1), (2, -3), (2, 1), (3, -1)]
_ALL = [(up, first + i) for up, first in _RUNS for i in range(4)]
_WEST = _ALL.index((0, -1))
_FREE = np.delete(np.arange(len(_ALL)), _WEST)
NEIGHBOURS = [_ALL[i] for i in _FREE]

_USUAL = {(1, 0): 0.6, (1, -1): -0.3, (1, 1): 0.15, (0, -2): -0.1, (2, 0): -0.1}
PRIOR_MEAN = np.array([_USUAL.get(offset, 0.0) for offset in NEIGHBOURS])
# Prior precisions of the shared weights, and of a class's departure from them.
_SHARED = np.array([(up**2 + right**2) / 0.3**2 for up, right in NEIGHBOURS])
_OWN = np.array([(up**2 + right**2) / 0.25**2 for up, right in NEIGHBOURS])

# Classes may pool their pixels: all of them, by strength, by direction, or not at all.
_INDEX = np.arange(CLASSES)
_POOLINGS = (0 * _INDEX, _INDEX // DIRECTIONS, _INDEX % DIRECTIONS, _INDEX)
_PIXELS_PER_POOL = 400


@dataclass(frozen=True, eq=False)
class Weights:
    value: Array  # (CLASSES, len(NEIGHBOURS))
    stderr: Array
    log_occam: float
    misfit: float  # −log likelihood, up to a constant, in the quadratic approximation


def fit_weights(products: Array, pixels: int, precision: float, *, choose: bool) -> Weights:
    """The posterior from the kernels' sums of `products`, good to a relative `precision`.

    Pools as finely as the number of pixels allows, or with `choose` as the evidence prefers.
    """
    products = np.triu(products)
    products = products + products.swapaxes(1, 2)
    diagonal = np.arange(len(_ALL))
    # A little more on the diagonal keeps rounded sums positive definite.
    products[:, diagonal, diagonal] *= (1 + precision) / 2
    allowed = [pool for pool in _POOLINGS if pool.max() * _PIXELS_PER_POOL < pixels]
    fits = [_posterior(products, pool) for pool in (allowed if choose else allowed[-1:])]
    best = max(fits, key=lambda fit: fit.log_occam - fit.misfit)
    return Weights(best.value, best.stderr, best.log_occam - math.log(len(allowed)), best.misfit)


def _posterior(products: Array, pool: Array) -> Weights:
    """Exact for a Gaussian likelihood, with the shared weights integrated out."""
    pools = pool.max() + 1
    sums = np.tensordot(pool == np.arange(pools)[:, None], products, 1)
    gram, target = sums[:, _FREE[:, None], _FREE], sums[:, _FREE, _WEST]
    own_precision = gram + np.diag(_OWN)
    own = np.linalg.inv(own_precision)
    pull = own * _OWN  # how a pool's weights follow the shared ones
    alone = np.einsum("kij,kj->ki", own, target)
    shared_precision = np.diag(_SHARED + pools * _OWN) - _OWN[:, None] * pull.sum(axis=0)
    shared_covariance = np.linalg.inv(shared_precision)
    shared = shared_covariance @ (_SHARED * PRIOR_MEAN + _OWN * alone.sum(axis=0))
    value = alone + pull @ shared

    variance = own.diagonal(axis1=1, axis2=2) + (pull @ shared_covariance * pull).sum(axis=2)
    distance = _SHARED @ (shared - PRIOR_MEAN) ** 2 + ((value - shared) ** 2 @ _OWN).sum()
    volume = (np.linalg.slogdet(own_precision)[1] - np.log(_OWN).sum()).sum()
    volume += np.linalg.slogdet(shared_precision)[1] - np.log(_SHARED).sum()
    misfit = np.vdot(value, np.einsum("kij,kj->ki", gram, value) / 2 - target)
    return Weights(value[pool], np.sqrt(variance)[pool], -(distance + volume) / 2, float(misfit))
