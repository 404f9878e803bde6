import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from natim import _fft
from tests import inputs


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@given(st.integers(2, 70) | st.sampled_from([101, 309]), inputs.seeds)
def test_rows_equal_numpys_inverse_however_far_they_reach(isa, dtype, width, seed):
    parts = np.random.default_rng(seed).normal(size=(2, 3, 2 * (width // 2 + 1))).astype(dtype)
    spectra, out = parts.view(np.result_type(dtype, 1j)), np.empty((2, 5, width), dtype)[:, 1:4]
    for known in range(1, width // 2 + 2):
        _fft.irfft_rows(spectra[..., :known], out)
        assert_allclose(
            out, np.fft.irfft(spectra[..., :known], width), atol=inputs.tolerance(dtype)
        )
