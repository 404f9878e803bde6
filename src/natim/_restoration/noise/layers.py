"""The dense layers of the two small networks that infer noise.

tools/noise/train.py writes weights.npz, and tools/README.md lists its photographs.
"""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import TypeAlias

import numpy as np

from natim._kernels import noise as kernel
from natim._util.arrays import Array

WEIGHTS = Path(__file__).with_name("weights.npz")

# Applies one layer, given its name, its inputs, and whether to rectify its outputs. A network is
# written in terms of this, so that training can pass its own.
Layer: TypeAlias = Callable[[str, Array, bool], Array]


def stored_layer(name: str, inputs: Array, rectify: bool) -> Array:
    """Its outputs are padded with zeros."""
    return kernel.layer(inputs, _stored()[name], rectify)


def padded(weights: Array) -> Array:
    """(1 + inputs, outputs) weights, with the biases first, as the kernel takes them."""
    return np.pad(weights, ((0, 0), (0, -weights.shape[1] % kernel.GROUP))).astype(np.float32)


@functools.cache
def _stored() -> dict[str, Array]:
    with np.load(WEIGHTS) as archive:
        return {name: padded(weights) for name, weights in archive.items()}
