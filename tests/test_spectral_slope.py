import functools
import pickle

import numpy as np
import pytest
import scipy.fft
import scipy.ndimage
import scipy.optimize
import scipy.stats
import skimage.data
from numpy.testing import assert_allclose, assert_array_equal

import natim
from benchmarks.slope_accuracy import crops, eight_bits, valid
from natim._spectra import estimator
from natim._spectra.rings import make_rings
from tests.inputs import field
from tests.reference import spectra as reference

DRAWS = 24


def rms(error):
    return np.sqrt(np.mean(np.square(error)))


@functools.cache
def squares(beta):
    return crops.__wrapped__(beta, DRAWS)[:, :256, :256]


def filtered(gain, shape=(8, 384, 384), crop=192):
    f = np.maximum(reference.radius(shape[1:])[:, : shape[2] // 2 + 1], 1 / shape[1])
    noise = scipy.fft.rfft2(np.random.default_rng(0).standard_normal(shape))
    return scipy.fft.irfft2(noise * np.sqrt(gain(f)))[:, :crop, :crop]


@pytest.mark.parametrize("beta", [0, 1, 2, 3, 4, 5])
def test_accuracy_on_crops(beta):
    result = natim.spectral_slope(squares(beta))
    assert rms(result.beta - beta) <= 0.03
    assert result.stderr.max() <= 0.04
    assert np.mean(abs(result.beta - beta) < 1.96 * result.stderr) >= 0.85
    assert rms(natim.spectral_slope(squares(beta), method="likelihood").beta - beta) <= 0.025
    assert rms(natim.spectral_slope(squares(beta)[:, :171, :255]).beta - beta) <= 0.04


@pytest.mark.parametrize("beta", [0, 1, 3])
@pytest.mark.parametrize("blobs", [0, 10])
def test_accuracy_with_a_fifth_hidden(beta, blobs):
    use = valid(8, blobs)
    result = natim.spectral_slope(np.where(use, squares(beta)[:8], np.nan), valid=use)
    assert abs(result.beta - beta).max() <= 0.1


@pytest.mark.parametrize("noise", ["fit", 12**-0.5])
def test_a_floor_allows_for_rounding(noise):
    result = natim.spectral_slope(eight_bits(squares(4)), noise=noise)
    assert rms(result.beta - 4) <= 0.05
    assert_allclose(result.noise, 12**-0.5, rtol=0.05)
    assert_allclose(result.fitted[:, -1], result.power[:, -1], rtol=0.3)


def test_white_noise_is_flat_even_with_a_floor():
    assert abs(natim.spectral_slope(squares(0), noise="fit").beta).max() < 0.06


def test_the_raw_periodogram_leaks():
    assert natim.spectral_slope(squares(4), window=None).beta.max() < 3
    assert rms(natim.spectral_slope(squares(4), window="bohman").beta - 4) < 0.1


@pytest.mark.parametrize(("shape", "whole"), [((96, 160), 512), ((40, 40, 40), 100)])
def test_the_biases_of_low_rings_are_the_exact_expectations(shape, whole):
    ndim, ring = len(shape), slice(3, 8)
    bases = (scipy.fft.dct(np.eye(n), axis=0, norm="ortho") for n in shape)
    blurs = [abs(scipy.fft.fft(basis, whole)) ** 2 / whole for basis in bases]
    f = reference.radius((whole,) * ndim)
    f.flat[0] = 1e9
    rings = make_rings(shape, (1.0,) * ndim, "cosines", False)
    frequency = rings.frequency[ring]
    for beta, loss in zip(estimator.LOSS_BETA[1:7], estimator.LOSS[ndim][1:7], strict=True):
        power = functools.reduce(lambda p, blur: np.tensordot(p, blur, (0, 1)), blurs, f**-beta)
        power = rings.means(rings.sums(np.sqrt(power)[None], "dct"))[0, ring]
        spread = beta * (beta + 1) / 2 * estimator.RING_VARIANCE / (frequency * min(shape)) ** 2
        expected = spread - loss / (frequency * scipy.stats.hmean(shape))
        assert_allclose(np.log(power * frequency**beta), expected, atol=0.01)


@pytest.mark.parametrize(("step", "error"), [(1, 0.05), (2, 0.12)])
@pytest.mark.parametrize("beta", [2, 11 / 3, 5])
def test_volumes(beta, step, error):
    shape, options = (96 // step, 96, 96), {"ndim": 3, "spacing": (step, 1, 1)}
    f = np.maximum(reference.radius(shape, options["spacing"])[..., :49], 1 / 96)
    noise = scipy.fft.rfftn(np.random.default_rng(0).standard_normal(shape))
    whole = scipy.fft.irfftn(noise * f ** (-beta / 2))
    octants = whole.reshape(2, -1, 2, 48, 2, 48).transpose(0, 2, 4, 1, 3, 5)
    result = natim.spectral_slope(octants, **options)
    assert result.beta.mean() == pytest.approx(beta, abs=error)
    assert_allclose(result.alpha, result.beta / 2 - 1.5)
    use = np.random.default_rng(1).random(octants.shape[3:]) < 0.8
    holed = natim.spectral_slope(octants[0, 0, 0], valid=use, **options)
    assert holed.beta == pytest.approx(result.beta[0, 0, 0], abs=0.1)


def test_regression_is_the_line_through_the_rings():
    image = skimage.data.camera()[:200, :300]
    result = natim.spectral_slope(image, window=None, band=(0.05, 0.3))
    rings = natim.radial_spectrum(image, window=None)
    chosen = (rings.frequency >= 0.05) & (rings.frequency <= 0.3)
    assert_allclose(result.power, rings.power[chosen])
    assert result.band == tuple(rings.frequency[chosen][[0, -1]])
    x, y, half = np.log(result.frequency), np.log(result.power), result.count / 2
    line = scipy.stats.linregress(x, y - scipy.special.digamma(half) + np.log(half))
    assert_allclose([result.beta, result.intercept], [-line.slope, line.intercept])
    assert_allclose(result.fitted, np.exp(line.intercept + line.slope * x))
    assert result.correlation == pytest.approx(scipy.stats.pearsonr(x, y)[0])
    assert (result.m, result.alpha) == (result.beta / 2, result.beta / 2 - 1)


def test_likelihood_is_the_maximum():
    result = natim.spectral_slope(skimage.data.camera()[200:400, :300], noise="fit")

    def cost(theta):
        law = np.exp(theta[1]) * result.frequency ** -theta[0] + theta[2] ** 2
        return result.count @ (result.power / law + np.log(law))

    best = scipy.optimize.minimize(cost, [2, 0, 3], method="Nelder-Mead", tol=1e-7).x
    assert_allclose([result.beta, result.intercept, result.noise], best, atol=1e-3)


@pytest.mark.parametrize("options", [{}, {"noise": "fit"}, {"window": "hann"}], ids=str)
def test_units_and_orientation_do_not_matter(options):
    image = skimage.data.camera()[100:227, :200].astype(float)
    plain = natim.spectral_slope(image, **options)
    for other in image.T, 1e-20 * image, 1e9 - image, image.astype(np.float32):
        assert natim.spectral_slope(other, **options).beta == pytest.approx(plain.beta, abs=1e-4)
    scaled = natim.spectral_slope(image, spacing=1e-6, **options)
    assert scaled.beta == pytest.approx(plain.beta)
    assert_allclose(scaled.frequency, plain.frequency * 1e6)
    assert_allclose(scaled.fitted, plain.fitted, rtol=1e-6)


def test_a_known_psf_is_divided_out():
    psf = scipy.ndimage.gaussian_filter(np.pad([[7.0]], 6), 1.2)
    blurred = scipy.ndimage.convolve(squares(2)[:4], psf[None])[:, 6:-6, 6:-6]
    assert natim.spectral_slope(blurred).beta.min() > 4
    assert rms(natim.spectral_slope(blurred, psf=psf).beta - 2) < 0.06
    noisy = blurred + 2 * np.random.default_rng(0).standard_normal(blurred.shape)
    result = natim.spectral_slope(noisy, psf=psf, noise="fit")
    assert rms(result.beta - 2) < 0.06
    assert_allclose(result.noise, 2, rtol=0.03)


def test_the_f_tests_find_bends():
    bent = natim.spectral_slope(filtered(lambda f: np.minimum(f**-1.5, 0.15**1.5 * f**-3)))
    test = bent.two_piece_test()
    assert test.pvalue.max() < 1e-10
    assert_allclose([test.beta_low.mean(), test.beta_high.mean()], [1.5, 3], atol=0.1)
    assert test.corner.mean() == pytest.approx(0.15, abs=0.01)
    assert "Two pieces" in str(test)
    curved = natim.spectral_slope(filtered(lambda f: f ** (-3 - 0.2 * np.log(f))))
    test = curved.quadratic_test()
    assert np.median(test.pvalue) < 1e-4
    assert_allclose(
        [test.beta_low.mean(), test.beta_high.mean()], 3 + 0.4 * np.log(curved.band), atol=0.15
    )


def test_the_f_statistics_are_those_of_weighted_least_squares():
    result = natim.spectral_slope(skimage.data.camera()[200:300, 200:300])
    x, half = np.log(result.frequency), result.count / 2
    y = np.log(result.power) - scipy.special.digamma(half) + np.log(half)
    root = scipy.special.polygamma(1, half) ** -0.5

    def left(*terms):
        return np.linalg.lstsq((np.array([x**0, x, *terms]) * root).T, y * root)[1][0]

    for test, least in [
        (result.quadratic_test(), left(x**2)),
        (result.two_piece_test(), min(left(np.minimum(x - c, 0)) for c in x[3:-3])),
    ]:
        assert test.statistic == pytest.approx((left() / least - 1) * (len(x) - 3), rel=1e-3)


def test_the_f_tests_hold_their_level():
    result = natim.spectral_slope(field((1000, 64, 64), 1, 0))
    for test in result.quadratic_test(), result.two_piece_test():
        assert 0.025 < np.mean(test.pvalue < 0.05) < 0.08


def test_an_image_reads_the_same_in_any_batch():
    stack = np.array([squares(beta)[0, :64, :64] for beta in (0, 2, 4, 5)] * 40)
    use = np.random.default_rng(0).random(stack.shape) < 0.9
    use[1] = True
    for options in {}, {"noise": "fit"}, {"valid": use}:
        batch = natim.spectral_slope(stack, workers=2, **options)
        for i in 0, 1, 2, 159:
            alone = natim.spectral_slope(
                stack[i], **({"valid": use[i]} if "valid" in options else options)
            )
            assert_allclose([alone.beta, alone.stderr], [batch.beta[i], batch.stderr[i]], rtol=1e-9)
            assert alone.quadratic_test().pvalue == pytest.approx(batch.quadratic_test().pvalue[i])
    assert_array_equal(natim.spectral_slope(stack, valid=use).beta, batch.beta)
    assert "batch of shape (160,)" in str(pickle.loads(pickle.dumps(batch)))


def test_a_sky_map_reads_as_its_whole_part_does(data):
    sky = natim.read_image(data / "science" / "gc_bolocam_gps.fits")
    with pytest.raises(ValueError, match=r"NaN.*valid="):
        natim.spectral_slope(sky)
    holed = natim.spectral_slope(sky, valid=np.isfinite(sky), band=(0.01, 0.1))
    inner = natim.spectral_slope(sky[40:560, 40:600], band=(0.01, 0.1))
    assert holed.beta == pytest.approx(inner.beta, abs=0.1)


NOISE = np.random.default_rng(0).random((32, 32))


@pytest.mark.parametrize(
    ("image", "options", "message"),
    [
        ([NOISE, np.full((32, 32), 0.1)], {}, "index 1 is constant"),
        (np.where(NOISE < 0.8, 3, np.nan), {"valid": NOISE < 0.8}, "constant"),
        (np.indices((32, 32)).sum(0) % 2, {"window": None}, "pure pattern"),
        (NOISE * 1e200, {}, "too large"),
        (NOISE * 1e-200, {}, "too small"),
        (np.float32(NOISE * 1e25), {}, "too large"),
        (NOISE, {"valid": NOISE < 0}, "no valid pixel"),
        (NOISE, {"band": (0.2, 0.21)}, "fewer than 3 rings"),
        (NOISE, {"band": (4, 16)}, "Nyquist is 0.5"),
        (NOISE, {"band": 0.3}, r"\(low, high\)"),
        (NOISE, {"method": "ols"}, "'likelihood'"),
        (NOISE, {"method": "regression", "noise": "fit"}, "needs"),
        (NOISE, {"noise": "auto"}, "'fit'"),
        (NOISE, {"noise": -1}, "noise"),
        (NOISE, {"psf": np.ones((40, 3))}, "must fit"),
        (NOISE, {"psf": [[1, -1]]}, "sum positive"),
    ],
)
def test_bad_input_is_named(image, options, message):
    with pytest.raises(ValueError, match=message):
        natim.spectral_slope(image, **options)
