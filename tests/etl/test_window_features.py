import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats

from plantroom.etl.recordings.window_features import window_features


@given(st.integers(0, 999), st.sampled_from([16, 100, 256]))
def test_moments_equal_scipys(seed, window):
    x = np.random.default_rng(seed).gamma(2, 3, (2 * window + 5, 2))
    last = x[window : 2 * window, 1]
    crest = np.abs(last - last.mean()).max() / last.std()
    expected = [np.log(last.std()), stats.kurtosis(last), stats.skew(last), crest]
    features = window_features(x, window)
    assert features.shape == (2, 24)
    assert features[1, 12:16] == pytest.approx(expected)


@pytest.mark.parametrize("band", range(8))
def test_tone_puts_its_variance_in_its_own_band(band):
    tone = 3 * np.sin(2 * np.pi * (16 * band + 8) * np.arange(256) / 256)
    energies = np.exp(window_features(tone[:, None] + 40, 256)[0, 4:])
    assert energies == pytest.approx(4.5 * np.eye(8)[band], abs=1e-6)


@given(arrays(np.float64, (32, 2), elements=st.floats(allow_nan=False, allow_infinity=False)))
def test_any_finite_samples_give_finite_features(x):
    assert np.isfinite(window_features(x, 16)).all()
