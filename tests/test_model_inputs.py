"""Awkward images get a right answer or a clear error from the models."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import natim
from tests import inputs

FIELD = inputs.field((32, 40), 2, 0)
Y, X = np.indices(FIELD.shape)
WHOLE = {
    "black": 0 * X,
    "constant": 0 * X + 77,
    "saturated": 0 * X + 255,
    "one star": 200 * ((X == 3) & (Y == 5)),
    "one count": 1 * ((X == 3) & (Y == 5)),
    "stripes": 255 * (X % 2),
    "bars": 100 * (X // 4 % 2),
    "checkerboard": 255 * ((X + Y) % 2),
    "ramp": X,
    "half flat": np.floor(128 + 60 * FIELD).clip(128, 255),
    "two levels": FIELD > 0,
}


@pytest.mark.parametrize("name", WHOLE)
@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_whole_numbers_never_cost_negative_bits(isa, name, dtype):
    for fit in natim.compare(WHOLE[name].astype(dtype), models="all").values():
        assert 0 < fit.bits_per_pixel < 16, fit.model
        assert all(np.isfinite(value).all() for value in fit.params.values()), fit.model


def test_a_constant_reports_the_dither_bound():
    fit = natim.fit(WHOLE["constant"], "GD")
    assert fit.dithered
    assert "dither" in str(fit)
    assert_allclose(fit.params["sigma"], 12**-0.5)


@pytest.mark.parametrize(
    ("dtype", "gain", "offset"),
    [
        (np.float64, 1e-90, 0),
        (np.float64, 1e90, 0),
        (np.float64, 1, 1e9),
        (np.float32, 1e-30, 0),
        (np.float32, 1e3, -1e6),
        (np.float32, 0.1, 300),
    ],
)
def test_units_and_offsets_change_nothing(isa, dtype, gain, offset):
    image = (gain * FIELD + offset).astype(dtype)
    # Past 2^53 every float is a whole number, so the scale is spelled out.
    scale = {"value_range": (offset - 5 * gain, offset + 5.001 * gain), "step": 0.04 * gain}
    plain = (image.astype(float) - offset) / gain
    models = ["RB", "GD", "LGD", "FP", "WP", "CP", "FPN", "FPA", "LFP"]
    expected = natim.compare(plain, models=models, value_range=(-5, 5.001), step=0.04)
    for name, fit in natim.compare(image, models=models, **scale).items():
        assert_allclose(fit.bits_per_pixel, expected[name].bits_per_pixel, 1e-5, err_msg=name)


def with_pixel(value):
    batch = np.array([FIELD, FIELD, FIELD])
    batch[2, 4, 4] = value
    return batch


@pytest.mark.parametrize(
    ("image", "options", "cause"),
    [
        (with_pixel(np.nan), {}, "batch index 2 holds NaN.*crop"),
        (with_pixel(-np.inf), {}, "batch index 2 holds infinity"),
        (with_pixel(1e200), {}, "batch index 2 has values too large"),
        (with_pixel(9), {"value_range": (-5, 5)}, "batch index 2 has values outside value_range"),
        (X, {"value_range": (0, 39)}, "exclusive"),
        (FIELD, {"value_range": (1, 0)}, "low < high"),
        (FIELD, {"step": 0}, "step must be positive"),
        (np.ma.masked_less(FIELD, 0), {}, "masked.*crop"),
        (np.empty((0, 9)), {}, "empty"),
        (FIELD[:7], {}, "too small"),
        (FIELD[0], {}, "at least 2 axes"),
        (FIELD * 1j, {}, "complex"),
        (np.zeros((16, 16, 3)), {}, "channel_axis.*luminance"),
        (0 * X + 0.5, {}, "constant"),
        (0 * X + 0.5, {"value_range": (0, 1)}, "constant"),
        (X % 2 / 3, {}, "no finite power-law exponent"),
        (FIELD, {"models": ["fp"]}, "unknown model 'fp'.*'FP'"),
        (FIELD, {"models": []}, "empty"),
        (FIELD, {"bins": 0}, "bins"),
    ],
)
def test_bad_input(image, options, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        natim.compare(image, **options)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: natim.log_likelihood(FIELD, "FP", m=1), "needs 'c'"),
        (lambda: natim.log_likelihood(FIELD, "FP", m=1, c=1, beta=2), "no parameter 'beta'"),
        (lambda: natim.log_likelihood(FIELD, "GD", mu=0, sigma=0), "sigma must be positive"),
        (lambda: natim.log_likelihood(FIELD, "FP", m=[1, 2], c=[1, 2, 3]), "broadcast"),
        (lambda: natim.sample("FF", (8, 8), probabilities=[0.5, 0.6]), "sum of 1"),
        (lambda: natim.sample("FP", (8, 8), m=[1, 2], c=1), "batch"),
        (lambda: natim.sample("LGD", (8, 8), mu=900, sigma=1), "overflow"),
        (lambda: natim.sample("RB", (10**6, 10**6)), "too large"),
        (lambda: natim.fit_power_law([1, 2], [1, 1]), "two different"),
        (lambda: natim.fit_power_law([1, -2], [1, 2]), "negative"),
        (lambda: natim.fit_power_law([1, np.nan], [1, 2]), "NaN"),
        (lambda: natim.fit_power_law([0, 0, 1], [1, 2, 3]), "no finite exponent"),
        (lambda: natim.fit_power_law([1, 2, 3], [1, 2]), "shape"),
    ],
)
def test_bad_parameters(call, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        call()
