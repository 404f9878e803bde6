"""The model observers, from Thomson and Foster's equations."""

import numpy as np

from tests.reference import spline


def snr(reference, test, observer):
    t = np.asarray(reference, float)
    s = np.asarray(test, float) - t
    if observer == "first_order":
        return np.array([np.sum(abs(s) / t)])
    if observer == "second_order":
        return abs(spline.centred_bands(abs(s) / t)).sum(axis=(1, 2))
    order = {"second_moment": 2, "third_moment": 3}[observer]
    return np.sqrt(abs(spline.moment(s, order)) / abs(spline.moment(t, order)))


def d_prime(reference, test, observer):
    return np.sqrt(np.sum(snr(reference, test, observer) ** 2))
