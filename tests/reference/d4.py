"""The D4 transform as products of explicit matrices."""

import numpy as np

LOW = np.array([1 + 3**0.5, 3 + 3**0.5, 3 - 3**0.5, 1 - 3**0.5]) / 32**0.5
HIGH = LOW[::-1] * [1, -1, 1, -1]


def level_matrix(length):
    half = length // 2
    matrix = np.zeros((length, length))
    for i in range(half):
        for tap in range(4):
            matrix[i, (2 * i - 1 + tap) % (2 * half)] += LOW[tap]
            matrix[half + i, (2 * i - 1 + tap) % (2 * half)] += HIGH[tap]
    if length % 2:
        matrix[-1, -1] = 1
        w = np.full(length, length**-0.5) - np.append(np.full(length - 1, (length - 1) ** -0.5), 0)
        matrix = matrix - 2 * np.outer(matrix @ w, w) / (w @ w)
    return matrix


def _one_level(x, axis):
    return np.moveaxis(np.tensordot(level_matrix(x.shape[axis]), x, (1, axis)), 0, axis)


def _pyramid(x, axes, levels):
    for level in range(levels or int(np.log2(min(x.shape[axis] for axis in axes)))):
        index = [slice(None)] * x.ndim
        for axis in axes:
            index[axis] = slice(x.shape[axis] >> level)
        for axis in axes:
            x[tuple(index)] = _one_level(x[tuple(index)], axis)


def d4(x, layout="standard", levels=None, axes=(-2, -1)):
    x = np.array(x, float)
    if levels != 0:
        for group in [axes] if layout == "pyramid" else [(axis,) for axis in axes]:
            _pyramid(x, group, levels)
    return x
