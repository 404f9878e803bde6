"""The predictive model, from the definitions in docs/predictive-model.md. Values are in cells."""

import numpy as np
from scipy import stats

OUTLIERS = 2.0**-18
ROWS = {0: range(-4, 0), 1: range(-3, 5), 2: range(-3, 5), 3: range(-1, 3)}
NEIGHBOURS = [(up, right) for up, columns in ROWS.items() for right in columns]


def earlier(plane, up, right, outside):
    """Each pixel's neighbour `up` rows above and `right` columns along."""
    y, x = np.indices(plane.shape)
    if up == 0:
        before = np.where(y > 0, plane[y - 1, 0], outside)
        return np.where(x + right >= 0, plane[y, np.maximum(x + right, 0)], before)
    above = plane[np.maximum(y - up, 0), np.clip(x + right, 0, plane.shape[1] - 1)]
    return np.where(y > 0, above, outside)


def local_mean(plane, weights, outside):
    """Over earlier pixels. `weights` maps a greatest squared distance to a weight."""
    total = count = 0
    for up in range(5):
        for right in range(-4, 5 if up else 0):
            weight = next((w for most, w in weights.items() if up**2 + right**2 <= most), 0)
            total, count = total + weight * earlier(plane, up, right, outside), count + weight
    return total / count


def structure(image, contrast):
    """Each pixel's class, and the mean squared gradient and the coherence around it."""
    west, north, corner = (earlier(image, *at, image[0, 0]) for at in ((0, -1), (1, 0), (1, -1)))
    north[0], corner[0] = image[0], west[0]
    gradient = (image - west + north - corner) / 2 + 1j * (image - north + west - corner) / 2
    weights = {1: 8, 2: 4, 5: 2, 10: 1}
    doubled = local_mean(gradient**2, weights, 0)
    energy = local_mean(gradient.real**2 + gradient.imag**2, weights, contrast**2)
    coherence = np.abs(doubled) / (energy + 0.5)
    turn = np.rint(np.angle(doubled) / (np.pi / 4)).astype(int) % 8
    direction = np.select([coherence > 2**-0.5, coherence > 2**-1.5], [9 + turn, 1 + turn], 0)
    strength = np.digitize(energy / contrast**2, [0.5, 4], right=True)
    return 17 * strength + direction, energy, coherence


def regressors(image):
    """The left neighbour, and all the neighbours less it."""
    west = earlier(image, 0, -1, image[0, 0])
    around = np.stack([earlier(image, *at, image[0, 0]) - west for at in NEIGHBOURS], axis=-1)
    around[0, :, 4:] = 0
    return west, around


def describe(image, top, contrast, weights):
    """Each pixel's prediction, and the features of its log scale."""
    classes, energy, coherence = structure(image, contrast)
    west, around = regressors(image)
    prediction = np.clip(west + (weights[classes] * around).sum(axis=-1), 0, top)
    errors = (image - prediction) ** 2
    errors[0, 0] = contrast**2
    near, middle, wide = (
        local_mean(errors, weights, contrast**2)
        for weights in ({1: 3, 2: 2}, {1: 3, 2: 2, 8: 1}, {1: 6, 2: 4, 8: 2, 20: 1})
    )
    nearest = np.array([west, *(earlier(image, 1, right, 0) for right in (0, -1, 1))])
    leap = (prediction - nearest[:2].mean(axis=0)) ** 2 + middle / 4
    scatter = ((nearest - prediction) ** 2).mean(axis=0)
    squares = np.array([near, middle, wide, energy, leap, scatter])
    logs = np.log((squares + 1 / 32) / contrast**2) / 2
    logs[4:, 0] = 0
    first_row = np.indices(image.shape)[0] == 0
    brightness = 2 * prediction / max(top, 1) - 1
    features = [np.ones(image.shape), *logs, logs[2] ** 2, logs[2] * logs[0], coherence]
    features += [brightness**power for power in (1, 2, 3, 4)]
    features += [(nearest == west).all(axis=0) & ~first_row, first_row]
    return prediction, np.stack(features, axis=-1)


def scales(features, top, contrast, spread):
    return np.clip(contrast * np.exp(features @ spread), 2.0**-7, 4 * (top + 1))


def probabilities(value, width, prediction, scale, top, whole, dof):
    low, high = value - width / 2, value + width / 2
    if whole:
        low, high = np.where(value == 0, -np.inf, low), np.where(value == top, np.inf, high)
    t = stats.t(dof, prediction, scale)
    inside = np.where(value > prediction, t.sf(low) - t.sf(high), t.cdf(high) - t.cdf(low))
    uniform = width / (top + whole) * ((value >= 0) & (value <= top))
    return (1 - OUTLIERS) * inside + OUTLIERS * uniform


def log_likelihood(indices, last, whole, dof, contrast, weights, spread, widths=None):
    """Of an image of cell numbers from 0 to `last`."""
    image, width, top = indices.astype(float), 1, last
    if widths is not None:
        edges = np.cumsum([-0.5, 1, *widths, 1])
        low, high = edges[indices.astype(int)], edges[indices.astype(int) + 1]
        image, width, top = (low + high) / 2, high - low, edges[-1] - 0.5
    prediction, features = describe(image, top, contrast, weights)
    scale = scales(features, top, contrast, spread)
    each = probabilities(image, width, prediction, scale, top, whole, dof)
    return np.log(each.ravel()[1:]).sum() - np.log(last + whole)


def pooled_regression(grams, targets, mean, precision, own_precision):
    """Means, variances and log evidence, from one dense Gaussian over all the pools' weights."""
    from scipy.linalg import block_diag

    pools = len(grams)
    prior = np.kron(np.ones((pools, pools)), np.diag(1 / precision))
    prior += np.diag(np.tile(1 / own_precision, pools))
    gram, target, mean = block_diag(*grams), np.concatenate(targets), np.tile(mean, pools)
    covariance = np.linalg.inv(gram + np.linalg.inv(prior))
    value = mean + covariance @ (target - gram @ mean)
    evidence = value @ (target - gram @ value / 2)
    evidence += stats.multivariate_normal(mean, prior).logpdf(value)
    evidence += np.linalg.slogdet(2 * np.pi * covariance)[1] / 2
    return value.reshape(pools, -1), covariance.diagonal().reshape(pools, -1), evidence
