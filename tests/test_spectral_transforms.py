import numpy as np
import pytest
import scipy.fft
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from natim._spectra import holes, transforms
from tests.inputs import STORAGE, float_types, seeds, shapes, tolerance
from tests.reference import spectra as reference

volumes = st.tuples(*[st.integers(8, 13)] * 3)


@st.composite
def stacks(draw, shapes=shapes | volumes):
    values = 3 + np.random.default_rng(draw(seeds)).standard_normal((2, *draw(shapes)))
    return STORAGE[draw(st.sampled_from(list(STORAGE)))](values.astype(draw(float_types)))


def dct(image):
    expected = scipy.fft.dctn(image.astype(float), norm="ortho")
    expected.flat[0] = 0
    return expected


@given(stacks())
def test_cosines_are_scipys_dct(isa, stack):
    assert_allclose(transforms.cosines(stack, 1)[1], dct(stack[1]), atol=tolerance(stack.dtype))


@given(stacks())
def test_fourier_without_a_window_is_numpys_fft(isa, stack):
    expected = np.fft.rfftn(stack[1].astype(float), norm="ortho")
    error = tolerance(stack.dtype)
    assert_allclose(transforms.fourier(stack, None, 1)[1], expected, rtol=error, atol=error)


@pytest.mark.parametrize("shape", [(1101, 1024), (37, 101, 301)])
def test_strips_and_threads_join_up(shape):
    image = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    assert_allclose(transforms.cosines(image[None], 2)[0], dct(image), atol=1e-9)
    expected = np.fft.rfftn(image, norm="ortho")
    assert_allclose(transforms.fourier(image[None], None, 2)[0], expected, atol=1e-9)


@given(stacks(), st.floats(0.5, 2))
def test_steep_cosines_match_the_definition(isa, stack, step):
    spacing = (step, 1.0, 1.5)[: stack.ndim - 1]
    expected = reference.steep_cosines(stack[1], spacing)
    # Dividing by the Laplacian's response magnifies rounding at the lowest frequencies.
    error = 100 * tolerance(stack.dtype) * abs(expected).max()
    assert_allclose(transforms.steep_cosines(stack, spacing, 1)[1], expected, atol=error)


@given(stacks(st.tuples(*[st.integers(8, 30)] * 2) | volumes), seeds, st.floats(0.05, 0.95))
def test_filling_matches_the_definition_and_keeps_valid_pixels(isa, stack, seed, share):
    valid = np.random.default_rng(seed).random(stack.shape) < share
    valid[:, 0, 0] = True
    holed = np.where(valid, stack, np.nan).astype(stack.dtype.newbyteorder("="), order="C")
    filled = holes.fill(holed, valid)
    assert_array_equal(filled[valid], stack[valid])
    expected = reference.fill(stack[1].astype(float), valid[1], holes.SWEEPS)
    assert_allclose(filled[1], expected, atol=tolerance(stack.dtype))
