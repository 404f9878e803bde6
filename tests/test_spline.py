import numpy as np
import pytest
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import natim
from natim._kernels import spline
from natim._spline.bank import make_bank
from tests import inputs
from tests.reference import spline as reference


def assert_close(actual, expected):
    limit = inputs.tolerance(actual.dtype) * np.abs(expected).max()
    assert_allclose(actual, expected, rtol=0, atol=limit)


def any_levels(image):
    return st.none() | st.integers(1, int(np.log2(min(image.shape))))


def grating(cycles, side):
    y, x = np.mgrid[:side, :side]
    return np.cos(2 * np.pi * (cycles[0] * y + cycles[1] * x) / side)


@given(inputs.images(), st.data())
def test_bands_match_the_definition_keep_energy_and_invert(isa, image, data):
    levels = data.draw(any_levels(image))
    bands = natim.spline_bands(image, levels=levels)
    assert bands.dtype == image.dtype.newbyteorder("=")
    assert_close(bands, reference.spline_bands(image, levels))
    energies = [np.sum(x.astype(float) ** 2) for x in (bands, image)]
    assert_allclose(*energies, rtol=inputs.tolerance(image.dtype))
    assert_close(natim.inverse_spline_bands(bands), image)


@given(inputs.shapes, inputs.seeds)
def test_the_inverse_is_the_adjoint(isa, shape, seed):
    rng = np.random.default_rng(seed)
    image, bands = rng.normal(size=shape), rng.normal(size=(4, *shape))
    forward = np.vdot(natim.spline_bands(image, levels=3), bands)
    assert_allclose(np.vdot(image, natim.inverse_spline_bands(bands)), forward, atol=1e-10)


@pytest.mark.parametrize(("cycles", "low"), [(5, 0.99984504), (8, 0.96240594), (10, 0.5), (20, 0)])
def test_the_published_low_pass_response(cycles, low):
    image = grating((0, cycles), 40)
    residual = natim.spline_bands(image, levels=1)[1]
    assert np.sum(residual**2) / np.sum(image**2) == pytest.approx(low, abs=1e-8)


@pytest.mark.parametrize("scale", [1, 2, 5])
def test_bands_are_isotropic(scale):
    directions = scale * np.array([(0, 5), (3, 4), (-4, 3), (5, 0)])
    second = natim.band_moments([grating(d, 64) for d in directions], order=2).second
    assert_allclose(second[1:], second[:-1], atol=1e-14)


@given(inputs.images(inputs.shapes | st.just((8, 2060))), st.sampled_from([2, 3, 4]), st.data())
def test_moments_equal_those_of_the_full_bands(isa, image, order, data):
    levels = data.draw(any_levels(image))
    found = natim.band_moments(image, order=order, levels=levels)
    bands = reference.centred_bands(image, levels)
    for power, moment in enumerate([found.second, found.third, found.fourth], 2):
        if power > order:
            assert moment is None
        else:
            error = abs(moment - np.mean(bands**power, axis=(1, 2)))
            size = np.mean(abs(bands) ** power, axis=(1, 2))
            assert np.all(error <= 20 * inputs.tolerance(image.dtype) * size)


def test_skewness_and_kurtosis_are_scipys():
    image = np.exp(inputs.field((300, 257), 2, 0))
    found, bands = natim.band_moments(image, order=4), natim.spline_bands(image)[:-1]
    assert_allclose(found.skewness, scipy.stats.skew(bands.reshape(7, -1), axis=1))
    assert_allclose(found.kurtosis, scipy.stats.kurtosis(bands.reshape(7, -1), axis=1))
    assert str(found).split()[:6] == "Band Cycles/pixel Second Third Skewness Kurtosis".split()  # noqa: SIM905
    with pytest.raises(ValueError, match="order=4"):
        _ = natim.band_moments(image).kurtosis


def test_scrambling_keeps_second_moments_and_removes_skew():
    image = np.exp(inputs.field((128, 99), 2, 0))
    before, after = map(natim.band_moments, (image, natim.scramble_phase(image, rng=0)))
    assert_allclose(after.second, before.second, rtol=1e-12)
    assert abs(after.skewness[0]) < 0.1 * before.skewness[0]


@pytest.mark.parametrize("shape", [(2, 5, 40, 33), (100, 40, 33), (400, 350)])
def test_batches_and_workers_change_no_bit(shape):
    stack = inputs.field(shape, 2, 0)
    bands, found = natim.spline_bands(stack), natim.band_moments(stack)
    out = np.empty_like(bands)
    assert natim.spline_bands(stack, out=out, workers=2) is out
    assert_array_equal(out, bands)
    assert_array_equal(natim.band_moments(stack, workers=2).third, found.third)
    inverses = [natim.inverse_spline_bands(bands, workers=workers) for workers in (1, 2)]
    assert_array_equal(*inverses)
    last = (-1,) * (len(shape) - 2)
    assert_close(bands[last], natim.spline_bands(stack[last]))
    assert_close(found.third[last], natim.band_moments(stack[last]).third)


@pytest.mark.parametrize(("axis", "place"), [(-1, 4), (3, 4), (2, 3), (1, 1), (0, 0)])
def test_colour(axis, place):
    planes = inputs.field((2, 3, 16, 20), 2, 0)
    image = np.moveaxis(planes, 1, axis)
    bands = natim.spline_bands(image, channel_axis=axis)
    assert_array_equal(np.moveaxis(bands, place, 1), natim.spline_bands(planes))
    assert_close(natim.inverse_spline_bands(bands, channel_axis=axis), image)
    found = natim.band_moments(image, channel_axis=axis)
    assert_array_equal(found.third, natim.band_moments(planes).third)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("shape", [(16, 16), (67, 211), (45, 77)])
def test_a_band_with_no_energy_has_no_skewness(dtype, shape):
    stack = np.array([inputs.field(shape, 2, 0), np.full(shape, 0.1), np.zeros(shape)], dtype)
    found = natim.band_moments(stack)
    assert not found.second[1:].any() and not found.third[1:].any()
    assert "Third" in str(found)
    with pytest.raises(ValueError, match="band 0 at batch index 1 has no energy"):
        _ = found.skewness


def test_bad_input():
    image = inputs.field((16, 16), 2, 0)
    for scale, cause in [(np.nan, "NaN"), (1e120, "too large"), (1e-120, "too small")]:
        with pytest.raises(ValueError, match=cause):
            natim.band_moments(image * scale)
    assert np.isnan(natim.spline_bands(image * np.nan)).all()
    with pytest.raises(ValueError, match="levels must be from 1 to 4"):
        natim.spline_bands(image, levels=5)
    with pytest.raises(ValueError, match="holds 9 bands"):
        natim.inverse_spline_bands([image] * 9)
    with pytest.raises(ValueError, match="too few axes"):
        natim.inverse_spline_bands(image)


@pytest.mark.parametrize(
    ("band", "grid"), [(-1, (16, 9)), (4, (16, 9)), (1, (16, 7)), (1, (14, 9))]
)
def test_the_kernel_refuses_a_grid_that_cannot_hold_the_band(isa, band, grid):
    bank, out = make_bank((16, 16), 3, np.dtype(float)), np.ones((1, *grid), complex)
    with pytest.raises(ValueError, match="does not fit"):
        spline.filter(bank, band, np.zeros((1, 16, 9), complex), out)
    assert np.all(out == 1)
