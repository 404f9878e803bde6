"""The circular spline wavelet, from its defining sum."""

import functools

import numpy as np

from tests.reference.stimuli import frequencies


def _spline_sum(omega):
    fourths = (((omega + 2 * np.pi * j) ** 2) ** 2 for j in range(-60, 61))
    return sum(1 / x**2 for x in fourths)


def responses(omega):
    """The low-pass and high-pass power responses."""
    inside = np.clip(omega, 1e-9, np.pi - 1e-9)
    low, high = _spline_sum(inside), _spline_sum(inside + np.pi)
    return np.where(omega < np.pi, low / (low + high), 0), high / (low + high)


@functools.lru_cache(4)
def filters(shape, levels=None):
    omega, where = np.unique(2 * np.pi * np.hypot(*frequencies(shape)), return_inverse=True)
    passed, bands = 1.0, []
    for j in range(levels or int(np.log2(min(shape))) - 1):
        low, high = responses(2**j * omega)
        bands.append(passed * high)
        passed = passed * low
    return np.sqrt([*bands, passed])[:, where.reshape(shape)]


def spline_bands(image, levels=None):
    return np.fft.ifft2(np.fft.fft2(np.asarray(image, float)) * filters(image.shape, levels)).real


def centred_bands(image, levels=None):
    bands = spline_bands(image, levels)[:-1]
    return bands - bands.mean(axis=(1, 2), keepdims=True)


def moment(image, order, levels=None):
    return np.mean(centred_bands(image, levels) ** order, axis=(1, 2))
