"""The models' evidence for one image, from the definitions."""

import math

import numpy as np
from scipy.stats import norm

from tests.reference import powerlaw

TRANSFORMS = {"FP": "fourier", "WP": "wavelet", "CP": "cosine", "LFP": "fourier"}


def scale(image):
    least, most = float(image.min()), float(image.max())
    if np.any(image % 1):
        return least, most, (most - least) / 256
    low, span = min(least, 0), 256
    while low + span <= most:
        span *= 2
    return low, low + span, 1


def laplace(best, hessian, log_prior):
    return best - np.linalg.slogdet(np.asarray(hessian) / (2 * np.pi))[1] / 2 + log_prior


def free_form(image, bins=16):
    low, high, step = scale(image)
    edges = np.linspace(0, high - low, bins + 1)
    edges = np.ceil(edges) if step == 1 else edges
    counts, widths = np.histogram(image - low, edges)[0], np.diff(edges)
    arrangements = sum(math.lgamma(count + 1) for count in counts)
    prior = math.lgamma(bins) - math.lgamma(image.size + bins)
    return arrangements + prior - counts @ np.log(widths)


def log_evidence(image, model):
    f, n = np.asarray(image, float), image.size
    low, high, step = scale(f)
    span, peak, jacobian = high - low, norm.logpdf(0, 0, 4), 0
    if model == "RB":
        return -n * np.log(span)
    if model == "FF":
        return free_form(f)
    if model in ("LGD", "LFP"):
        f = np.log(f - low + step / 2)
        low, span = np.log(step / 2), np.log(span + step / 2) - np.log(step / 2)
        jacobian = -f.sum()
    if model in ("GD", "LGD"):
        mu, sigma = f.mean(), f.std()
        prior = peak + (norm.logpdf(mu, low, span) if model == "GD" else peak)
        best = norm.logpdf(f, mu, sigma).sum() + jacobian
        return laplace(best, np.diag([n / sigma**2, 2 * n]), prior)
    power, k, *_ = powerlaw.spectrum(f, TRANSFORMS[model])
    theta = powerlaw.plain_fit(power, k)
    mean = norm.logpdf(np.sqrt(n) * (f.mean() - low), 0, np.sqrt(n) * span)
    best = mean + jacobian - powerlaw.cost(theta, power, k)
    return laplace(best, powerlaw.plain_derivatives(theta, power, k)[1], 2 * peak)
