"""Luminance from its definition."""

import numpy as np


def decode(values, gamma, white):
    x = np.abs(np.asarray(values, float)) / white
    if gamma == "srgb":
        x = np.where(x <= 0.04045, x / 12.92, ((x + 0.055) / 1.055) ** 2.4)
    elif gamma is not None:
        x = x**gamma
    return np.sign(values) * white * x


def luminance(rgb, gamma=None, white=255):
    return decode(rgb[..., :3], gamma, white) @ [0.2126, 0.7152, 0.0722]
