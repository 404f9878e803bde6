import numpy as np
import pytest
import scipy.fft
from hypothesis import given
from hypothesis import strategies as st

from natim._restoration.frame import Frame
from natim._restoration.holes import Holes
from natim._restoration.law import Law
from natim._restoration.margins import margins
from natim._restoration.shrink import band_variances, shrink
from tests.reference import restoration as reference

shapes = st.tuples(st.integers(8, 36), st.integers(8, 36))
dtypes = st.sampled_from([np.dtype("f4"), np.dtype("f8")])
seeds = st.integers(0, 2**16)


@given(shapes, dtypes, st.sampled_from([2, 4]), st.booleans(), seeds)
def test_shrink_equals_block_by_block_shrinkage(isa, shape, dtype, step, wiener, seed):
    rng = np.random.default_rng(seed)
    noisy, pilot = rng.standard_normal((2, *shape)).astype(dtype)
    variance, grid = rng.uniform(0.5, 3, (8, 8)), (step, *map(int, rng.integers(step, size=2)))
    pilot = pilot if wiener else None
    growth = rng.uniform(0, 8)
    expected = reference.shrink(noisy, variance, pilot, grid, growth)
    error = shrink(noisy, variance, pilot, grid, growth=growth) - expected
    assert abs(error).max() < 200 * np.finfo(dtype).eps


@pytest.mark.parametrize(("shape", "step"), [((9, 11), 1), ((150, 139), 4)])
def test_shrink_with_every_block_and_with_many_tiles(isa, shape, step):
    noisy = np.random.default_rng(0).standard_normal(shape)
    expected = reference.shrink(noisy, 2.0, None, (step, 0, 0))
    np.testing.assert_allclose(shrink(noisy, 2.0, None, (step, 0, 0)), expected, atol=1e-12)


@given(shapes, dtypes, st.booleans(), st.floats(0.3, 5))
def test_law(isa, shape, dtype, periodic, m):
    frame = Frame(shape, dtype, None, periodic)
    found = frame.signal(Law(m, np.log(0.01), 0))
    expected = reference.law(frame.size, periodic, m, 0.01, 1)[:, : found.shape[1]]
    np.testing.assert_allclose(found, expected, rtol=200 * np.finfo(dtype).eps)


@given(shapes, dtypes, st.booleans(), st.booleans(), seeds)
def test_cells_gather_like_coefficients(isa, shape, dtype, periodic, blurred, seed):
    rng = np.random.default_rng(seed)
    frame = Frame(shape, dtype, np.ones((3, 5)) / 15 if blurred else None, periodic)
    cells, twins = frame.cells, frame.axes.twins
    squares = reference.squared_frequency(frame.size, periodic)[:, : len(twins)]
    passed = np.ones(squares.shape) if frame.passed is None else frame.passed
    assert cells.count.sum() == np.prod(frame.size) - 1
    np.testing.assert_array_equal(cells.count, reference.cell_sums(cells.number, twins))
    for means, values, spread in (
        (np.exp(2 * cells.log_k), squares, 0.07),
        (cells.passed, passed, 0.26),
    ):
        sums = reference.cell_sums(cells.number, twins * values)
        np.testing.assert_allclose(means * cells.count, sums, rtol=1e-5, atol=1e-20)
        members = means[cells.number.ravel()[1:] - 1]
        np.testing.assert_allclose(values.ravel()[1:], members, rtol=spread, atol=1e-15)

    spectra = frame.forward(rng.standard_normal((2, *frame.size)).astype(dtype))
    over = rng.uniform(1, 2, squares.shape).astype(dtype)
    power = twins * (abs(spectra) ** 2).sum(axis=0)
    for found, values in (frame.power(spectra), power), (frame.power(spectra, over), power / over):
        np.testing.assert_allclose(found, reference.cell_sums(cells.number, values), rtol=1e-5)


def test_band_variances_are_those_of_coloured_noise():
    frame = Frame((256, 256), np.dtype(float), None, True)
    variance = 1 / (0.3 + frame.axes.y2[:, None] + 4 * frame.axes.x2)
    noise = frame.filter(np.random.default_rng(0).standard_normal(frame.size), np.sqrt(variance))
    blocks = frame.crop(noise).reshape(32, 8, 32, 8)
    found = (scipy.fft.dctn(blocks, axes=(1, 3), norm="ortho") ** 2).mean(axis=(0, 2))
    np.testing.assert_allclose(band_variances(frame.axes, variance), found, rtol=0.2)


def test_a_strip_is_solved_exactly():
    rng = np.random.default_rng(0)
    frame = Frame((20, 25), np.dtype(float), rng.random((3, 5)), True)
    precision = 1 / frame.variance(Law(1.5, 0, 0.1))
    truth = np.zeros(frame.size)
    truth[20:] = rng.standard_normal(truth[20:].shape)
    found = np.zeros(frame.size)
    margins(frame, precision)(frame.filter(truth, precision), found)
    np.testing.assert_allclose(found[20:, :25], truth[20:, :25], atol=1e-6)


@pytest.mark.parametrize(("m", "steps"), [(1, 40), (1.5, 80)])
def test_a_wide_hole_takes_few_steps(m, steps):
    frame = Frame((128, 150), np.dtype(float))
    variance = frame.variance(Law(m, -6, 1e-9))
    data = frame.inverse(np.random.default_rng(0).standard_normal(frame.size) * np.sqrt(variance))
    missing = np.hypot(*np.ogrid[-64:64, -50:100]) < 45
    assert Holes(frame, missing, variance).fill((data * ~missing)[None], 3e-3, steps)
