"""Samples of each model: fits recover their parameters, and the evidence picks the model."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import natim

TRUTH = {
    "RB": {},
    "FF": {"probabilities": np.arange(16) % 3 / 15},
    "GD": {"mu": 120, "sigma": 20},
    "LGD": {"mu": 4, "sigma": 0.3},
    "FP": {"m": 1.2, "c": 8},
    "WP": {"m": 1.2, "c": 8},
    "CP": {"m": 1.2, "c": 8},
    "FPN": {"m": 1.8, "c": 3, "noise": 4},
    "FPA": {"m": 1.1, "c": 8, "ratio": 1.7, "angle": 35},
    "LFP": {"m": 1.0, "c": 0.12},
}
SCALE = {"value_range": (0, 4096), "step": 1}


@pytest.mark.parametrize("model", list(TRUTH)[2:])
@pytest.mark.parametrize("shape", [(48, 48), (37, 61)])
def test_95_percent_intervals_cover(model, shape):
    scale = SCALE | {"value_range": (0, 2**20)} if model == "LFP" else SCALE
    drawn = {"value_range": (0, 4096), "step": 1} if model in ("GD", "LGD") else SCALE
    images = natim.sample(model, (300, *shape), rng=0, **drawn, **TRUTH[model])
    fit = natim.fit(images, model, **scale)
    for name, truth in TRUTH[model].items():
        covered = np.mean(np.abs(fit.params[name] - truth) < 1.96 * fit.stderr[name])
        assert 0.91 <= covered <= 0.985, name


@pytest.mark.parametrize("model", TRUTH)
def test_the_evidence_picks_the_model_that_drew_the_image(model):
    images = np.floor(natim.sample(model, (3, 96, 96), rng=1, **TRUTH[model]))
    assert set(natim.compare(images, models="all").best) == {model}


def test_uniform_noise_costs_eight_bits():
    images = np.random.default_rng(2).integers(256, size=(10, 64, 64))
    for fit in natim.compare(images, models="all").values():
        assert np.all(fit.bits_per_pixel >= 8)


@pytest.mark.parametrize("model", ["RB", "FF"])
def test_one_pixel_has_probabilities_that_sum_to_one(model):
    images = np.full((256, 8, 8), np.arange(256)[:, None, None])
    assert_allclose(np.exp(natim.log_likelihood(images, model, **TRUTH[model]) / 64).sum(), 1)


def test_the_log_models_carry_their_jacobian():
    """Their density in f is the plain models' density in g, over df/dg."""
    image = natim.sample("LFP", (9, 12), rng=3, **TRUTH["LFP"])
    g = np.log(image + 0.5)
    logs = {"value_range": (np.log(0.5), np.log(4096.5))}
    for model, plain in (("LGD", "GD"), ("LFP", "FP")):
        expected = natim.log_likelihood(g, plain, **logs, **TRUTH[model]) - g.sum()
        assert_allclose(natim.log_likelihood(image, model, **SCALE, **TRUTH[model]), expected)


def test_stripes_of_noise_have_the_angle_of_their_frequencies():
    y, x = np.indices((64, 64))
    wave = 30 * np.cos(2 * np.pi * (6 * x + 6 * y) / 64)
    fit = natim.fit(natim.sample("FP", (64, 64), m=1, c=5, rng=4) + wave, "FPA")
    assert_allclose(fit.params["angle"], 45, atol=5)


def test_parameters_broadcast_and_seeds_repeat():
    images = natim.sample("FP", (2, 64, 64), m=[0.5, 1.5], c=5, rng=5)
    assert_array_equal(images, natim.sample("FP", (2, 64, 64), m=[0.5, 1.5], c=5, rng=5))
    assert_allclose(natim.fit(images, "FP").params["m"], [0.5, 1.5], atol=0.06)
    m, c = np.array([0.4, 1, 2])[:, None, None], np.array([3, 9])[:, None]
    grid = natim.log_likelihood(images, "WP", m=m, c=c)
    for i, j, k in np.ndindex(3, 2, 2):
        alone = natim.log_likelihood(images[k], "WP", m=m[i, 0, 0], c=c[j, 0])
        assert_allclose(grid[i, j, k], alone)
