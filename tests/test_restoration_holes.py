import numpy as np
import pytest
import scipy.linalg
import scipy.ndimage
import skimage.data
import skimage.restoration
from hypothesis import given
from hypothesis import strategies as st

import natim
from natim._kernels.holes import ROUND, Holes, project, prolong, solve_toeplitz
from natim._restoration import channel, tuning
from natim._restoration.adaptive.inpaint import shrink_holes
from natim._restoration.gaussian import hole_crop, posterior
from natim._restoration.gaussian.domain import SpectralDomain
from natim._restoration.gaussian.law import NoisyLaw
from natim._restoration.gaussian.margins import margin_preconditioner
from natim._restoration.gaussian.solver import HoleSolver
from natim._restoration.gaussian.stencil import relax
from tests.reference import holes as reference

shapes = st.tuples(st.integers(8, 40), st.integers(8, 40))
dtypes = st.sampled_from(["f4", "f8"])
shares = st.sampled_from([0, 0.03, 0.5, 0.97])
seeds = st.integers(0, 2**16)
PHOTO = skimage.data.camera()[60:311, 130:399].astype(float)


def scratches(shape):
    y, x = np.indices(shape)
    return ((y + x // 3) % 90 >= 3) & ((x - y // 4) % 70 >= 2)


def dust(shape, radius):
    y, x = np.indices(shape) % (12 * radius) - 5 * radius
    return np.hypot(y, x) > radius


def error(image, truth):
    return np.sqrt(np.mean((image - truth) ** 2))


def filled(image, valid, **options):
    return natim.inpaint(image, valid=valid, noise=0, **options).image


@given(shapes, dtypes, shares, seeds)
def test_interpolation_matches_its_definition(isa, shape, dtype, share, seed):
    rng = np.random.default_rng(seed)
    valid = rng.random(shape) >= share
    image = np.where(valid, rng.standard_normal(shape), np.nan).astype(dtype)
    expected, depth = reference.interpolate(image, valid)
    assert Holes(valid).interpolate(image) == pytest.approx(depth)
    np.testing.assert_allclose(image, expected, atol=1e-6)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("m", [1, 1.4, 2, 2.7, 4.2])
def test_relaxation_tends_to_the_spline(isa, m, dtype):
    rng = np.random.default_rng(0)
    image, valid = rng.standard_normal((15, 18)).astype(dtype), rng.random((15, 18)) > 0.2
    expected = reference.spline_in_tension(image, valid, m, tuning.STENCIL_TENSION)
    for _ in range(100):
        assert relax(image, Holes(valid), m, depth=1)
    np.testing.assert_allclose(image, expected, atol=1e-3)


@given(shapes, dtypes, shares, st.integers(1, 3), st.integers(1, 3), seeds)
def test_shrinkage_matches_its_definition(isa, shape, dtype, share, count, threads, seed):
    rng = np.random.default_rng(seed)
    levels, valid = rng.uniform(0.5, 2, count), rng.random(shape) >= share
    channels = rng.normal(10, 1, (count, *shape)).astype(dtype)
    rounds = np.array([(*rng.integers(8, size=2), *rng.uniform(0.5, 2, 2)) for _ in "ab"], ROUND)
    expected = reference.shrink(channels, valid, levels, rounds, 0.2)
    Holes(valid).shrink(channels, levels, rounds, 0.2, threads)
    np.testing.assert_allclose(channels, expected, atol=2e-5)


@given(st.integers(1, 40), st.integers(1, 40), dtypes, st.booleans(), seeds)
def test_splines_match_their_matrices(isa, height, width, dtype, periodic, seed):
    fine = np.random.default_rng(seed).standard_normal((2, height, width)).astype(dtype)
    down, across = (reference.prolongation(side, periodic) for side in (height, width))
    coarse = project(fine, periodic)
    np.testing.assert_allclose(coarse, down.T @ fine @ across, atol=1e-5)
    expected = fine + down @ coarse @ across.T
    prolong(coarse, fine, periodic)
    np.testing.assert_allclose(fine, expected, atol=1e-5)


@given(st.integers(1, 12), st.integers(1, 20), seeds)
def test_toeplitz_systems_are_solved(isa, order, count, seed):
    rng = np.random.default_rng(seed)
    lags = np.fft.ifft(rng.uniform(0.1, 1, (count, 2 * order)))[:, :order]
    inverses = np.linalg.inv([scipy.linalg.toeplitz(column) for column in lags])
    sides = rng.standard_normal((2, order, 2 * count)).view(complex)
    expected = np.einsum("cij,njc->nic", inverses, sides)
    solve_toeplitz((inverses[:, :, 0] / np.sqrt(inverses[:, :1, 0].real)).T.copy(), sides)
    np.testing.assert_allclose(sides, expected, atol=1e-10)


@pytest.mark.parametrize("shape", [(20, 25), (21, 30)])
def test_the_strip_beside_the_image_is_solved_exactly(shape):
    rng = np.random.default_rng(0)
    domain = SpectralDomain(shape, np.dtype(float), rng.random((3, 5)), True, margins=(16, 15))
    precision = 1 / domain.variance(NoisyLaw(1.5, 0, 0.1))
    truth, found = np.zeros((2, *domain.size))
    truth[:, shape[1] :] = rng.standard_normal((domain.size[0], 15))
    margin_preconditioner(domain, precision)(domain.filter(precision)(truth), found)
    np.testing.assert_allclose(found[: shape[0]], truth[: shape[0]], atol=1e-6)


def test_holes_under_blur_take_few_steps():
    psf, valid = scipy.ndimage.gaussian_filter(np.pad([[1.0]], 6), 1.5), dust((100, 100), 4)
    domain = SpectralDomain(valid.shape, np.dtype(float), psf, True)
    variance, missing = domain.variance(NoisyLaw(1.3, -3, 2e-3)), domain.missing(valid)
    data = domain.filter(np.sqrt(variance))(np.random.default_rng(0).standard_normal(domain.size))
    assert HoleSolver(domain, missing, variance).improve((data * ~missing)[None], 3e-3, 30)


@pytest.mark.parametrize("prior", ["adaptive", "power_law"])
def test_flat_bars_are_cropped_before_deblurring(prior):
    psf = np.array([[2, 1, 0], [0, 3, 2], [0, 0, 1]]) / 9
    scene = np.moveaxis(skimage.data.astronaut()[60:130, 170:260], -1, 0) * 1.0
    data = scipy.ndimage.convolve(scene, psf[None]) + np.random.default_rng(0).normal(
        0, 1, scene.shape
    )
    framed = np.pad(data, [(0, 0), (9, 0), (12, 7)], constant_values=-20)
    result, alone = (natim.deblur(x, psf, prior=prior, channel_axis=0) for x in (framed, data))
    np.testing.assert_allclose(result.image[:, 9:, 12:-7], alone.image, atol=1e-3)
    np.testing.assert_array_equal(result.valid, framed != -20)
    assert np.all(result.image[~result.valid] == -20)
    if prior == "power_law":
        np.testing.assert_allclose(result.log_evidence, alone.log_evidence)


@pytest.mark.parametrize(
    "valid", [scratches(PHOTO.shape), dust(PHOTO.shape, 3)], ids=["scratches", "dust"]
)
def test_few_holes_beat_the_biharmonic_fill_with_no_fit_of_the_whole(valid, monkeypatch):
    law = natim.inpaint(PHOTO, valid=valid, noise=0, prior="power_law").params
    monkeypatch.delattr(channel, "fit")
    result = natim.inpaint(np.where(valid, PHOTO, np.nan), valid=valid, noise=0)
    smooth = skimage.restoration.inpaint_biharmonic(PHOTO * valid, ~valid)
    assert error(result.image, PHOTO) < 0.9 * error(smooth, PHOTO)
    np.testing.assert_array_equal(result.image[valid], PHOTO[valid])
    np.testing.assert_array_equal(result.valid, valid)
    assert result.noise == 0
    assert result.params == pytest.approx(law, rel=0.15)


@pytest.mark.parametrize("radius", [1, 5])
def test_a_smooth_image_gets_a_smooth_fill(radius):
    image, valid = scipy.ndimage.gaussian_filter(PHOTO[:120, :120], 2), dust((120, 120), radius)
    smooth = skimage.restoration.inpaint_biharmonic(image * valid, ~valid)
    assert error(filled(image * valid, valid), image) < error(smooth, image) / 2


def test_a_gaussian_field_gets_the_power_laws_fill():
    field = natim.PowerLawPrior((240, 240), 0.7, 1, 0, 1).sample(rng=0)
    valid = scratches(field.shape)
    best = error(filled(field, valid, prior="power_law"), field)
    assert error(filled(field, valid), field) < 1.02 * best


@pytest.mark.parametrize(
    ("scale", "offset", "dtype"),
    [
        (1e-300, 0, "f8"),
        (5e305, 0, "f8"),
        (1e6, 1e13, "f8"),
        (1e-36, 0, "f4"),
        (1.5e36, -2e38, "f4"),
    ],
)
def test_units_do_not_matter(scale, offset, dtype):
    valid, image = scratches(PHOTO.shape), (PHOTO * scale + offset).astype(dtype)
    result, expected = (natim.inpaint(x, valid=valid, noise=0) for x in (image, PHOTO))
    np.testing.assert_array_equal(result.image[valid], image[valid])
    assert error((result.image.astype(float) - offset) / scale, expected.image) < 0.01
    assert result.params["c"] / scale == pytest.approx(expected.params["c"], rel=0.01)


def test_channels_fill_as_well_together_and_a_constant_one_stays_so():
    photo = np.dstack([skimage.data.astronaut()[:200, 120:330], np.full((200, 210), 255, "u1")])
    valid = scratches(photo.shape[:2])
    together = filled(photo * valid[..., None], valid, channel_axis=-1)
    apart = np.dstack([filled(plane * valid, valid) for plane in np.moveaxis(photo, -1, 0)])
    # Sharing gains under 1%, and rounding at a threshold moves the error by as much.
    assert error(together, photo) < 1.02 * error(apart, photo)
    np.testing.assert_allclose(together[..., 3], 255)


def test_a_wide_hole_is_filled_without_streaks_and_leaves_the_law():
    grass = skimage.data.grass()[:200, :200] * 1.0
    radius = np.hypot(*np.ogrid[-100:100, -100:100])
    result = natim.inpaint(grass, valid=radius > 42, noise=0)
    assert abs(scipy.ndimage.laplace(result.image))[radius < 30].max() < 0.1
    whole = natim.restore(grass, noise=0, prior="power_law")
    assert result.params["c"] == pytest.approx(whole.params["c"], rel=0.04)


def test_noise_is_not_continued_into_holes():
    noise, valid = np.random.default_rng(0).standard_normal((1, 100, 100)), scratches((100, 100))
    shrink_holes(noise, Holes(valid), [0.1], noise=10, threads=1)
    assert noise[0, ~valid].std() < 0.4


def test_workers_change_nothing():
    photo = skimage.data.camera()
    valid = np.random.default_rng(0).random(photo.shape) > 0.14
    np.testing.assert_array_equal(filled(photo, valid), filled(photo, valid, workers=2))


@pytest.mark.parametrize("seed", range(4))
def test_a_faint_field_behind_a_wide_border_keeps_its_slope(seed):
    """Its law shows only at low frequencies, and sets the error bars far from the data."""
    field = natim.PowerLawPrior((160, 160), 1.6, 0.5, 0, 1).sample(rng=seed)
    data = field + np.random.default_rng(seed + 99).standard_normal(field.shape)
    valid = np.hypot(*np.ogrid[-80:80, -80:80]) < 50
    result = natim.inpaint(data, valid=valid, prior="power_law")
    assert result.params["m"] == pytest.approx(1.6, abs=0.25)
    assert np.mean(abs(result.image - field)[~valid] < 1.96 * result.std[~valid]) > 0.9


def test_a_field_too_faint_for_tiles_is_fitted_whole():
    valid, slopes = np.hypot(*np.ogrid[-192:192, -192:192]) > 25, []
    for seed in range(3):
        field = natim.PowerLawPrior(valid.shape, 2, 0.1, 0, 1).sample(rng=seed)
        data = field + np.random.default_rng(seed + 99).standard_normal(field.shape)
        slopes.append(natim.inpaint(data, valid=valid, prior="power_law").params["m"])
    assert error(np.array(slopes), 2) < 0.09


@pytest.mark.parametrize("noise", [1e-3, 0.03, 3])
def test_error_bars_from_a_crop_are_those_from_the_whole(noise, monkeypatch):
    valid = np.ones((150, 170), bool)
    valid[20:50, 30:60] = valid[:3, 20:30] = False
    domain = SpectralDomain(valid.shape, np.dtype(float))
    gaussian = posterior.GaussianPosterior(domain, NoisyLaw(1.5, -5, noise), valid)
    found = gaussian.variance()
    monkeypatch.setattr(hole_crop, "_CONTEXT", 1000)
    whole = gaussian.variance()
    np.testing.assert_allclose(found, whole, rtol=2e-3)
