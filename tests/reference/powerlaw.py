"""Power laws summed over every coefficient."""

import numpy as np
import scipy.fft
import scipy.optimize

from tests.reference.d4 import d4


def _wavelet_k(side):
    k, length = np.zeros(side), side
    while length > 1:
        k[length // 2 : length] = np.pi * length / side
        if length % 2:
            k[length - 1] = np.pi * np.sqrt(length) / side
        length //= 2
    return k


def spectrum(image, transform):
    """Power, k, cos 2θ and sin 2θ of every coefficient but the mean's."""
    image = np.asarray(image, float)
    if transform == "fourier":
        power = np.abs(np.fft.fft2(image, norm="ortho")) ** 2
        ky, kx = (2 * np.pi * np.fft.fftfreq(side) for side in image.shape)
    elif transform == "cosine":
        power = scipy.fft.dctn(image, norm="ortho") ** 2
        ky, kx = (np.pi * np.arange(side) / side for side in image.shape)
    else:
        power = d4(image) ** 2
        ky, kx = map(_wavelet_k, image.shape)
    ky, kx = np.meshgrid(ky, kx, indexing="ij")
    k = np.maximum(ky, kx) if transform == "wavelet" else np.hypot(ky, kx)
    angle = 2 * np.arctan2(ky, kx)
    signless = np.isclose(np.abs(ky), np.pi) | np.isclose(np.abs(kx), np.pi)
    return [a.ravel()[1:] for a in (power, k, np.cos(angle), np.sin(angle) * ~signless)]


def variance(theta, k, cos=None, sin=None):
    m, log_c, *rest = theta
    if len(rest) == 2:
        a, b = rest
        k = k * np.sqrt(np.sqrt(1 + a * a + b * b) + a * cos + b * sin)
    return np.exp(2 * log_c) * k ** (-2 * m) + (np.exp(2 * rest[0]) if len(rest) == 1 else 0)


def cost(theta, power, k, cos=None, sin=None):
    """Minus the log likelihood."""
    v = variance(theta, k, cos, sin)
    return np.sum(power / v + np.log(2 * np.pi * v)) / 2


def plain_derivatives(theta, power, k):
    w, log_k = power / variance(theta, k), np.log(k)
    gradient = [np.sum((w - 1) * log_k), np.sum(1 - w)]
    hessian = [[np.sum(w * log_k**2), -np.sum(w * log_k)], [-np.sum(w * log_k), np.sum(w)]]
    return np.array(gradient), 2 * np.array(hessian)


def plain_fit(power, k):
    centred = np.log(k) - np.log(k).mean()
    m = scipy.optimize.brentq(lambda m: np.sum(power * k ** (2 * m) * centred), -30, 30, xtol=1e-14)
    return np.array([m, np.log(np.mean(power * k ** (2 * m))) / 2])
