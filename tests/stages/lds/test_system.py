import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.tsa.api import VAR

from mien.stages.errors import InputError
from mien.stages.lds import System, fit


def appendix_b(x):
    x0, x1 = x[:-1].T, x[1:].T
    m0, m1 = x0.mean(axis=1), x1.mean(axis=1)
    transition = (x1 - m1[:, None]) @ np.linalg.pinv(x0 - m0[:, None], rcond=1e-10)
    return transition, m1 - transition @ m0


@given(st.integers(3, 40), st.integers(1, 14), st.integers(0, 1000))
def test_fit_is_the_centred_pseudo_inverse_with_many_samples_or_few(samples, dimensions, seed):
    x = np.random.default_rng(seed).normal(size=(samples, dimensions)) + 500
    system = fit(x)
    transition, bias = appendix_b(x)
    np.testing.assert_allclose(system.F, transition, atol=1e-7)
    np.testing.assert_allclose(system.g, bias, atol=1e-4)


def test_fewer_samples_than_dimensions_are_fitted_with_no_residual():
    x = np.random.default_rng(0).normal(size=(7, 12)) + 1e6
    system = fit(x)
    np.testing.assert_allclose(x[:-1] @ system.F.T + system.g, x[1:], rtol=0, atol=1e-7)
    assert np.linalg.matrix_rank(system.F, tol=1e-6) == 5


def test_fit_recovers_a_known_system():
    transition, bias = np.array([[0.9, -0.3], [0.3, 0.9]]), np.array([2.0, -1.0])
    x = [np.array([10.0, 0.0])]
    for _ in range(30):
        x.append(transition @ x[-1] + bias)
    system = fit(x)
    np.testing.assert_allclose(system.F, transition, atol=1e-12)
    np.testing.assert_allclose(system.g, bias, atol=1e-11)
    assert system.radius == pytest.approx(np.hypot(0.9, 0.3))
    assert system.gershgorin == pytest.approx(1.2)


def test_fit_matches_statsmodels():
    x = np.random.default_rng(1).normal(size=(120, 4)).cumsum(axis=0)
    system, reference = fit(x), VAR(x).fit(1)
    np.testing.assert_allclose(system.F, reference.coefs[0], atol=1e-11)
    np.testing.assert_allclose(system.g, reference.intercept, atol=1e-11)


@pytest.mark.parametrize("offset", [0, 1e6, 1e8])
def test_constant_and_collinear_channels_get_the_least_norm(offset):
    walk = np.random.default_rng(2).normal(size=50).cumsum()
    system = fit(np.column_stack([walk, 0.1 * walk, np.full(50, 0.3)]) + offset)
    slope, direction = np.polyfit(walk[:-1], walk[1:], 1)[0], np.array([1, 0.1, 0])
    np.testing.assert_allclose(system.F, slope * np.outer(direction, direction) / 1.01, atol=1e-7)
    assert system.g[2] == 0.3 + offset


def test_a_constant_series_is_all_bias():
    system = fit(np.full((9, 2), 0.1))
    assert not system.F.any()
    assert system.g.tolist() == [0.1, 0.1]


@given(st.integers(1, 8), st.integers(0, 1000))
def test_discs_hold_every_eigenvalue(n, seed):
    system = System(np.random.default_rng(seed).normal(size=(n, n)), np.zeros(n))
    centres, radii = system.discs
    assert (np.abs(system.eigenvalues[:, None] - centres) <= radii + 1e-12).any(axis=1).all()
    assert system.gershgorin == pytest.approx((np.abs(centres) + radii).max())


@pytest.mark.parametrize(
    ("x", "cause"),
    [
        ([[1.0, 2.0]], "2 samples"),
        (np.zeros((3, 0)), "dimensions"),
        (np.zeros((3, 3, 3)), "dimensions"),
        ([[1.0], [np.nan]], "NaN"),
        ([[1.0], [1.0, 2.0]], "real numbers"),
    ],
)
def test_bad_series_are_refused(x, cause):
    with pytest.raises(InputError, match=cause):
        fit(x)
