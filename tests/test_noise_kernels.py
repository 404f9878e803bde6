import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from natim._kernels import noise as kernel
from natim._restoration.noise.floor import STRATA
from tests.reference import noise as reference

shapes = st.tuples(st.integers(8, 40), st.integers(8, 40))
dtypes = st.sampled_from(["f4", "f8"])
rngs = st.integers(0, 2**16).map(np.random.default_rng)


@given(shapes, dtypes, st.integers(1, 11), rngs)
def test_cosines(isa, shape, dtype, step, rng):
    image = (100 + rng.integers(4, size=shape) / 8).astype(dtype)
    (found, repeats), expected = kernel.cosines(image, step), reference.cosines(image, step)
    np.testing.assert_allclose(found, expected[0], rtol=1e-6, atol=1e-6)
    np.testing.assert_array_equal(repeats, expected[1])


@pytest.mark.parametrize(("groups", "count"), [(1, 1), (3, 7), (2, 45), (1, 400)])
def test_strata(isa, groups, count):
    rng = np.random.default_rng(count)
    blocks = (rng.standard_normal((500, 64)) * rng.lognormal(size=(500, 1))).astype("f4")
    gain, rows = rng.uniform(0.5, 2, 500).astype("f4"), rng.integers(500, size=(groups, count))
    expected = [reference.strata((blocks * gain[:, None])[one], STRATA) for one in rows]
    np.testing.assert_allclose(kernel.strata(blocks, gain, rows, STRATA), expected, rtol=1e-4)


def test_strata_of_more_blocks_than_16_bits_count(isa):
    blocks = np.random.default_rng(0).standard_normal((100, 64), "f4")
    rows = np.arange(140_000, dtype=np.int64)[None] % 100
    found = kernel.strata(blocks, np.ones(100, "f4"), rows, STRATA)[0]
    np.testing.assert_allclose(found, reference.strata(blocks[rows[0]], STRATA), rtol=2e-3)


def test_strata_refuses_blocks_that_are_not_there():
    with pytest.raises(ValueError, match="indices of blocks"):
        kernel.strata(np.ones((5, 64), "f4"), np.ones(5, "f4"), np.int64([[0, 5]]), STRATA)


@given(shapes, dtypes, st.sampled_from([0, 0.3, 1]), st.sampled_from([0, 5]), rngs)
def test_steps(isa, shape, dtype, missing, slope, rng):
    image = (rng.standard_normal(shape) + slope * np.arange(shape[1])).astype(dtype) * 1e-15
    valid = rng.random(shape) >= missing
    found = kernel.steps(np.where(valid, image, np.nan), valid if missing else None)
    np.testing.assert_allclose(found, reference.steps(image, valid), rtol=1e-9)


@given(st.integers(1, 20), st.integers(1, 7), rngs)
def test_band_sums(isa, count, sums, rng):
    blocks, weights = rng.standard_normal((count, 64), "f4"), rng.random((sums, 64), "f4")
    expected = reference.band_sums(blocks, weights)
    np.testing.assert_allclose(kernel.band_sums(blocks, weights), expected, rtol=1e-5)


@given(st.integers(1, 9), st.integers(1, 40), st.integers(1, 3), st.booleans(), rngs)
def test_layer(isa, rows, inputs, groups, rectify, rng):
    x = rng.standard_normal((rows, inputs), "f4")
    weights = rng.standard_normal((1 + inputs, groups * kernel.GROUP), "f4")
    expected = reference.layer(x, weights, rectify)
    np.testing.assert_allclose(kernel.layer(x, weights, rectify), expected, atol=1e-4)
