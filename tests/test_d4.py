import numpy as np
import pytest
import pywt
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import natim
from tests import inputs
from tests.reference import d4 as reference

layouts = st.sampled_from(["standard", "pyramid"])
each_layout = pytest.mark.parametrize("layout", ["standard", "pyramid"])
tall = st.tuples(st.integers(250, 600), st.integers(8, 20))


def assert_close(actual, expected):
    assert_allclose(actual, expected, atol=inputs.tolerance(actual.dtype) * np.abs(expected).max())


@given(inputs.images(inputs.shapes | tall | tall.map(lambda s: s[::-1])), layouts, st.data())
def test_matches_the_matrices_and_inverts(isa, image, layout, data):
    levels = data.draw(st.none() | st.integers(0, int(np.log2(min(image.shape)))))
    coefficients = natim.d4(image, layout=layout, levels=levels)
    assert coefficients.dtype == image.dtype.newbyteorder("=")
    assert_close(coefficients, reference.d4(image, layout, levels))
    assert_close(natim.inverse_d4(coefficients, layout=layout, levels=levels), image)


@given(st.tuples(st.integers(8, 19), st.integers(8, 19)), layouts)
def test_is_orthogonal(isa, shape, layout):
    n = shape[0] * shape[1]
    basis = np.eye(n).reshape(n, *shape)
    forward = natim.d4(basis, layout=layout).reshape(n, n)
    assert_allclose(forward @ forward.T, np.eye(n), atol=1e-14)
    assert_allclose(natim.inverse_d4(basis, layout=layout).reshape(n, n), forward.T, atol=1e-14)


@each_layout
@pytest.mark.parametrize("width", [8, 9, 23, 150])
def test_every_pattern_of_odd_levels_in_tall_images_inverts(isa, layout, width):
    rows = np.random.default_rng(5).random((2112, width))
    for height in [*range(248, 321), *range(2048, 2113, 3 if width < 100 else 31)]:
        coefficients = natim.d4(rows[:height], layout=layout)
        assert_close(natim.inverse_d4(coefficients, layout=layout), rows[:height])


@given(inputs.shapes | tall)
def test_a_constant_has_one_coefficient(isa, shape):
    expected = np.zeros(shape)
    expected[0, 0] = 3 * np.sqrt(expected.size)
    assert_close(natim.d4(np.full(shape, 3.0)), expected)


@pytest.mark.filterwarnings("ignore:Level value")
@pytest.mark.parametrize("levels", [1, 3, 8])
def test_equals_pywavelets(isa, levels):
    x = np.random.default_rng(0).random((256, 512))
    standard = pywt.fswavedecn(x, "db2", mode="periodization", levels=levels).coeffs
    pyramid = pywt.coeffs_to_array(pywt.wavedec2(x, "db2", mode="periodization", level=levels))[0]
    assert_close(natim.d4(x, levels=levels), standard)
    assert_close(natim.d4(x, layout="pyramid", levels=levels), pyramid)


@each_layout
@pytest.mark.parametrize("axes", [(2,), (0,), (2, 0), (0, 1, 2)])
def test_signals_and_volumes(isa, layout, axes):
    x = np.random.default_rng(1).random((9, 22, 13))
    coefficients = natim.d4(x, layout=layout, axes=axes)
    assert_close(coefficients, reference.d4(x, layout, None, axes))
    assert_close(natim.inverse_d4(coefficients, layout=layout, axes=axes), x)


def test_colour_and_integers():
    x = np.random.default_rng(2).integers(256, size=(2, 12, 17, 3), dtype=np.uint8)
    assert_close(natim.d4(x, channel_axis=-1), reference.d4(x, axes=(1, 2)))


@each_layout
@pytest.mark.parametrize("transform", [natim.d4, natim.inverse_d4])
@pytest.mark.parametrize("shape", [(1023, 1101), (2051, 515), (300, 32, 32)])
def test_workers_change_no_bit(isa, layout, transform, shape):
    x = np.random.default_rng(3).random(shape, np.float32)
    assert_array_equal(transform(x, layout=layout, workers=3), transform(x, layout=layout))


def test_out_may_overlap_or_be_strided():
    x = np.random.default_rng(4).random((20, 30))
    expected = natim.d4(x)
    strided = np.empty((30, 20)).T
    assert natim.d4(x, out=strided) is strided
    assert natim.d4(x, out=x) is x
    assert_array_equal(strided, expected)
    assert_array_equal(x, expected)


def test_nan_passes_through():
    x = np.zeros((64, 64))
    x[30, 30] = np.nan
    assert np.isnan(natim.d4(x, levels=1)).sum() == 16


@pytest.mark.parametrize(
    ("shape", "options", "cause"),
    [
        ((16, 16, 3), {}, "channel_axis.*luminance"),
        ((16, 7), {}, "too small"),
        ((0, 16), {}, "empty"),
        ((16,), {}, "axes=-1"),
        ((16, 16), {"levels": 5}, "levels must be from 0 to 4"),
        ((16, 16), {"layout": "tree"}, "'standard', 'pyramid'"),
        ((16, 16), {"out": np.empty((16, 16), np.float32)}, "out must be float64"),
        ((16, 16), {"axes": (0, 0)}, "repeated"),
        ((16, 16), {"workers": 0}, "workers"),
    ],
)
def test_bad_input(shape, options, cause):
    with pytest.raises(ValueError, match=cause):
        natim.d4(np.zeros(shape), **options)
