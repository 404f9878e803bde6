"""Each pixel given the pixels before it: PR. This maps named parameters onto `_predictive`."""

import math
from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from natim._arrays import Array
from natim._models.base import Domain, Estimate, Params
from natim._models.pixels import Pixels
from natim._models.scale import Scale
from natim._predictive import engine, levels, spread, weights
from natim._predictive.levels import Cells

_LARGEST = 1e6  # of a parameter: far past any fit, and far from overflow in the kernels


def _table(*shape: int) -> Domain:
    return Domain(
        f"an array of shape {shape}, with no entry past {_LARGEST:g}",
        lambda a: (np.abs(a) <= _LARGEST) & (a.shape[-len(shape) :] == shape),
        ndim=len(shape),
    )


def _are_ends(ends: Array) -> Array:
    return (ends[..., 0] <= ends[..., -1]) & (ends.shape[-1] == 2)


class Predictive:
    title = "causal prediction"
    parameters: ClassVar[Mapping[str, Domain]] = {
        "dof": Domain("an even number from 2 to 32", lambda dof: np.isin(dof, range(2, 33, 2))),
        "contrast": Domain("from 1 to 1e12", lambda value: (value >= 1) & (value <= 1e12)),
        "weights": _table(weights.CLASSES, len(weights.NEIGHBOURS)),
        "spread": _table(len(spread.FEATURES)),
        "ends": Domain("a pair, darkest first", _are_ends, ndim=1, optional=True),
        "gaps": Domain("positive", lambda a: (a >= 0) & (a[..., :1] > 0), ndim=1, optional=True),
        "discrete": Domain("0 or 1", lambda flag: np.isin(flag, (0, 1)), optional=True),
    }

    def fit(self, pixels: Pixels) -> Estimate:
        rows = [_fit_one(pixels, index) for index in range(len(pixels))]
        sums, params, stderr = (_stack(column) for column in zip(*rows, strict=True))
        return Estimate(sums["likelihood"], sums["occam"], params, stderr=stderr)

    def log_likelihood(self, pixels: Pixels, which: Array, params: Params) -> Array:
        result = np.empty(len(which))
        for row, index in enumerate(which):
            given = _parameters(params, row, pixels.scale, index)
            if given.cells.whole and not pixels.scale.whole[index]:
                problem = "does not hold whole numbers, so it needs parameters with discrete=0"
                pixels.require(np.arange(len(pixels)) != index, problem)
            image, per_step = _in_steps(pixels, index, given.cells.whole)
            result[row] = engine.log_likelihood(image, given, pixels.threads) + per_step
        return result

    def sample(
        self, shape: tuple[int, int, int], scale: Scale, params: Params, rng: np.random.Generator
    ) -> Array:
        images = np.empty(shape)
        for index, image in enumerate(images):
            engine.sample(image, _parameters(params, index, scale, index), rng)
        return images


def _every_cell(scale: Scale, index: int, whole: bool) -> Cells:
    """All that the intensity scale allows."""
    low, high, step = float(scale.low[index]), float(scale.high[index]), float(scale.step[index])
    if not whole:
        return levels.fine_cells(low, high, step)
    first = float(math.ceil(low))
    return Cells(first, step, math.ceil((high - first) / step) - 1, whole=True)


def _in_steps(pixels: Pixels, index: int, whole: bool) -> tuple[Array, float]:
    """The image rounded down to whole steps, and what turns a log probability into a density."""
    image, step = pixels.raw[index], pixels.scale.step[index]
    if not whole or step == 1:
        return image, 0.0
    return image - (image - np.ceil(pixels.scale.low[index])) % step, -image.size * math.log(step)


def _fit_one(pixels: Pixels, index: int) -> tuple[dict[str, object], ...]:
    whole = bool(pixels.scale.whole[index])
    image, per_step = _in_steps(pixels, index, whole)
    found = engine.fit(image, _every_cell(pixels.scale, index, whole), pixels.threads)
    best = found.best
    params = {
        "dof": best.dof,
        "contrast": best.contrast,
        "weights": best.weights,
        "spread": best.spread,
        "ends": best.cells.ends,
        "gaps": best.cells.gaps,
        "discrete": int(whole),
    }
    sums = {"likelihood": found.log_likelihood + per_step, "occam": found.log_occam}
    return dict(sums), params, {"weights": found.weights_stderr, "spread": found.spread_stderr}


def _stack(rows: tuple[dict[str, Array], ...]) -> dict[str, Array]:
    columns = {name: np.array([row[name] for row in rows]) for name in rows[0] if name != "gaps"}
    if "gaps" in rows[0]:
        columns["gaps"] = np.zeros((len(rows), max(len(row["gaps"]) for row in rows)))
        for padded, row in zip(columns["gaps"], rows, strict=True):
            padded[: len(row["gaps"])] = row["gaps"]
    return columns


def _parameters(params: Params, row: int, scale: Scale, index: int) -> engine.Parameters:
    own = {name: value[row] for name, value in params.items()}
    whole = bool(own.get("discrete", scale.whole[index]))
    usual = _every_cell(scale, index, whole)
    cells = levels.given_cells(own.get("ends", usual.ends), own.get("gaps", usual.gaps), whole)
    return engine.Parameters(cells, own["contrast"], own["weights"], own["spread"], int(own["dof"]))
