import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import natim
from natim._spectra.rings import make_rings
from tests.inputs import STORAGE, float_types, seeds, shapes, tolerance
from tests.reference import spectra as reference

volumes = st.tuples(*[st.integers(8, 15)] * 3)


def periodogram(shape, seed=0):
    return abs(np.fft.fftn(np.random.default_rng(seed).standard_normal(shape), norm="ortho")) ** 2


def in_layout(power, layout):
    if layout == "half":
        return power[..., : power.shape[-1] // 2 + 1]
    return np.fft.fftshift(power) if layout == "centred" else power


def assert_rings(result, expected, rtol=1e-12, atol=0):
    assert_array_equal(result.count, expected[2])
    assert_allclose(result.frequency, expected[0], rtol=1e-12)
    assert_allclose(result.power, expected[1], rtol=rtol, atol=atol)


@pytest.mark.parametrize("layout", ["fft", "centred", "half"])
@given(shapes | volumes, seeds, float_types, st.booleans(), st.sampled_from(list(STORAGE)))
def test_matches_the_definition(isa, layout, shape, seed, dtype, corners, storage):
    # Only a half plane need come from a real image.
    power = (
        periodogram(shape, seed) if layout == "half" else np.random.default_rng(seed).random(shape)
    )
    stored = STORAGE[storage](in_layout(power, layout).astype(dtype))
    result = natim.radial_mean(
        stored, layout=layout, width=shape[-1], corners=corners, ndim=len(shape)
    )
    assert result.power.dtype == dtype
    assert_rings(result, reference.radial_mean(power, corners), tolerance(dtype))


@given(shapes | volumes, seeds, float_types, st.booleans())
def test_rings_of_cosines_match_the_definition(isa, shape, seed, dtype, corners):
    x = np.random.default_rng(seed).standard_normal(shape).astype(dtype)
    rings = make_rings(shape, (1.0,) * len(shape), "cosines", corners)
    frequency, power, count = reference.radial_mean(x.astype(float) ** 2, corners, cosines=True)
    assert_array_equal(rings.count, count)
    assert_allclose(rings.frequency, frequency, rtol=1e-12)
    assert_allclose(rings.means(rings.sums(x[None], "dct"))[0], power, rtol=tolerance(dtype))


@pytest.mark.parametrize("shape", [(10, 20), (60, 40), (30, 100), (45, 90), (35, 98), (9, 18, 12)])
@pytest.mark.parametrize("grid", ["quadrant", "cosines"])
def test_a_frequency_on_an_edge_belongs_to_the_outer_ring(isa, shape, grid):
    rings = make_rings.__wrapped__(shape, (1.0,) * len(shape), grid, True)
    assert_array_equal(
        rings.count, reference.radial_mean(np.ones(shape), True, grid == "cosines")[2]
    )


@given(shapes, seeds, st.tuples(st.floats(0.5, 2), st.floats(0.5, 2)))
def test_given_edges_and_spacing(isa, shape, seed, spacing):
    power, f = periodogram(shape, seed), reference.radius(shape, spacing)
    edges = np.sort(np.random.default_rng(seed).uniform(0, 0.3, 12)) + np.linspace(0, 0.3, 12)
    labels = np.where(f < edges[-1], np.digitize(f, edges) - 1, -1)
    result = natim.radial_mean(power, bins=edges, spacing=spacing)
    assert_rings(result, reference.binned(power, labels, f))


def test_given_edges_hold_their_lower_end_and_the_last_its_upper():
    result = natim.radial_mean(np.ones((30, 30)), bins=[0.1, 0.101, 0.199, 0.2])
    assert result.count[[0, 2]].tolist() == [4, 4]
    assert_allclose(result.frequency[[0, 2]], [0.1, 0.2])


@given(shapes)
def test_a_number_of_bins_equal_to_the_default_gives_the_default(shape):
    power = periodogram(shape)
    result = natim.radial_mean(power, bins=min(shape) // 2)
    assert_rings(result, reference.radial_mean(power))


@pytest.mark.parametrize("layout", ["fft", "centred", "half"])
@given(shapes, seeds, st.integers(1, 4))
def test_sectors_match_the_definition(isa, layout, shape, seed, sectors):
    power, f = periodogram(shape, seed), reference.radius(shape)
    ky, kx = reference.numbers(shape)
    angle = np.arctan2(ky / shape[0], kx / shape[1])
    sector = np.floor(angle / np.pi * sectors + 0.5 + 1e-9).astype(int) % sectors
    options = {"layout": layout, "width": shape[1], "bins": [0.01, 0.3, 0.499], "sectors": sectors}
    result = natim.radial_mean(in_layout(power, layout), **options)
    for s in range(sectors):
        labels = np.where((sector == s) & (f < 0.499), f >= 0.3 - 1e-12, -1)
        one = natim.RadialSpectrum(result.frequency[s], result.power[s], result.count[s])
        assert_rings(one, reference.binned(power, labels, f))


@pytest.mark.parametrize("shape", [(8, 8), (20, 30), (33, 33), (32, 47), (9, 100), (64, 8)])
@pytest.mark.parametrize(
    "options",
    [{}, {"bins": "log"}, {"bins": 500}, {"sectors": 6}, {"spacing": (1, 1.7)}],
    ids=str,
)
@pytest.mark.parametrize("layout", ["fft", "half"])
def test_no_bin_is_empty_and_the_corners_complete_parseval(shape, options, layout):
    power = periodogram(shape)
    for corners in (False, True):
        result = natim.radial_mean(
            in_layout(power, layout), layout=layout, width=shape[1], corners=corners, **options
        )
        assert result.count.min() > 0 and result.power.min() > 0
        assert result.frequency.min() > 0 and np.diff(result.frequency).min() > 0
    assert result.count.sum() == power.size - 1
    assert_allclose((result.power * result.count).sum(), power.sum() - power[0, 0], rtol=1e-12)


@pytest.mark.parametrize("shape", [(33, 33), (32, 32), (21, 40)])
def test_transposing_changes_nothing(shape):
    power = periodogram(shape)
    plain = natim.radial_mean(power)
    assert_rings(natim.radial_mean(power.T), (plain.frequency, plain.power, plain.count))


@pytest.mark.parametrize("shape", [(32, 32), (33, 33), (20, 30)])
def test_a_flat_spectrum_stays_flat_to_the_last_corner(shape):
    assert_allclose(natim.radial_mean(np.full(shape, 3.0), corners=True).power, 3, rtol=1e-14)


def test_the_last_frequency_of_an_even_size_is_nyquist():
    assert natim.radial_mean(np.ones((64, 64))).frequency[-1] == pytest.approx(0.5, abs=0.002)


def test_float32_sums_neither_overflow_nor_drift():
    assert_allclose(natim.radial_mean(np.full((300, 300), 3e38, np.float32)).power, 3e38, rtol=1e-7)


@pytest.mark.parametrize("shape", [(3, 100, 32, 32), (1500, 1500)])
def test_workers_give_the_same_bits(shape):
    power = np.random.default_rng(0).random(shape)
    one, two = (natim.radial_mean(power, workers=n).power for n in (1, 2))
    assert_array_equal(one, two)
    assert one.shape == (*shape[:-2], shape[-1] // 2)
    assert_allclose(one[..., -1].mean(), 0.5, atol=0.02)


def test_channels_and_batches():
    power = np.random.default_rng(0).random((2, 16, 20, 3))
    result = natim.radial_mean(power, channel_axis=-1)
    assert_array_equal(result.power[1, 2], natim.radial_mean(power[1, ..., 2]).power)


def test_results_print_pickle_and_own_their_arrays():
    result = natim.radial_mean(np.ones((2, 16, 16)), sectors=4)
    assert "4 sectors" in str(pickle.loads(pickle.dumps(result)))
    result.frequency[:] = 0
    assert natim.radial_mean(np.ones((16, 16)), sectors=4).frequency.min() > 0


@pytest.mark.parametrize("place", [(0, 0), (3, 2), (8, 8)])
@pytest.mark.parametrize(("value", "cause"), [(np.nan, "NaN"), (np.inf, "infinity")])
def test_bad_values_are_named_even_outside_the_rings(place, value, cause):
    power = np.ones((3, 16, 16))
    power[(2, *place)] = value
    with pytest.raises(ValueError, match=f"batch index 2 holds {cause}"):
        natim.radial_mean(power)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"layout": "shifted"}, "'centred'"),
        ({"layout": "half"}, "width=30 or 31"),
        ({"width": 30}, "half"),
        ({"bins": "octaves"}, "'log'"),
        ({"bins": 0}, "bins"),
        ({"bins": [0.2, 0.1]}, "increasing"),
        ({"bins": [0.1, np.nan]}, "increasing"),
        ({"bins": [5, 6]}, "no frequency"),
        ({"bins": 60000, "sectors": 2}, "limit"),
        ({"sectors": 360}, "fewer"),
        ({"sectors": 2, "ndim": 3}, "volumes"),
        ({"spacing": 0}, "positive"),
        ({"spacing": (1, 2, 3)}, "each of 2 axes"),
        ({"spacing": (1, 100)}, "no ring"),
        ({"ndim": 4}, "ndim"),
    ],
    ids=str,
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        natim.radial_mean(np.ones((8, 16, 16)), **options)
