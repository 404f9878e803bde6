import pickle

import numpy as np
import pytest
import scipy.ndimage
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
    expected = reference.radial_mean(reference.power_spectrum(image, window), corners)
    # A corner's ring may hold one coefficient, far below the rounding of the others.
    assert_rings(result, expected, 2e-5, 1e-7 * np.median(expected[1]))


@pytest.mark.parametrize("layout", ["fft", "centred", "half"])
@pytest.mark.parametrize("shape", [(8, 9, 10), (11, 12, 9), (30,), (41,)])
def test_signals_and_volumes(isa, shape, layout):
    volume = 5 + white(shape)
    power = reference.power_spectrum(volume, "hann")
    result = natim.power_spectrum(volume, window="hann", ndim=len(shape), layout=layout)
    assert_allclose(result.power, in_layout(power, layout), rtol=1e-9)
    assert_rings(natim.radial_mean(result), reference.radial_mean(power), 1e-10)
    rings = natim.radial_spectrum(volume, window="hann", ndim=len(shape))
    assert_rings(rings, reference.radial_mean(power), 1e-10)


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
    options = {"sectors": 6, "bins": 8}
    windowed = natim.radial_spectrum(
        grating, spacing=(0.5, 0.25), window=("tukey", 0.25), **options
    )
    assert_allclose(natim.radial_mean(result, **options).power, windowed.power, atol=1e-12)


@pytest.mark.parametrize("axis", [0, 1])
def test_rings_are_true_on_an_oblong_image(axis):
    rings = natim.radial_spectrum(np.cos(2 * np.pi * np.indices((40, 120))[axis] / 5))
    assert rings.frequency[np.argmax(rings.power)] == pytest.approx(0.2, abs=0.005)


