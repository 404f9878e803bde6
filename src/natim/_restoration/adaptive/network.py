"""The weights of the learned pass, in the form that csrc/restoration/layers.h reads.

One network serves white noise, and another all other spectra. tools/README.md says how they were
trained. A file holds `layer0`, `layer1`, ... as (rows, columns, inputs, outputs), all the layers'
`biases` in a row and, for correlated noise, how each of `spectrum_features` shifts those.
"""

import functools
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from natim._kernels.restoration import OUTPUTS
from natim._restoration.bands import SIDE
from natim._util.arrays import Array

WHITE, CORRELATED = (Path(__file__).with_name(f"{kind}.npz") for kind in ("white", "correlated"))
# Bands weaker than this share of the mean variance all look alike to the network.
_LEAST_SHARE = 1e-3
# The matrix G of Winograd's F(4, 3), for the points 0, 1, -1, 2, -2 and infinity.
_WINOGRAD = np.array([[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]) / 24


class _Network(NamedTuple):
    weights: Array
    biases: Array
    shifts: Array | None


def spectrum_features(bands: Array) -> Array:
    """How the network is told the noise's spectrum: (128,) from (8, 8), all zero if it is white."""
    shares = bands.ravel() / bands.mean()
    return (
        np.concatenate([np.log(np.maximum(shares, _LEAST_SHARE)) / 4, np.sqrt(shares) - 1]) / SIDE
    )


@functools.cache
def _load(path: Path, dtype: np.dtype[Any]) -> _Network:
    with np.load(path) as archive:
        stored = {name: archive[name].astype(dtype) for name in archive}
    biases, shifts = stored.pop("biases"), stored.pop("shifts", None)
    parts, matrix = [], _WINOGRAD.astype(dtype)
    *layers, last = (stored[f"layer{i}"] for i in range(len(stored)))
    padding = 0, OUTPUTS - last.shape[-1]
    for layer in *layers, np.pad(last[0, 0], ((0, 0), padding)):
        if len(layer) == 3:
            layer = np.einsum("ay,ybio->abio", matrix, np.einsum("bx,yxio->ybio", matrix, layer))
        parts.append(layer.ravel())
    shifts = None if shifts is None else np.pad(shifts, ((0, 0), padding))
    return _Network(_aligned(np.concatenate(parts)), np.pad(biases, padding), shifts)


def _aligned(values: Array) -> Array:
    """A copy that starts a cache line, so that no load of a vector straddles two."""
    line = 64
    memory = np.empty(values.nbytes + line, np.uint8)
    copy = memory[-memory.ctypes.data % line :][: values.nbytes].view(values.dtype)
    copy[:] = values
    return copy


def for_noise(bands: Array | float, dtype: np.dtype[Any]) -> tuple[Array, Array]:
    """The weights and the biases for white noise of one variance, or for (8, 8) variances."""
    weights, biases, shifts = _load(CORRELATED if np.ndim(bands) else WHITE, dtype)
    if shifts is not None:
        features = spectrum_features(np.asarray(bands)).astype(dtype)
        biases = biases + np.einsum("i,ij->j", features, shifts)
    return weights, biases
