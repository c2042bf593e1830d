"""The envelope, clipping and pooled votes, on signals with known answers."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from plantroom.modeling.trust.clipping import Rails
from plantroom.modeling.trust.envelope import Envelope
from plantroom.modeling.trust.windows import pool_votes, vote_weights

CENTRES = np.random.default_rng(0).normal(0, 3, (2, 4, 12))


def windows_of(label, n_windows, seed=1):
    return CENTRES[label] + np.random.default_rng(seed).normal(size=(n_windows, 4, 12))


@pytest.fixture(scope="module")
def envelope():
    windows = np.concatenate([windows_of(0, 400, seed=2), windows_of(1, 400, seed=3)])
    return Envelope.fit(windows, np.repeat([0, 1], 400), np.repeat(np.arange(8), 100))


@pytest.mark.parametrize("n_windows", [4, 32, 500])
def test_fresh_windows_are_admitted_to_their_own_class_only(envelope, n_windows):
    assert envelope.admits(windows_of(0, n_windows)).tolist() == [True, False]
    assert envelope.admits(windows_of(1, n_windows)).tolist() == [False, True]


@pytest.mark.parametrize("channel", range(4))
def test_the_shifted_channel_is_the_only_suspect(envelope, channel):
    windows = windows_of(0, 32)
    windows[:, channel] += 3
    assert not envelope.admits(windows).any()
    assert envelope.suspects(windows) == [channel]


def test_swapped_channels_are_found(envelope):
    windows = windows_of(1, 32)[:, [0, 3, 2, 1]]
    assert envelope.swapped(windows, envelope.suspects(windows)) == (1, 3)


def test_a_channel_that_was_constant_in_training_is_not_called_dead():
    windows = windows_of(0, 200)
    windows[:, 2] = -27.0
    envelope = Envelope.fit(windows, np.zeros(200, int), np.zeros(200, int))
    assert not envelope.dead(windows).any()
    assert envelope.admits(windows[:32]).all()


def clipped_share(samples, n_batches=1):
    rails = Rails()
    for batch in np.array_split(samples, n_batches):
        rails.add(batch)
    return rails.clipped_share()


@given(st.floats(0.5, 2.8), st.integers(1, 9), st.booleans())
def test_clipped_share_counts_the_samples_on_the_rails(rail, n_batches, one_sided):
    samples = np.random.default_rng(0).normal(size=20_000)
    low = -np.inf if one_sided else -rail
    expected = np.mean((samples >= rail) | (samples <= low))
    assert clipped_share(samples.clip(low, rail), n_batches) == pytest.approx(expected)


@pytest.mark.parametrize(
    "samples",
    [
        np.random.default_rng(0).normal(size=20_000),
        np.round(np.random.default_rng(0).normal(0, 2, 20_000)),
        np.round(40 * np.sin(np.arange(20_000) * 0.1234)),
        (np.arange(20_000) % 200 == 0) * 5.0,
        np.full(100, np.nan),
    ],
    ids=["noise", "coarse converter", "quantised tone", "tachometer", "absent"],
)
def test_sound_signals_are_not_clipped(samples):
    assert clipped_share(samples) == 0


def test_pooled_votes_recover_a_class_that_most_of_its_samples_miss():
    random = np.random.default_rng(0)
    actual = np.repeat([0, 1], 25_600)
    predicted = (random.random(len(actual)) < np.where(actual, 0.85, 0.55)).astype(int)
    pooled = pool_votes(predicted, vote_weights(actual, predicted, 2), window=256)
    assert pooled.tolist() == [0] * 100 + [1] * 100
