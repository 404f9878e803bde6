"""Each band's power from an image's quietest 8×8 blocks to its loudest, as the network takes it.

Bands whose indices differ in parity are uncorrelated in any stationary noise with mirror symmetry,
and all bands are in white noise. So blocks that are chosen for being quiet in some bands show the
noise in the others without bias. Bands are flat arrays of 64 here.
"""

import math
from typing import NamedTuple

import numpy as np

from natim._kernels import noise as kernel
from natim._restoration.bands import SIDE
from natim._restoration.noise.blocks import Blocks
from natim._restoration.noise.layers import padded
from natim._util.arrays import Array

STRATA = 0.04, 0.12, 0.3, 0.55, 0.8  # the quantiles of loudness at which the strata meet

U, V = np.indices((SIDE, SIDE)).reshape(2, -1)
RING = U + V  # a band's distance from the mean's
# Upright and level edges, which scenes are full of, fill only the other bands.
OBLIQUE = (U > 0) & (V > 0)
UNSHADED = OBLIQUE & (RING > 2)  # nor does smooth shading reach these


def _pools() -> Array:
    """(64, 64 + pools): the weights of means over each band by itself, and then over pools."""
    rings = np.digitize(RING, [3, 4, 5, 6, 7, 8, 10, 12])
    pools = [OBLIQUE & (rings == ring) for ring in range(9)]
    pools += [
        ~OBLIQUE & (first <= RING) & (last > RING) for first, last in ((1, 2), (2, 4), (4, 8))
    ]
    pools += [OBLIQUE & (U > V + 2), OBLIQUE & (V > U + 2), OBLIQUE & (RING >= 7)]
    bands = np.eye(SIDE**2)
    bands[0] = RING == 1  # the mean shows no noise, so its neighbours stand in
    members = np.vstack([bands, pools]).T
    return members / members.sum(axis=0)


def _neighbours() -> Array:
    """(64, 64): the weights of a mean over the oblique bands round each band."""
    near = OBLIQUE[:, None] & (np.maximum(abs(U - U[:, None]), abs(V - V[:, None])) <= 1)
    return near / near.sum(axis=0)


# Means over each band's neighbours, over each band, and over the pools: a layer with no biases.
_MEANS = np.hstack([_neighbours(), _pools()])
_COLUMNS, _MEANS = _MEANS.shape[1], padded(np.pad(_MEANS, ((1, 0), (0, 0))))
# The floor is the mean over the first three strata.
_QUIET = np.diff([0, *STRATA[:3]]).astype(np.float32) / np.float32(STRATA[2])
# Where each band lies.
_PLACES = np.stack([np.minimum(U, V), np.maximum(U, V), 4 * OBLIQUE], axis=1).astype(np.float32) / 4


class Features(NamedTuple):
    """What the network is told of each group of blocks. Only `unit` depends on their scale."""

    whole: Array  # (groups, inputs)
    bands: Array  # (groups, 64, inputs)
    floor: Array  # (groups, 64): each band's log power in the quiet blocks, over `unit`
    unit: Array  # (groups,): the power of the high bands there


def features(blocks: Blocks, groups: Array) -> Features:
    """For each row of `groups`, which holds indices of blocks."""
    moments, count = kernel.strata(blocks.cosines, blocks.gain, groups, STRATA), len(groups)
    response = np.zeros(_COLUMNS, np.float32)
    if blocks.fill_response is not None:
        moments /= np.stack([blocks.fill_response, np.sqrt(blocks.fill_response)])[:, None]
        response = kernel.layer(np.log(blocks.fill_response)[None], _MEANS, False)[0, :_COLUMNS]
    means = kernel.layer(moments.reshape(-1, SIDE**2), _MEANS, False)[:, :_COLUMNS]
    power, size = means.reshape(count, 2, -1, _COLUMNS).swapaxes(0, 1)
    # Bands that are empty but for rounding all look alike.
    least = 1e-9 * power[:, :1].max(axis=2, keepdims=True) + np.float32(1e-36)
    power = power + least
    floor = np.einsum("s,gsc->gc", _QUIET, power[:, :3])
    unit = floor[:, -1]
    # The scales bring each feature to about 1, and arcsinh keeps strong detail from swamping it.
    table = np.empty((count, 2 * power.shape[1] + 2, _COLUMNS), np.float32)
    rise, tails = table[:, 2 : 2 + power.shape[1]], table[:, 2 + power.shape[1] :]
    table[:, 0], table[:, 1] = np.log(floor / unit[:, None]) / 3, response / 2
    np.log(power / floor[:, None], rise)
    np.log(power / (math.pi / 2 * size * size + least), tails)  # 0 for a Gaussian
    rise *= 2
    tails *= 6
    np.arcsinh(table[:, 2:], table[:, 2:])
    independent = groups.shape[1] * min(1, blocks.step / SIDE) ** 2
    # The image's sampling error, and what kind it is.
    facts = np.full((count, 2), [4 / math.sqrt(max(independent, 4)), blocks.is_chroma], np.float32)
    by_band = table[..., : 2 * SIDE**2].reshape(count, -1, SIDE**2).swapaxes(1, 2)
    return Features(
        whole=np.concatenate([table[..., 2 * SIDE**2 :].reshape(count, -1), facts], axis=1),
        bands=np.concatenate([by_band, _PLACES[None].repeat(count, axis=0)], axis=2),
        floor=3 * table[:, 0, SIDE**2 : 2 * SIDE**2],
        unit=unit,
    )
