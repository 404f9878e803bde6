"""Restoration's learned pass, from its definition. Sides are multiples of four."""

import itertools

import numpy as np
import scipy.ndimage


def per_pixel(cells):
    return np.kron(cells, np.ones((4, 4)))


def non_local_mean(noisy, draft, deviation):
    """Each pixel's weighted mean over its cell's matches, and the sum of their weights."""
    height, width = draft.shape
    sums, support = 0.01 * draft, 0
    for down, across in itertools.product(range(-7, 8), range(-8, 8)):
        if down == across == 0:
            continue
        shifted = np.s_[8 + down : 8 + down + height, 8 + across : 8 + across + width]
        squares = (np.pad(draft, 8, constant_values=np.inf)[shifted] - draft) ** 2
        distance = squares.reshape(height // 4, 4, width // 4, 4).mean(axis=(1, 3))
        distance = scipy.ndimage.correlate(distance, np.outer([1, 3, 1], [1, 3, 1]), mode="nearest")
        likeness = 1 - distance / (25 * 3 * deviation**2)
        weight = per_pixel(np.where(likeness > 0.01, likeness, 0) ** 8)
        sums, support = sums + weight * np.pad(noisy, 8)[shifted], support + weight
    return sums / (support + 0.01), support


def features(noisy, draft, deviation):
    """(H / 2, W / 2, 16). `deviation` has one value for each 4×4 cell."""

    def softened(x, gain, knee):
        x = gain * x / (1 + abs(x) / knee)
        return [x[::2, ::2], x[::2, 1::2], x[1::2, ::2], x[1::2, 1::2]]

    mean, support = non_local_mean(noisy, draft, deviation)
    unit = per_pixel(deviation)
    channels = [
        *softened((noisy - draft) / unit, 1, 16),
        *softened((mean - draft) / unit, 3, 2),
        *softened(np.diff(draft, axis=1, append=draft[:, -1:]) / unit, 2, 4),
        softened(support, 0.25, 4)[0],
        *softened(np.diff(draft, axis=0, append=draft[-1:]) / unit, 2, 4)[1:],
    ]
    return np.stack(channels, axis=-1)


def corrections(x, stored, bands):
    """The network's output, (H, W), from its input and the arrays of its file."""
    biases = stored["biases"].astype(float)
    if "shifts" in stored:
        shares = bands.ravel() / bands.mean()
        told = np.concatenate([np.log(np.maximum(shares, 1e-3)) / 32, (np.sqrt(shares) - 1) / 8])
        biases = biases + told @ stored["shifts"]
    layers, biases = (stored[f"layer{i}"].astype(float) for i in itertools.count()), iter(biases)

    def convolve(x, pad=1, step=1):
        layer, padded = next(layers), np.pad(x, [(pad, pad), (pad, pad), (0, 0)])
        windows = np.lib.stride_tricks.sliding_window_view(padded, layer.shape[:2], (0, 1))
        out = np.tensordot(windows[::step, ::step], layer, ([3, 4, 2], [0, 1, 2]))
        return out + [next(biases) for _ in range(layer.shape[-1])]

    def residuals(x, count):
        for _ in range(count):
            x = x + convolve(np.maximum(x, 0))
        return x

    fine = residuals(convolve(x), 1)
    coarse = residuals(convolve(fine, pad=0, step=2), 4)
    fine = fine + np.einsum("yxi,abio->yaxbo", coarse, next(layers)).reshape(fine.shape)
    out = convolve(residuals(fine, 2), pad=0)
    return out.reshape(*out.shape[:2], 2, 2).swapaxes(1, 2).reshape(2 * len(out), -1)


def bounded(change, residual):
    cells = abs(residual).reshape(len(residual) // 4, 4, -1, 4)
    most = 8 * per_pixel(cells.mean(axis=(1, 3)))
    return np.clip(change, -most, most)
