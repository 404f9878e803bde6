"""The learned pass: its kernels against their definition, and its weights on several scenes."""

import numpy as np
import pytest
import scipy.ndimage
import skimage.data
from hypothesis import given
from hypothesis import strategies as st

from natim._kernels.restoration import Refiner
from natim._restoration.adaptive import network
from natim._restoration.adaptive.passes import Noisy, draft_denoised
from natim._restoration.adaptive.refine import prepare, refine
from tests.reference import learned_pass as reference

shapes = st.tuples(st.integers(8, 44), st.integers(8, 44))
# Weak noise is refined in double precision. Each scale has the error allowed, in deviations.
SCALES = {1e-2: 2e-3, 1e-6: 1e-7}


def inputs(shape, scale, seed, *, correlated=False, mapped=False):
    """A draft whose cells are partly alike, with a few pixels of far greater contrast."""
    rng = np.random.default_rng(seed)
    draft = rng.standard_normal(shape) * rng.uniform(0, 1.2) + 50 * (rng.random(shape) < 0.003)
    bands = 10 ** rng.uniform(-4, 0.8, (8, 8)) if correlated else 1.0
    factors = rng.uniform(0.3, 3, [-(-side // 4) for side in shape]) if mapped else None
    noisy = Noisy(scale * (draft + rng.standard_normal(shape)), scale**2 * bands, factors)
    return noisy, scale * draft


def expected(noisy, draft):
    """The features, and the corrected draft."""
    image, whole = (
        np.pad(x, [(0, -side % 4) for side in draft.shape], "symmetric")
        for x in (noisy.image, draft)
    )
    factors = (
        np.ones(np.array(whole.shape) // 4) if noisy.variance_map is None else noisy.variance_map
    )
    deviation = np.sqrt(np.mean(noisy.bands) * factors)
    features = reference.features(image, whole, deviation)
    with np.load(network.CORRELATED if np.ndim(noisy.bands) else network.WHITE) as stored:
        change = reference.corrections(features, stored, noisy.bands)
    whole += reference.bounded(reference.per_pixel(deviation) * change, image - whole)
    inside = whole[: draft.shape[0], : draft.shape[1]]
    return features, inside + draft.mean() - inside.mean()


@given(shapes, st.sampled_from(list(SCALES)), st.booleans(), st.booleans(), st.integers(0, 2**16))
def test_the_kernels_equal_their_definition(isa, shape, scale, correlated, mapped, seed):
    noisy, draft = inputs(shape, scale, seed, correlated=correlated, mapped=mapped)
    features, image = expected(noisy, draft)
    np.testing.assert_allclose(prepare(noisy, draft).features(), features, atol=SCALES[scale])
    np.testing.assert_allclose(refine(noisy, draft, 1), image, atol=SCALES[scale] * scale)


@pytest.mark.parametrize("shape", [(203, 21), (13, 251)])
def test_images_that_outlast_the_rings_and_the_chunks(isa, shape):
    noisy, draft = inputs(shape, 1e-6, 1)
    np.testing.assert_allclose(refine(noisy, draft, 1), expected(noisy, draft)[1], atol=1e-13)


@pytest.mark.parametrize("correlated", [False, True])
def test_a_wide_strip_is_turned(correlated):
    noisy, draft = inputs((13, 301), 1e-6, 1, correlated=correlated, mapped=True)
    turned = Noisy(noisy.image.T, np.transpose(noisy.bands), noisy.variance_map.T)
    np.testing.assert_allclose(refine(noisy, draft, 1), expected(turned, draft.T)[1].T, atol=1e-13)


@pytest.mark.parametrize("threads", [2, 3, 7])
def test_runs_of_rows_have_the_same_bits(isa, threads):
    noisy, draft = inputs((411, 30), 1e-2, 1)
    np.testing.assert_array_equal(refine(noisy, draft, threads), refine(noisy, draft, 1))


def test_the_wrapper_checks_sizes_and_rows():
    framed, cells = np.zeros((32, 32)), np.ones((4, 4))
    with pytest.raises(ValueError):
        Refiner(framed, framed[1:], cells)
    weights, biases = network.for_noise(1.0, cells.dtype)
    refiner, out = Refiner(framed, framed, cells), np.empty((16, 16))
    for first, last in (4, 16), (0, 20), (0, 6), (-8, 8):
        with pytest.raises(ValueError, match="rows"):
            refiner.rows(weights, biases, out, first, last)
    with pytest.raises(ValueError):
        refiner.rows(weights[1:], biases, out, 0, 16)


@pytest.mark.parametrize("bands", [1.0, np.ones((8, 8))])
def test_nothing_is_added_where_there_is_no_noise(bands):
    noisy, draft = inputs((40, 40), 1, 0)
    noisy.image[:20] = draft[:20] = 0.25
    assert np.ptp(refine(Noisy(noisy.image, bands), draft, 1)[:20]) == 0


def stars():
    points = np.zeros((160, 160))
    points[8::16, 8::16] = np.geomspace(1e2, 1e7, 100).reshape(10, 10)
    return scipy.ndimage.gaussian_filter(points, 1)


SCENES = {
    "photograph": (lambda: skimage.data.camera()[60:220, 150:310], 25, 0.6),
    "faint noise": (lambda: skimage.data.camera()[60:220, 150:310], 1, 0.1),
    "repeats": (lambda: skimage.data.brick()[:160, :160], 25, 1),
    "stars": (stars, 10, 0),
    "ramp": (lambda: np.add.outer(np.arange(160) * 300, np.arange(160) * 100), 1, -0.3),
    "squares": (
        lambda: np.kron(np.indices((8, 8)).sum(axis=0) % 2, np.full((20, 20), 1e4)),
        1,
        -0.3,
    ),
}


@pytest.mark.parametrize("name", SCENES)
def test_the_weights_improve_the_draft(name):
    make, noise, least = SCENES[name]
    scene = make().astype(float)
    scene, noise = (scene - scene.mean()) / np.ptp(scene), noise / np.ptp(scene)
    noisy = Noisy(scene + noise * np.random.default_rng(0).standard_normal(scene.shape), noise**2)
    draft = draft_denoised(noisy, {}, 1)
    before, after = (np.mean((x - scene) ** 2) for x in (draft, refine(noisy, draft, 1)))
    assert 10 * np.log10(before / after) > least