@pytest.mark.parametrize("shape", SHAPES)
def test_frequencies_rise_to_nyquist(shape):
    frequency = natim.radial_spectrum(white(shape)).frequency
    assert frequency[0] > 0 and np.all(np.diff(frequency) > 0)
    assert frequency[-1] == pytest.approx(min(shape) // 2 / min(shape), abs=0.02)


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
@pytest.mark.parametrize("window", [None, "auto", "hann", "bohman"])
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
    for window, beta in ("auto", 4), (None, 2.8):
        rings = natim.radial_spectrum(crop, window=window)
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


@given(images(), st.booleans())
def test_the_default_is_the_dct_of_an_image_that_is_not_steep(isa, image, corners):
    image = image + 200 * white(image.shape).astype(image.dtype)
    expected = reference.radial_mean(reference.cosines(image) ** 2, corners, cosines=True)
    assert_rings(natim.radial_spectrum(image, corners=corners), expected, 2e-5, 1e-5 * image.var())


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
@pytest.mark.parametrize("window", ["auto", "hann"])
def test_blocks_parts_and_threads_join_up(isa, window, dtype):
    image = np.random.default_rng(0).integers(0, 256, (341, 403)).astype(dtype)
    power = (
        reference.cosines(image) ** 2
        if window == "auto"
        else reference.power_spectrum(image, window)
    )
    f = reference.radius(image.shape, cosines=window == "auto")
    labels = np.where(f < 0.4503, np.digitize(f, [0.0103, 0.1003, 0.3003]) - 1, -1)
    result = natim.radial_spectrum(
        image, window=window, bins=[0.0103, 0.1003, 0.3003, 0.4503], workers=2
    )
    assert_rings(result, reference.binned(power, labels, f), 1e-5)
    if window != "auto":
        assert_allclose(
            natim.power_spectrum(image, window=window, workers=2), power, rtol=1e-4, atol=0.1
        )


@given(images(), windows, st.integers(2, 7))
def test_sectors_under_a_window_are_those_of_the_periodogram(isa, image, window, sectors):
    options = {"bins": 2, "corners": True, "sectors": sectors}
    expected = natim.radial_mean(reference.power_spectrum(image, window), **options)
    result = natim.radial_spectrum(image, window=window, **options)
    assert_rings(result, (expected.frequency, expected.power, expected.count), 2e-5)


def awkward_scenes():
    y, x = np.indices((96, 128))
    stars = scipy.ndimage.gaussian_filter(1e3 * (white((96, 128)) > 3), 2.5)
    return {
        "galaxy": np.exp(-np.hypot(y - 48, x - 64) / 3) + 1e-3 * white((96, 128)),
        "smooth galaxy": np.exp(-(np.hypot(y - 48, x - 64) ** 2) / 30),
        "bright edge": white((96, 128)) * (1 + 9 * (x < 6)),
        "blurred stars": stars,
        "ramp": x + 0.5 * y + 0.01 * white((96, 128)),
        "steep crop": field((512, 512), 5, 0)[:96, :128],
    }


@pytest.mark.parametrize("options", [{}, {"sectors": 6}, {"sectors": 5, "bins": "log"}], ids=str)
@pytest.mark.parametrize("name", awkward_scenes())
def test_the_default_holds_the_variance(name, options):
    image = awkward_scenes()[name]
    rings = natim.radial_spectrum(image, corners=True, **options)
    assert np.sum(rings.power * rings.count) / image.size == pytest.approx(image.var(), rel=0.05)


@pytest.mark.parametrize("sectors", [None, 8])
def test_the_default_holds_a_sky_maps_variance(data, sectors):
    sky = natim.read_image(data / "science" / "gc_msx_e.fits")
    rings = natim.radial_spectrum(sky, corners=True, sectors=sectors)
    assert np.sum(rings.power * rings.count) / sky.size == pytest.approx(sky.var(), rel=0.01)
    # Its sources lie in the middle, to which power_spectrum's window gives 1.4 times the weight.
    power = natim.power_spectrum(sky).power
    assert 1 < (power.sum() - power[0, 0]) / sky.size / sky.var() < 1.41


@pytest.mark.parametrize("bins", ["linear", "log", [0.3, 0.5]], ids=str)
@pytest.mark.parametrize("ndim", [1, 2])
def test_the_kink_at_the_edges_does_not_leak_either(bins, ndim):
    whole = field((512, 512), 6, 0)
    options = {"bins": bins, "ndim": ndim}
    crop = natim.radial_spectrum(whole[:128, :128], **options).power[..., -1].mean()
    periodic = natim.radial_spectrum(whole, window=None, **options).power[..., -1].mean()
    assert crop == pytest.approx(periodic, rel=0.5)


@pytest.mark.parametrize("angle", [30, 150])
def test_the_default_tells_a_direction_from_its_mirror_image(isa, angle):
    y, x = np.indices((60, 75))
    wave = np.cos(1.3 * (x * np.cos(np.radians(angle)) + y * np.sin(np.radians(angle))))
    rings = natim.radial_spectrum(wave, sectors=6, bins=1)
    energy = (rings.power * rings.count)[:, 0] / wave.size
    assert energy[angle // 30] == pytest.approx(0.5, rel=0.1)


@pytest.mark.parametrize("window", ["auto", None, "hann"])
@pytest.mark.parametrize(
    "options", [{}, {"bins": 3}, {"valid": white((48, 48), 1) < 0.5}], ids=",".join
)
def test_the_standard_error_is_the_spread_between_draws(window, options):
    rings = natim.radial_spectrum(white((400, 48, 48)), window=window, **options)
    ratio = rings.power.std(axis=0) / rings.stderr.mean(axis=0)
    assert np.median(ratio) == pytest.approx(1, abs=0.25 if "valid" in options else 0.13)


def test_the_scatter_is_that_of_the_periodogram():
    image = white((2, 40, 50))
    expected = natim.radial_mean(natim.power_spectrum(image, window="hann"), scatter=True)
    result = natim.radial_spectrum(image, window="hann", scatter=True)
    assert_allclose([result.scatter, result.stderr], [expected.scatter, expected.stderr])
    # A Gaussian field's periodogram is exponential, so its deviation equals its mean.
    default = natim.radial_spectrum(1e30 * white((200, 200)).astype("f4"), bins=2, scatter=True)
    assert_allclose(default.scatter, default.power, rtol=0.1)
    assert natim.radial_spectrum(image).scatter is None


@pytest.mark.parametrize("shape", [(20, 27), (33,), (8, 9, 10)])
@pytest.mark.parametrize("kind", [float, complex])
def test_array_windows_and_complex_fields(shape, kind):
    image = 4 + white(shape) + (2j + 1j * white(shape, 1) if kind is complex else 0)
    options = {"window": np.exp(white(shape, 2) / 3), "ndim": len(shape)}
    power = reference.power_spectrum(image, options["window"])
    assert_allclose(natim.power_spectrum(image, **options), power, rtol=1e-6)
    assert_allclose(
        natim.power_spectrum(image, layout="centered", **options), np.fft.fftshift(power), rtol=1e-6
    )
    assert_rings(natim.radial_spectrum(image, **options), reference.radial_mean(power), 1e-6)
    rings = natim.radial_spectrum(image, corners=True, ndim=len(shape), scatter=True)
    assert np.sum(rings.power * rings.count) == pytest.approx(image.size * image.var())


def test_a_complex_field_names_its_faults():
    with pytest.raises(ValueError, match="half"):
        natim.power_spectrum(white((9, 9)) * 1j, layout="half")
    field = white((2, 9, 9)).astype(np.complex64)
    field[1, 2, 3] = complex(0, np.nan)
    for job in natim.power_spectrum, natim.radial_spectrum:
        assert ["NaN" in text for text in job(field, errors="record").error] == [False, True]


def test_an_xarray_brings_its_spacing():
    xarray = pytest.importorskip("xarray")
    image, x = white((3, 16, 20)), np.float32(1000 + 0.1 * np.arange(20))
    labelled = xarray.DataArray(image, {"y": -0.25 * np.arange(16), "x": x}, ("c", "y", "x"))
    for job in natim.radial_spectrum, natim.spectral_slope:
        expected = job(image, spacing=(0.25, 0.1)).frequency
        assert_allclose(job(labelled).frequency, expected, rtol=1e-3)
        assert_allclose(
            job(labelled.transpose("y", "x", "c"), channel_axis=-1).frequency, expected, rtol=1e-3
        )
        assert_allclose(job(labelled, spacing=1).frequency, job(image).frequency)
    assert natim.power_spectrum(labelled.drop_vars(["x", "y"])).spacing == (1, 1)
    minutes = np.datetime64("2000-01-01T00:00") + np.arange(20)
    assert natim.power_spectrum(labelled.assign_coords(x=minutes), ndim=1).spacing == (60,)
    with pytest.raises(ValueError, match="'x' is not evenly"):
        natim.radial_spectrum(labelled.assign_coords(x=np.arange(20) ** 2))
    with pytest.raises(ValueError, match="only some axes"):
        natim.radial_spectrum(labelled.drop_vars("x"))


@pytest.mark.parametrize("scale", [2.0**70, 2.0**-60, 2.0**124, 2.0**-100])
@pytest.mark.parametrize("options", [{}, {"window": "hann"}, {"ndim": 1}], ids=str)
@pytest.mark.parametrize("job", [natim.power_spectrum, natim.radial_spectrum])
def test_float32_works_at_any_scale(job, options, scale):
    image = np.float32([field((64, 64), beta, 0)[:30, :40] for beta in (1, 5)])
    expected = job(image, **options).power
    assert_allclose(job(image * np.float32(scale), **options).power / scale**2, expected, rtol=1e-5)


@pytest.mark.parametrize("job", [natim.power_spectrum, natim.radial_spectrum])
def test_a_failure_can_be_recorded(job):
    stack = white((3, 16, 16))
    stack[1, 2, 3] = np.inf
    result = job(stack, errors="record")
    assert np.isnan(result.power[1]).all() and "index 1 holds infinity" in result.error[1]
    assert_allclose(result.power[::2], job(stack[::2]).power)
    assert len(repr(result)) < 100 and str(result).encode("cp1252")


def test_hidden_values_do_not_matter():
    image, valid = skimage.data.camera()[:90, :70] / 1, white((90, 70)) < 1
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
        (white((9, 9)) * 1e200, {}, "too large"),
        (white((9, 9)) * 1e-200, {}, "too small"),
        (white((9, 9, 3)), {}, "channel_axis"),
        (white((9, 9)), {"window": "hamm ing"}, "'bohman'"),
        (white((9, 9)), {"window": np.ones(9)}, "get_window"),
    ],
)
def test_bad_input_is_named(job, image, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        job(image, **options)


def test_a_steep_source_in_the_middle_keeps_its_level():
    y, x = np.indices((96, 96)) - 47.5
    envelope = np.exp(-((np.hypot(y, x) / 20) ** 4))
    image = envelope * field((96, 96), 5, 0)
    expected = reference.radial_mean(reference.cosines(image) ** 2, cosines=True)
    assert_rings(natim.radial_spectrum(image), expected, 1e-6)


@pytest.mark.parametrize("job", [natim.radial_spectrum, natim.spectral_slope])
def test_holes_on_the_border_of_a_steep_image_leave_its_power(job):
    stack = field((8, 256, 256), 4, 0)[:, :128, :128]
    valid = np.pad(np.ones((116, 116), bool), 6)
    holed, whole = (job(stack, valid=use, bins="log") for use in (valid, None))
    assert_allclose(holed.power.mean(axis=0)[-4:], whole.power.mean(axis=0)[-4:], rtol=0.07)


@pytest.mark.parametrize("job", [natim.radial_spectrum, natim.spectral_slope])
def test_the_laplacian_may_need_a_scale_of_its_own(job):
    image = np.float32(field((64, 64), 5, 0) + np.arange(64))
    expected = job(image).power
    for scale in (2.0**power for power in range(-40, -30)):
        assert_allclose(job(scale * image).power / scale**2, expected, rtol=1e-5)
