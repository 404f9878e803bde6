"""The network of csrc/restoration/refine.c in PyTorch, and its file."""

import numpy as np
import torch
from torch.nn import functional

FEATURES, FINE, COARSE, OUTPUTS = 16, 32, 48, 4
SPECTRUM_FEATURES = 128
# Each layer's kind, and its numbers of input and output channels.
LAYERS = [
    ("plain", FEATURES, FINE),
    ("residual", FINE, FINE),
    ("halve", FINE, COARSE),
    *[("residual", COARSE, COARSE)] * 4,
    ("double", COARSE, FINE),
    *[("residual", FINE, FINE)] * 2,
    ("mix", FINE, OUTPUTS),
]
SIDES = {"plain": 3, "residual": 3, "halve": 2, "double": 2, "mix": 1}
BIASES = [0 if kind == "double" else outputs for kind, _, outputs in LAYERS]


def initial():
    """Random parameters, under their names in the file."""
    parameters = {"biases": torch.zeros(sum(BIASES))}
    for i, (kind, inputs, outputs) in enumerate(LAYERS):
        side = SIDES[kind]
        gain = 0.06 if i == len(LAYERS) - 1 else 0.6
        layer = torch.randn(side, side, inputs, outputs) * gain / (side * inputs**0.5)
        parameters[f"layer{i}"] = layer
    return parameters


def load(path):
    with np.load(path) as archive:
        return {name: torch.from_numpy(archive[name]).float() for name in archive}


def save(path, parameters):
    np.savez(path, **{name: value.detach().half().numpy() for name, value in parameters.items()})


def corrections(parameters, features, spectra, dtype):
    """(count, H, W) in deviations of the noise, from features of (count, H / 2, W / 2, 16)."""
    x = features.to(dtype).permute(0, 3, 1, 2)
    biases = parameters["biases"].to(dtype).split(BIASES)
    shifts = None
    if "shifts" in parameters:
        shifts = (spectra @ parameters["shifts"]).to(dtype)[..., None, None].split(BIASES, dim=1)
    for i, (kind, _, _) in enumerate(LAYERS):
        layer = parameters[f"layer{i}"].to(dtype)
        filters = layer.permute(3, 2, 0, 1).contiguous(memory_format=torch.channels_last)
        if kind in ("plain", "mix"):
            x = functional.conv2d(x, filters, biases[i], padding=len(layer) // 2)
        elif kind == "residual":
            x = x + functional.conv2d(x.relu(), filters, biases[i], padding=1)
        elif kind == "halve":
            skipped, x = x, functional.conv2d(x, filters, biases[i], stride=2)
        else:
            x = skipped + functional.conv_transpose2d(x, filters.transpose(0, 1), stride=2)
        if shifts is not None and BIASES[i]:
            x = x + shifts[i]
    return functional.pixel_shuffle(x, 2)[:, 0].float()
