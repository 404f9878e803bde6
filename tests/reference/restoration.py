"""The restoration kernels and the Gaussian model, from their definitions."""

import itertools

import numpy as np
import scipy.fft
import scipy.ndimage

WINDOW = np.array([10, 13, 15, 16, 16, 15, 13, 10]) / 16


def shrink(noisy, variance, grid, pilot=None, variance_map=None):
    """Shrink the cosines of every other 8×8 block, and average the blocks."""
    step, (row, column) = 2, grid
    height, width = noisy.shape
    padded = np.pad(noisy.astype(float), 7, "symmetric")
    guide = padded if pilot is None else np.pad(pilot.astype(float), 7, "symmetric")
    sums, totals = np.zeros((2, *padded.shape))
    tops = range((row + 7) % step, height + 7, step)
    for top, left in itertools.product(tops, range((column + 7) % step, width + 7, step)):
        block = np.s_[top : top + 8, left : left + 8]
        c, p = (scipy.fft.dctn(image[block], norm="ortho") for image in (padded, guide))
        local = variance * np.ones((8, 8))
        if variance_map is not None:
            centre = np.clip((top - 3, left - 3), 0, (height - 1, width - 1))
            local *= variance_map[tuple(centre // 4)]
        gain = 1.0 * (p**2 > local) if pilot is None else p**2 / (p**2 + local)
        gain[0, 0] = 1
        kept, trust = gain * c, 1 / (gain**2).sum() ** 2
        weight = np.outer(WINDOW, WINDOW) * trust
        sums[block] += weight * scipy.fft.idctn(kept, norm="ortho")
        totals[block] += weight
    return sums[7:-7, 7:-7] / totals[7:-7, 7:-7]


def squared_frequency(size, periodic):
    """Of the DCT, or of the whole DFT."""
    y, x = (2 * np.pi * np.fft.fftfreq(n) if periodic else np.pi * np.arange(n) / n for n in size)
    return y[:, None] ** 2 + x**2


def law(size, periodic, m, c, mean_std):
    squares = squared_frequency(size, periodic)
    squares[0, 0] = 1
    variance = c**2 * squares**-m
    variance[0, 0] = mean_std**2 * variance.size
    return variance


def cell_sums(number, values):
    """The mean's cell is left out."""
    return np.bincount(number.ravel(), np.broadcast_to(values, number.shape).ravel())[1:]


def covariance(prior, size, periodic):
    """The prior's, as a matrix over the pixels of a mirrored or periodic frame."""
    variance = law(size, periodic, prior.m, prior.c, prior.mean_std)
    units = np.eye(variance.size).reshape(-1, *size)
    if periodic:
        return scipy.fft.ifft2(scipy.fft.fft2(units) * variance).real.reshape(variance.size, -1)
    basis = scipy.fft.dctn(units, axes=(1, 2), norm="ortho").reshape(variance.size, -1)
    return basis * variance.ravel() @ basis.T


def posterior(image, psf, valid, noise, prior, size, periodic):
    """The mean, the deviation and the log likelihood, by dense linear algebra."""
    inside = np.zeros(size, bool)
    inside[: image.shape[0], : image.shape[1]] = True
    seen = np.flatnonzero(inside)[valid.ravel()]
    units = np.eye(inside.size).reshape(-1, *size)
    blurred = scipy.ndimage.convolve(units, psf[None], mode="wrap" if periodic else "reflect")
    sensing = blurred.reshape(inside.size, -1).T[seen]
    signal = covariance(prior, size, periodic)
    cross = sensing @ signal
    data = cross @ sensing.T + noise**2 * np.eye(len(seen))
    gain, excess = np.linalg.solve(data, cross), image[valid] - prior.mean
    mean = prior.mean + excess @ gain
    variance = np.diag(signal) - (cross * gain).sum(axis=0)
    misfit = excess @ np.linalg.solve(data, excess)
    log_likelihood = -(misfit + np.linalg.slogdet(2 * np.pi * data)[1]) / 2
    mean, variance = (a[inside.ravel()].reshape(image.shape) for a in (mean, variance))
    return mean, np.sqrt(variance), log_likelihood
