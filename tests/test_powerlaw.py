import dataclasses

import numpy as np
import pytest
import scipy.optimize
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import natim
from natim import _fft, _powerlaw
from tests import inputs
from tests.reference import powerlaw as reference

shapes = st.tuples(st.integers(8, 150), st.integers(8, 150))
LAWS = {"plain": [], "floor": [0.4], "ellipse": [0.3, -0.5]}


def folded(image, transform, law="plain"):
    stack = np.ascontiguousarray(image, image.dtype.newbyteorder("="))[None].copy()
    if transform == "fourier":
        grid, planes = _powerlaw.fourier_grid(image.shape, 1, law == "ellipse"), _fft.rfft(stack)
    elif transform == "cosine":
        grid, planes = _powerlaw.cosine_grid(image.shape), _fft.dct(stack)
    else:
        grid, planes = _powerlaw.wavelet_grid(image.shape), natim.d4(stack)
    nodes = grid.nodes
    if law == "floor":
        nodes = dataclasses.replace(nodes, u=np.ones_like(nodes.count))
    return _powerlaw.fold(planes, grid), nodes


@given(inputs.images(shapes), st.sampled_from(["fourier", "cosine", "wavelet"]), st.floats(-1, 3))
def test_plain_derivatives(isa, image, transform, m):
    power, k, *_ = reference.spectrum(image, transform)
    theta = np.array([m, 2.0])
    value, gradient, hessian = _powerlaw.derivatives(*folded(image, transform), [0], [theta])
    expected = reference.plain_derivatives(theta, power, k)
    error = max(10 * inputs.tolerance(image.dtype), 1e-7)
    assert_allclose(value[0], reference.cost(theta, power, k), error)
    assert_allclose(gradient[0], expected[0], atol=error * (k.size + np.abs(expected[1]).max()))
    assert_allclose(hessian[0], expected[1], atol=error * np.abs(expected[1]).max())


@given(inputs.images(shapes, st.just(np.float64)), st.sampled_from(["floor", "ellipse"]))
def test_curved_derivatives(isa, image, law):
    theta = np.array([1.2, 2.0, *LAWS[law]])
    steps = 1e-5 * np.eye(len(theta))
    points = np.array([theta, *(theta + steps), *(theta - steps)])
    which = np.zeros(len(points), int)
    value, gradient, hessian = _powerlaw.derivatives(*folded(image, "fourier", law), which, points)
    assert_allclose(value[0], reference.cost(theta, *reference.spectrum(image, "fourier")), 1e-7)
    for exact, lower in ((gradient[0], value), (hessian[0], gradient)):
        ahead, behind = np.split(lower[1:], 2)
        assert_allclose(exact, (ahead - behind) / 2e-5, atol=1e-6 * np.abs(exact).max())


@given(inputs.seeds, st.floats(-8, 12), st.floats(0, 6))
def test_newton_finds_the_optimum_far_from_a_power_law(isa, seed, m, roughness):
    rng = np.random.default_rng(seed)
    k = rng.uniform(0.01, 4, 37)
    power = k ** (-2 * m) * np.exp(roughness * rng.standard_normal(k.size))
    solution = _powerlaw.solve(power[None], _powerlaw.Nodes(np.ones_like(k), np.log(k)))
    assert solution.found[0]
    assert_allclose(solution.theta[0], reference.plain_fit(power, k), atol=1e-9)


@pytest.mark.parametrize("beta", [1, 2, 3.5, 5])
@pytest.mark.parametrize("noise", [0, 0.01, 0.3, 3])
def test_no_search_finds_a_better_floor(isa, beta, noise):
    rng = np.random.default_rng(1)
    image = inputs.field((64, 80), beta, rng) + noise * rng.standard_normal((64, 80))
    power, k, *_ = reference.spectrum(image, "fourier")
    solution = _powerlaw.solve(*folded(image, "fourier", "floor"))
    start = [beta / 2, -2, np.log(noise + 1e-3)]
    search = scipy.optimize.minimize(reference.cost, start, (power, k), method="Nelder-Mead")
    assert -solution.log_likelihood[0] <= search.fun + 0.02
    assert_allclose(-solution.log_likelihood[0], reference.cost(solution.theta[0], power, k), 1e-7)


def test_large_planes_fold_in_strips(isa):
    image = inputs.field((2100, 1030), 2, 0)
    grid = _powerlaw.cosine_grid(image.shape)
    planes = _fft.dct(image[None])
    power = _powerlaw.fold(planes, grid)
    assert_allclose(power.sum(), image.size)
    assert np.array_equal(power, _powerlaw.fold(planes, grid, threads=2))


@pytest.mark.parametrize("beta", [0, 2, 5])
@pytest.mark.parametrize("log_s", [(-9, 9), (-1, -1)])
def test_bounds_hold(isa, beta, log_s):
    rng = np.random.default_rng(2)
    image = inputs.field((40, 50), beta, rng) + 0.3 * rng.standard_normal((40, 50))
    power, k, *_ = reference.spectrum(image, "fourier")
    bounds = np.array([(0.5, 2), (-9, 9), log_s])
    solution = _powerlaw.solve(*folded(image, "fourier", "floor"), bounds=bounds)
    search = scipy.optimize.minimize(reference.cost, [1, -1, -1], (power, k), bounds=bounds)
    assert_allclose(solution.theta[0], solution.theta[0].clip(*bounds.T))
    assert -solution.log_likelihood[0] <= search.fun + 0.02
