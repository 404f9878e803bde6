import pickle

import numpy as np
import pytest
import skimage.data
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import natim
from tests.inputs import field, images, tolerance
from tests.reference import spectra as reference
from tests.test_radial_mean import assert_rings, in_layout

windows = st.sampled_from([None, "hann", "hamming", "bohman", ("tukey", 0.25), ("kaiser", 8)])
SHAPES = [(32, 32), (33, 33), (20, 30), (31, 48)]


def white(shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape)


@pytest.mark.parametrize("layout", ["fft", "centred", "half"])
@given(images(), windows)
def test_power_spectrum_matches_the_definition(isa, layout, image, window):
    result = natim.power_spectrum(image, window=window, layout=layout)
    expected = in_layout(reference.power_spectrum(image, window), layout)
    assert result.power.dtype == image.dtype.newbyteorder("=")
    # A window's far side lobes take under 1e-5 of the mean's power, which is not made good.
    assert_allclose(result.power, expected, rtol=2e-5, atol=tolerance(image.dtype) * image.var())


@given(images(), windows, st.booleans())
def test_radial_spectrum_matches_the_definition(isa, image, window, corners):
    result = natim.radial_spectrum(image, window=window, corners=corners)
    assert result.power.dtype == image.dtype.newbyteorder("=")
    expected = reference.radial_mean(reference.power_spectrum(image, window), corners)
    # A corner's ring may hold one coefficient, far below the rounding of the others.
    assert_rings(result, expected, 2e-5, 1e-7 * np.median(expected[1]))


@pytest.mark.parametrize("layout", ["fft", "centred", "half"])
@pytest.mark.parametrize("shape", [(8, 9, 10), (11, 12, 9)])
def test_volumes(isa, shape, layout):
    volume = 5 + white(shape)
    power = reference.power_spectrum(volume, "hann")
    result = natim.power_spectrum(volume, ndim=3, layout=layout)
    assert_allclose(result.power, in_layout(power, layout), rtol=1e-9)
    assert_rings(natim.radial_mean(result), reference.radial_mean(power), 1e-10)
    assert_rings(natim.radial_spectrum(volume, ndim=3), reference.radial_mean(power), 1e-10)


@pytest.mark.parametrize("layout", ["fft", "centred", "half"])
def test_a_grating_shows_at_its_physical_frequency(layout):
    y, x = np.indices((48, 81)) * np.array([0.5, 0.25])[:, None, None]
    grating, fy, fx = np.cos(2 * np.pi * (y / 4 + x * 4 / 9)), 1 / 4, 4 / 9
    result = natim.power_spectrum(grating, spacing=(0.5, 0.25), layout=layout)
    peak = np.unravel_index(np.argmax(result), result.power.shape)
    assert_allclose([abs(f[i]) for f, i in zip(result.frequency, peak, strict=True)], [fy, fx])
    assert "up to frequencies (1, 2)" in str(pickle.loads(pickle.dumps(result)))

    rings = natim.radial_spectrum(grating, spacing=(0.5, 0.25), sectors=6, bins=8)
    sector, ring = np.unravel_index(np.argmax(rings.power), rings.power.shape)
    assert rings.orientation[sector] == 30
    assert rings.frequency[sector, ring] == pytest.approx(np.hypot(fy, fx), abs=0.07)
    assert_allclose(natim.radial_mean(result, sectors=6, bins=8).power, rings.power, atol=1e-12)


@pytest.mark.parametrize("axis", [0, 1])
def test_rings_are_true_on_an_oblong_image(axis):
    rings = natim.radial_spectrum(np.cos(2 * np.pi * np.indices((40, 120))[axis] / 5))
    assert rings.frequency[np.argmax(rings.power)] == pytest.approx(0.2, abs=0.002)


