import numpy as np
import pytest
import scipy.fft
from hypothesis import given
from hypothesis import strategies as st

import natim
from natim._restoration import tuning
from natim._restoration.adaptive.shrink import Grid, shrink
from natim._restoration.bands import band_spectrum, band_variances
from natim._restoration.gaussian.domain import SpectralDomain
from natim._restoration.gaussian.law import NoisyLaw
from natim._restoration.gaussian.margins import margin_preconditioner
from natim._restoration.gaussian.solver import HoleSolver
from tests.reference import restoration as reference

shapes = st.tuples(st.integers(8, 36), st.integers(8, 36))
dtypes = st.sampled_from([np.dtype("f4"), np.dtype("f8")])
seeds = st.integers(0, 2**16)


@given(shapes, dtypes, st.booleans(), st.booleans(), seeds)
def test_shrink_equals_block_by_block_shrinkage(isa, shape, dtype, piloted, mapped, seed):
    rng = np.random.default_rng(seed)
    noisy, pilot = (rng.standard_normal((2, *shape)) * 10 ** rng.uniform(0, 2) + 5).astype(dtype)
    variance, grid = 10 ** rng.uniform(-3, 1, (8, 8)), Grid(*rng.integers(2, size=2))
    factors = rng.uniform(0.2, 5, [-(-side // 4) for side in shape]).astype(dtype)
    options = {"pilot": pilot if piloted else None, "variance_map": factors if mapped else None}
    expected = reference.shrink(noisy, variance, grid, **options)
    error = shrink(noisy, variance, grid, **options) - expected
    assert abs(error).max() < 100 * np.finfo(dtype).eps * abs(noisy).max()


def test_shrink_with_many_tiles(isa):
    noisy = np.random.default_rng(0).standard_normal((110, 139))
    expected = reference.shrink(noisy, 2.0, Grid(0, 0))
    np.testing.assert_allclose(shrink(noisy, 2.0, Grid(0, 0)), expected, atol=1e-12)


@pytest.mark.parametrize(
    "wrong",
    [
        {"pilot": np.zeros((9, 8))},
        {"pilot": np.zeros((9, 9), "f4")},
        {"variance_map": np.ones((2, 2))},
    ],
)
def test_the_wrapper_checks_types_and_sizes(wrong):
    with pytest.raises((TypeError, ValueError)):
        shrink(np.zeros((9, 9)), 1.0, Grid(0, 0), **wrong)


@given(shapes, dtypes, st.booleans(), st.floats(0.3, 5))
def test_law(isa, shape, dtype, periodic, m):
    domain = SpectralDomain(shape, dtype, None, periodic)
    found = domain.signal(NoisyLaw(m, np.log(0.01), 0))
    expected = reference.law(domain.size, periodic, m, 0.01, 1)[:, : found.shape[1]]
    np.testing.assert_allclose(found, expected, rtol=200 * np.finfo(dtype).eps)


@given(shapes, dtypes, st.booleans(), st.booleans(), seeds)
def test_cells_gather_like_coefficients(isa, shape, dtype, periodic, blurred, seed):
    rng = np.random.default_rng(seed)
    domain = SpectralDomain(shape, dtype, np.ones((3, 5)) / 15 if blurred else None, periodic)
    cells, multiplicity = domain.cells, domain.frequencies.multiplicity
    squares = reference.squared_frequency(domain.size, periodic)[:, : len(multiplicity)]
    transfer_power = (
        np.ones(squares.shape) if domain.transfer_power is None else domain.transfer_power
    )
    assert cells.count.sum() == np.prod(domain.size) - 1
    np.testing.assert_array_equal(cells.count, reference.cell_sums(cells.number, multiplicity))
    for means, values, spread in (
        (np.exp(2 * cells.log_k), squares, 0.07),
        (cells.transfer_power, transfer_power, 0.26),
    ):
        sums = reference.cell_sums(cells.number, multiplicity * values)
        np.testing.assert_allclose(means * cells.count, sums, rtol=1e-5, atol=1e-20)
        members = means[cells.number.ravel()[1:] - 1]
        # Where the PSF passes nothing, its transfer power is the square of a rounding error.
        rounding = np.finfo(np.float32).eps ** 2
        np.testing.assert_allclose(values.ravel()[1:], members, rtol=spread, atol=rounding)

    spectra = domain.forward(rng.standard_normal((2, *domain.size)).astype(dtype))
    over = rng.uniform(1, 2, squares.shape).astype(dtype)
    power = multiplicity * (abs(spectra) ** 2).sum(axis=0)
    for found, values in (
        (domain.cells.power(spectra), power),
        (domain.cells.power(spectra, over), power / over),
    ):
        np.testing.assert_allclose(found, reference.cell_sums(cells.number, values), rtol=1e-5)


def test_band_variances_are_those_of_coloured_noise():
    domain = SpectralDomain((256, 256), np.dtype(float), None, True)
    variance = 1 / (0.3 + domain.frequencies.y2[:, None] + 4 * domain.frequencies.x2)
    noise = domain.filter(np.sqrt(variance))(np.random.default_rng(0).standard_normal(domain.size))
    blocks = domain.crop(noise).reshape(32, 8, 32, 8)
    found = (scipy.fft.dctn(blocks, axes=(1, 3), norm="ortho") ** 2).mean(axis=(0, 2))
    np.testing.assert_allclose(band_variances(domain.frequencies, variance), found, rtol=0.2)
    # Interpolation takes the bands back to the spectrum, but for their leakage.
    again = band_spectrum(domain.frequencies, band_variances(domain.frequencies, variance))
    assert np.median(abs(np.log(again / variance))) < 0.1


def test_a_strip_is_solved_exactly():
    rng = np.random.default_rng(0)
    domain = SpectralDomain((20, 25), np.dtype(float), rng.random((3, 5)), True)
    precision = 1 / domain.variance(NoisyLaw(1.5, 0, 0.1))
    truth = np.zeros(domain.size)
    truth[20:] = rng.standard_normal(truth[20:].shape)
    found = np.zeros(domain.size)
    margin_preconditioner(domain, precision)(domain.filter(precision)(truth), found)
    np.testing.assert_allclose(found[20:, :25], truth[20:, :25], atol=1e-6)


@pytest.mark.parametrize(("m", "steps"), [(1, 40), (1.5, 80)])
def test_a_wide_hole_takes_few_steps(m, steps):
    domain = SpectralDomain((128, 150), np.dtype(float))
    variance = domain.variance(NoisyLaw(m, -6, 1e-9))
    data = domain.inverse(np.random.default_rng(0).standard_normal(domain.size) * np.sqrt(variance))
    missing = np.hypot(*np.ogrid[-64:64, -50:100]) < 45
    assert HoleSolver(domain, missing, variance).improve((data * ~missing)[None], 3e-3, steps)


def test_a_solve_that_does_not_converge_is_an_error(monkeypatch):
    monkeypatch.setattr(tuning, "STEPS", 3)
    monkeypatch.setattr(tuning, "MAX_STEPS", 5)
    field = natim.PowerLawPrior((64, 64), 3, 1, 0, 1).sample(rng=0)
    with pytest.raises(ValueError, match="not solved for in 5 steps"):
        natim.inpaint(field, valid=np.hypot(*np.ogrid[-32:32, -32:32]) > 20, noise=0)
