"""The statistics from which noise is inferred, from their definitions."""

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view

U, V = np.indices((8, 8)).reshape(2, -1)
PARITY = U % 2 * 2 + V % 2


def cosines(image, step):
    """Each block's DCT (rows, columns, 64), and its number of equal neighbours along rows."""
    blocks = sliding_window_view(image.astype(float), (8, 8))[::step, ::step]
    found = scipy.fft.dctn(blocks, axes=(2, 3), norm="ortho")
    return found.reshape(*found.shape[:2], 64), (np.diff(blocks) == 0).sum(axis=(2, 3))


def strata(blocks, shares):
    """(2, strata, 64): each band's mean square and mean magnitude, from (blocks, 64)."""
    sizes, out = abs(blocks.astype(float)), np.empty((2, len(shares) + 1, 64))
    relative = sizes / np.maximum(sizes.sum(axis=0), 1e-300)
    for parity in range(4):
        own, others = parity == PARITY, (parity != PARITY) & (U + V > 0) & (U + V < 8)
        loudness = (relative[:, others] ** 2).sum(axis=1)
        # Only the first eight binary digits count.
        fraction, exponent = np.frexp(loudness)
        loudness = np.ldexp(np.floor(fraction * 256), exponent)
        limits = np.sort(loudness)[[int(share * len(blocks)) for share in shares]]
        stratum = np.searchsorted(limits, loudness)
        for s in range(len(shares) + 1):
            members = sizes[stratum == s][:, own]
            if len(members):
                moments = np.mean(members**2, axis=0), np.mean(members, axis=0)
            out[:, s, own] = moments  # an empty stratum repeats the last
    return out


def steps(image, valid):
    """(2, 3): down and across, the valid steps' number and their central sums of powers 2 and 4."""
    image, rows = np.where(valid, image.astype(float), np.nan), []
    for axis in 0, 1:
        step = np.diff(image, axis=axis)
        step = step[np.isfinite(step)]
        # A mean under a hundredth of the root mean square is left in.
        if len(step) and step.mean() ** 2 > 1e-4 * np.mean(step**2):
            step -= step.mean()
        rows.append([len(step), np.sum(step**2), np.sum(step**4)])
    return np.array(rows)


def band_sums(blocks, weights):
    return weights.astype(float) @ (blocks.astype(float) ** 2).T


def layer(inputs, weights, rectify):
    out = weights[0] + inputs.astype(float) @ weights[1:]
    return np.maximum(out, 0) if rectify else out