@pytest.mark.parametrize("shape", SHAPES)
def test_frequencies_rise_to_nyquist(shape):
    frequency = natim.radial_spectrum(white(shape)).frequency
    assert frequency[0] > 0 and np.all(np.diff(frequency) > 0)
    assert frequency[-1] == pytest.approx(min(shape) // 2 / min(shape), abs=0.01)


@pytest.mark.parametrize("shape", SHAPES)
def test_transposing_an_image_changes_no_ring(shape):
    plain = natim.radial_spectrum(image := white(shape))
    assert_rings(natim.radial_spectrum(image.T), (plain.frequency, plain.power, plain.count))


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("bins", ["linear", "log"])
def test_rings_with_the_corners_hold_the_variance(shape, bins):
    rings = natim.radial_spectrum(image := 3 + white(shape), window=None, corners=True, bins=bins)
    assert np.sum(rings.power * rings.count) == pytest.approx(image.size * image.var(), rel=1e-12)


@pytest.mark.parametrize("shape", [(16, 16), (17, 17), (10, 15)])
@pytest.mark.parametrize("window", [None, "hann", "bohman"])
def test_white_noise_reads_its_variance_from_the_first_ring_to_the_corners(shape, window):
    # The unit impulses have the covariance of white noise, so this is the exact expectation.
    size = shape[0] * shape[1]
    rings = natim.radial_spectrum(
        3 * np.eye(size).reshape(size, *shape), window=window, corners=True
    )
    assert_allclose(rings.power.sum(axis=0), 9, rtol=0.06 if window else 1e-12)
    assert_allclose(rings.power.sum(axis=0)[3:], 9, rtol=1e-3)


def test_the_default_does_not_leak_from_the_edges():
    crop = field((512, 512), 4, 0)[:128, :128]
    for window, beta in ("hann", 4), (None, 2.8):
        rings = natim.radial_spectrum(crop, **({} if window else {"window": None}))
        line = np.polyfit(np.log(rings.frequency[3:]), np.log(rings.power[3:]), 1)
        assert -line[0] == pytest.approx(beta, abs=0.2)


@pytest.mark.parametrize("job", [natim.power_spectrum, natim.radial_spectrum])
def test_a_large_offset_or_a_hot_pixel_costs_no_digits(job):
    image = np.rint(9 * white((64, 64))).astype(np.float32)
    assert_allclose(job(image + 2**23).power[1:], job(image).power[1:], rtol=1e-3, atol=1e-3)
    image[32, 32] = 1e7
    assert_allclose(job(image).power, job(image.astype(float)).power, rtol=1e-4)
    assert not job(np.full((20, 30), 0.1)).power[1:].any()


@pytest.mark.parametrize("beta", [0, 1, 3])
@pytest.mark.parametrize("mask", ["scattered", "disc"])
def test_holes_leave_the_power_as_it_was(beta, mask):
    stack, (y, x) = field((12, 128, 128), beta, 0)[:, :96, :96], np.indices((96, 96))
    valid = white((96, 96)) < 0.84 if mask == "scattered" else np.hypot(y - 30, x - 60) > 18
    bins = [0.04, 0.1, 0.2, 0.35, 0.5]
    holed = natim.radial_spectrum(np.where(valid, stack, np.nan), valid=valid, bins=bins)
    assert_allclose(
        holed.power.mean(0), natim.radial_spectrum(stack, bins=bins).power.mean(0), rtol=0.12
    )


def test_hidden_values_do_not_matter():
    image, valid = skimage.data.camera()[:90, :70], white((90, 70)) < 1
    expected = natim.radial_spectrum(image, valid=valid).power
    assert_array_equal(
        natim.radial_spectrum(np.where(valid, image, np.inf), valid=valid).power, expected
    )
    assert_array_equal(natim.radial_spectrum(np.ma.masked_array(image, ~valid)).power, expected)
    whole = natim.radial_spectrum(image, valid=np.ones((90, 70), bool))
    assert_array_equal(whole.power, natim.radial_spectrum(image).power)


@pytest.mark.parametrize("job", [natim.power_spectrum, natim.radial_spectrum])
@pytest.mark.parametrize(
    ("image", "options", "message"),
    [
        ([white((9, 9)), np.full((9, 9), np.nan)], {}, "index 1 holds NaN"),
        (np.float32(white((9, 9)) * 1e30), {}, "too large"),
        (np.float32(white((9, 9)) * 1e-30), {}, "too small"),
        (white((9, 9, 3)), {}, "channel_axis"),
        (white((9, 9)), {"window": "hamm ing"}, "'bohman'"),
        (white((9, 9)), {"window": np.ones(9)}, "get_window"),
    ],
)
def test_bad_input_is_named(job, image, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        job(image, **options)
