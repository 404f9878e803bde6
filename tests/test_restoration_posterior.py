"""The power-law prior against dense linear algebra, and its error bars against the truth."""

import dataclasses
import itertools
import pickle

import numpy as np
import pytest
import scipy.fft
import scipy.ndimage
import scipy.sparse.linalg
import scipy.special
import scipy.stats

import natim
from natim._restoration.gaussian import determinant, posterior
from tests.reference import restoration as reference

SHARP = np.ones((1, 1))
EVEN = np.outer([1, 4, 1], [1, 3, 5, 3, 1]) / 78
LOPSIDED = np.array([[5, 3, 0, 0], [0, 2, 1, 1]]) / 12
PSFS = {"sharp": SHARP, "even": EVEN, "lopsided": LOPSIDED}


def observe(shape, psf, missing, seed=0, m=1.4, noise=0.5):
    """The truth, its data and their valid pixels. A lopsided blur sees past the edges."""
    rng, rim = np.random.default_rng(seed), 8 * (psf is LOPSIDED)
    scene = natim.PowerLawPrior((shape[0] + 2 * rim, shape[1] + 2 * rim), m, 2, 50, 3).sample(
        rng=rng
    )
    inside = np.s_[rim : rim + shape[0], rim : rim + shape[1]]
    data = scipy.ndimage.convolve(scene, psf)[inside] + noise * rng.standard_normal(shape)
    valid = rng.random(shape) >= missing
    if missing:
        valid[2 : shape[0] // 3, : shape[1] // 3] = False
    return scene[inside], np.where(valid, data, np.nan), valid


def dense(result, data, psf, valid, **changes):
    domain = result._evidence[0].domain
    prior = dataclasses.replace(result.prior, **changes)
    return reference.posterior(data, psf, valid, result.noise, prior, domain.size, domain.periodic)


@pytest.mark.parametrize("missing", [0, 0.3])
@pytest.mark.parametrize("psf", PSFS.values(), ids=PSFS)
def test_against_dense_linear_algebra(psf, missing):
    _, data, valid = observe((11, 14), psf, missing)
    result = natim.restore(data, psf=psf, valid=valid, noise=0.5, prior="power_law")
    mean, std, expected = dense(result, data, psf, valid)
    np.testing.assert_allclose(result.image, mean, atol=1e-6)
    np.testing.assert_allclose(result.std, std, rtol=1e-6)
    assert result._evidence[0].log_likelihood() == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("noise", [0.01, 30])
def test_a_few_holes_in_a_large_image_are_solved_as_closely(noise):
    _, data, valid = observe((200, 230), SHARP, 0, noise=noise)
    valid[20:32, 40:50] = valid[150:160, 222:] = False
    result = natim.restore(data, valid=valid, noise=noise, prior="power_law")
    prior = result.prior
    variance = reference.law(data.shape, False, prior.m, prior.c, prior.mean_std)
    # With the holes filled by the result, one Wiener filter must give the result again.
    whole = np.where(valid, data, result.image) - prior.mean
    again = scipy.fft.idctn(scipy.fft.dctn(whole) * variance / (variance + noise**2)) + prior.mean
    assert abs(again - result.image).max() < 0.02 * prior.c


@pytest.mark.parametrize("missing", [0, 0.3])
def test_the_fit_is_at_the_peak_of_the_dense_likelihood(missing):
    _, data, valid = observe((20, 22), SHARP, missing)
    result = natim.restore(data, valid=valid, noise=0.5, prior="power_law")
    m, c = result.params.values()
    best = dense(result, data, SHARP, valid)[2]
    for change in ({"m": m + 0.2}, {"m": m - 0.2}, {"c": c * 1.15}, {"c": c / 1.15}):
        assert dense(result, data, SHARP, valid, **change)[2] < best


@pytest.mark.parametrize(("psf", "missing"), [(SHARP, 0.4), (LOPSIDED, 0), (LOPSIDED, 0.3)])
def test_the_estimates_for_large_images_are_near_the_exact_values(psf, missing, monkeypatch):
    _, data, valid = observe((36, 40), psf, missing)
    exact, rough = (natim.restore(data, psf=psf, valid=valid, prior="power_law") for _ in "12")
    evidence, std = exact.log_evidence, exact.std
    monkeypatch.setattr(determinant, "DENSE_LIMIT", 300)
    monkeypatch.setattr(posterior, "DENSE_LIMIT", 300)
    assert rough.log_evidence == pytest.approx(evidence, abs=8 if missing else 2)
    assert np.sqrt(np.mean((rough.std / std - 1) ** 2)) < 0.1


@pytest.mark.parametrize("missing", [0, 0.4])
@pytest.mark.parametrize("psf", PSFS.values(), ids=PSFS)
def test_intervals_cover_and_parameters_are_recovered(psf, missing):
    truth, data, valid = observe((72, 90), psf, missing, noise=1.0)
    result = natim.restore(data, psf=psf, valid=valid, prior="power_law")
    assert 0.92 < np.mean(abs(result.image - truth) < 1.96 * result.std) < 0.975
    assert result.noise == pytest.approx(1, rel=0.15)
    assert result.params["m"] == pytest.approx(1.4, abs=0.2)
    assert result.params["c"] == pytest.approx(2, rel=0.2)


@pytest.mark.parametrize(("psf", "missing"), [(EVEN, 0), (LOPSIDED, 0.3)])
def test_samples_have_the_posterior_mean_and_spread(psf, missing):
    _, data, valid = observe((12, 10), psf, missing)
    result = natim.restore(data, psf=psf, valid=valid, noise=0.5, prior="power_law")
    draws = result.sample(600, rng=0)
    assert abs((draws.mean(axis=0) - result.image) / result.std).max() < 0.2
    np.testing.assert_allclose(draws.std(axis=0), result.std, rtol=0.13)
    np.testing.assert_array_equal(result.sample(rng=1), result.sample(1, rng=1)[0])


def test_the_evidence_is_smooth_in_the_width_of_a_blur():
    def beam(width):
        return scipy.ndimage.gaussian_filter(np.pad([[1.0]], 6), width)

    scene = natim.PowerLawPrior((170, 170), 1.3, 12, 0, 1).sample(rng=0)
    data = scipy.ndimage.convolve(scene, beam(1.6))[20:-20, 20:-20]
    data += 2 * np.random.default_rng(1).standard_normal(data.shape)
    widths = [1.3, 1.45, 1.6, 1.75, 1.9]
    found = [natim.deblur(data, beam(width), prior="power_law").log_evidence for width in widths]
    assert np.argmax(found) == 2
    assert np.all(np.diff(found, 2) < 0)


def test_the_prior_against_a_dense_gaussian():
    prior = natim.PowerLawPrior((9, 12), 1.3, 2.0, 40.0, 5.0)
    matrix, images = reference.covariance(prior, (9, 12), False), prior.sample(2, rng=0)
    flat = images.reshape(2, -1)
    gaussian = scipy.stats.multivariate_normal(np.full(108, 40.0), matrix)
    np.testing.assert_allclose(prior.log_density(images), gaussian.logpdf(flat))
    slope = -np.linalg.solve(matrix, flat[0] - 40)
    np.testing.assert_allclose(prior.gradient(images[0]), slope.reshape(9, 12), atol=1e-10)
    np.testing.assert_allclose(prior.covariance @ np.eye(108), matrix, atol=1e-10)
    np.testing.assert_allclose(prior.precision.T @ (40 - flat[0]), slope, atol=1e-10)
    with pytest.raises(ValueError, match="the prior is for"):
        prior.log_density(np.zeros((12, 9)))


def test_an_outside_solver_finds_the_same_image():
    _, data, _ = observe((24, 31), SHARP, 0)
    result = natim.denoise(data, noise=0.5, prior="power_law")
    identity = scipy.sparse.linalg.aslinearoperator(scipy.sparse.identity(data.size))
    system, mean = result.prior.precision + identity * 4, result.prior.mean
    found, _ = scipy.sparse.linalg.cg(system, 4 * (data.ravel() - mean), rtol=1e-10)
    np.testing.assert_allclose(found.reshape(data.shape) + mean, result.image, atol=1e-7)


def test_the_evidence_is_the_likelihood_integrated_over_the_parameters():
    _, data, _ = observe((40, 48), SHARP, 0)
    result = natim.denoise(data, noise=0.5, prior="power_law")
    prior = result.prior
    power, total = scipy.fft.dctn(data - prior.mean, norm="ortho") ** 2, []
    steps = np.linspace(-0.2, 0.2, 21)
    for dm, dc in itertools.product(steps, steps):
        law = reference.law(data.shape, False, prior.m + dm, prior.c * np.exp(dc), prior.mean_std)
        log_likelihood = -(power / (law + 0.25) + np.log(2 * np.pi * (law + 0.25))).sum() / 2
        total.append(log_likelihood + scipy.stats.norm(0, 4).logpdf([dm, dc]).sum())
    expected = scipy.special.logsumexp(total) + 2 * np.log(steps[1] - steps[0])
    assert result.log_evidence == pytest.approx(expected, abs=0.1)


@pytest.mark.parametrize("noise", [0, 0.3])
def test_error_bars_in_a_hole_of_a_steep_cropped_field(noise):
    prior = natim.PowerLawPrior((256, 256), 3, 1, 0, 1)
    field, valid = prior.sample(rng=0)[60:180, 70:190], np.ones((120, 120), bool)
    valid[50:66, 50:66] = False
    data = field + noise * np.random.default_rng(1).standard_normal(field.shape)
    result = natim.inpaint(data, valid=valid, prior="power_law")
    assert result.params["m"] == pytest.approx(3, abs=0.4)
    assert (result.image - field)[valid].std() < max(0.7 * noise, 0.1)
    if not noise:  # with noise the edges are open, and take 48 slow solves
        precision = prior.precision @ np.eye(256 * 256, 1, -(128 * 256 + 128))
        y, x = np.nonzero(~valid)
        block = precision.reshape(256, 256)[128 + y[:, None] - y, 128 + x[:, None] - x]
        ratio = result.std[~valid].mean() / np.sqrt(np.diag(np.linalg.inv(block))).mean()
        assert 0.5 < ratio < 2


def test_correlated_noise_in_a_field_is_in_the_error_bars():
    field = natim.PowerLawPrior((200, 200), 1.6, 0.5, 0, 1).sample(rng=0)
    grain = scipy.ndimage.gaussian_filter(np.random.default_rng(1).normal(size=field.shape), 0.8)
    result = natim.denoise(field + 3 * grain / grain.std(), prior="power_law")
    assert result.noise == pytest.approx(3, rel=0.15)
    assert np.mean(abs(result.image - field) < 1.96 * result.std) > 0.85
    assert result.std.mean() < 2 * (result.image - field).std()


@pytest.mark.parametrize("m", [1, 1.6, 2.5])
@pytest.mark.parametrize("order", [1, 3])
def test_error_bars_allow_for_noise_that_a_field_hides(m, order):
    field = natim.PowerLawPrior((160, 160), m, 20, 0, 1).sample(rng=0)
    noise = scipy.ndimage.shift(
        np.random.default_rng(1).normal(0, 2, field.shape), 0.5, order=order
    )
    result = natim.denoise(field + noise, prior="power_law")
    assert np.mean(abs(result.image - field) < 1.96 * result.std) > 0.85
    assert result.sample(rng=0).shape == field.shape
    assert (result.sample(rng=0) - result.image).std() == pytest.approx(result.std.mean(), rel=0.1)


def test_error_bars_allow_for_no_more_than_a_given_noise():
    _, data, _ = observe((64, 64), SHARP, 0, noise=0.01)
    result = natim.denoise(data, noise=0.01, prior="power_law")
    np.testing.assert_array_equal(result.noise_bound, np.full((8, 8), 0.01))
    assert result.std.mean() == pytest.approx(0.01, rel=0.01)


def test_a_pickle_with_no_noise_bound_keeps_its_error_bars():
    _, data, _ = observe((40, 40), SHARP, 0)
    result = natim.denoise(np.stack([data, 2 * data]), noise=[0.5, 1], prior="power_law")
    state, older = result.__getstate__(), object.__new__(natim.Restoration)
    del state["noise_bound"]
    older.__setstate__(state)
    np.testing.assert_array_equal(older.std, result.std)


@pytest.mark.parametrize("psf", PSFS.values(), ids=PSFS)
def test_a_pickled_result_has_the_same_posterior(psf):
    _, data, valid = observe((20, 24), psf, 0.2)
    options = {"psf": psf, "valid": valid, "prior": "power_law", "channel_axis": -1}
    result = natim.restore(np.stack([data, 2 * data], axis=-1), **options)
    again = pickle.loads(pickle.dumps(result))
    for name in "std", "log_evidence", "prior":
        np.testing.assert_array_equal(getattr(again, name), getattr(result, name))
    np.testing.assert_array_equal(again.sample(rng=0), result.sample(rng=0))
