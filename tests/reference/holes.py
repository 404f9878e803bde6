"""The kernels of csrc/holes, from their definitions."""

import numpy as np
import scipy.fft
import scipy.ndimage


def interpolate(image, valid):
    """The filled image, and the holes' depth."""
    out, depths = image.astype(float), []
    for y, x in np.argwhere(~valid):
        rays = np.s_[y, x:], np.s_[y, x::-1], np.s_[y:, x], np.s_[y::-1, x]
        found = {i: valid[ray].argmax() for i, ray in enumerate(rays) if valid[ray].any()}
        values = [image[rays[i]][distance] for i, distance in found.items()]
        weights = [float(distance) ** -2 for distance in found.values()]
        out[y, x] = np.average(values, weights=weights) if found else 0
        depths.append(float(min(found.values(), default=max(image.shape))))
    return out, np.mean(np.power(depths, 4)) ** 0.25 if depths else 0


def spline_in_tension(image, valid, m, tension):
    """What relaxation tends to: the fill with the least energy under the stencil."""
    units = np.eye(image.size).reshape(-1, *image.shape)
    laplacian = -np.array([scipy.ndimage.laplace(unit).ravel() for unit in units])
    whole, part = int(m), m % 1
    lower = np.linalg.matrix_power(laplacian, whole)
    precision = (1 - part) * tension * lower + part * laplacian @ lower
    out, known = image.astype(float).ravel(), valid.ravel()
    rows = precision[~known]
    out[~known] = np.linalg.solve(rows[:, ~known], -rows[:, known] @ out[known])
    return out.reshape(image.shape)


def shrink(channels, valid, levels, rounds, pooling):
    out, (height, width) = channels.astype(float), valid.shape
    levels = np.reshape(levels, (-1, 1, 1))
    adjacent = pooling * np.array([[0, 1, 0], [1, 0, 1], [0, 1, 0]])
    for row, column, threshold, step in rounds:
        for top in range(-(-row % 8), height, 8):
            for left in range(-(-column % 8), width, 8):
                inside = np.s_[..., max(top, 0) : top + 8, max(left, 0) : left + 8]
                part, above, beside = out[inside], max(-top, 0), max(-left, 0)
                rows, columns = part.shape[1:]
                pads = (0, 0), (above, 8 - above - rows), (beside, 8 - beside - columns)
                bands = scipy.fft.dctn(np.pad(part, pads, "symmetric"), axes=(1, 2), norm="ortho")
                bands[:, 0, 0] = 0
                power = np.mean((bands / levels) ** 2, axis=0)
                q = (power + scipy.ndimage.convolve(power, adjacent, mode="mirror")) / threshold
                weak = scipy.fft.idctn(bands / (1 + q * q), axes=(1, 2), norm="ortho")
                quarters = [
                    np.pad(a, pads[1:]).reshape(2, 4, 2, 4).any(axis=(1, 3)).sum()
                    for a in (valid[inside], np.ones((rows, columns), bool))
                ]
                weak *= (quarters[0] / quarters[1]) ** 2
                part -= step * weak[:, above:, beside:][:, :rows, :columns] * ~valid[inside]
    return out


def prolongation(length, periodic):
    """The matrix (length, half of that) that takes splines' coefficients to points on a line."""
    fine, half = np.arange(length), (length + 1) // 2
    units, other = np.eye(half), fine // 2 + 2 * (fine % 2) - 1
    return 0.75 * units[fine // 2] + 0.25 * units.take(
        other, 0, mode="wrap" if periodic else "clip"
    )
