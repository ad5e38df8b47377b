import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from beamckm_ros import Flight, InputError
from beamckm_ros.flights.cleaning import clean

SAMPLES = 60
TIME_S = 1.8e9 + np.arange(SAMPLES) / 10
TRACK_M = np.linspace((0, 0, 30), (59, 0, 30), SAMPLES)
NO_RESETS = np.zeros(SAMPLES, bool)
inner = st.integers(3, SAMPLES - 4)


@given(inner, st.sampled_from([0.0, 800.2, 4e9, np.nan]))
def test_one_wild_stamp_is_dropped(index, stamp_s):
    time_s = TIME_S.copy()
    time_s[index] = stamp_s
    cleaned = clean(time_s, TRACK_M, NO_RESETS)
    assert cleaned.kept.tolist() == [n for n in range(SAMPLES) if n != index]
    assert sum(cleaned.dropped.values()) == 1 and not cleaned.restarts.any()


@given(inner, st.sampled_from([500.0, np.inf, np.nan]))
def test_one_wild_position_is_dropped(index, east_m):
    track_m = TRACK_M.copy()
    track_m[index, 0] = east_m
    cleaned = clean(TIME_S, track_m, NO_RESETS)
    assert index not in cleaned.kept and len(cleaned.kept) == SAMPLES - 1


@given(inner, st.sampled_from([(-260.0, 0), (1e6, 0), (0, 24.0)]))
def test_a_lasting_step_restarts_the_track_and_makes_no_false_velocity(index, step):
    time_s, track_m = TIME_S.copy(), TRACK_M.copy()
    time_s[index:] += step[0]
    track_m[index:, 2] += step[1]
    cleaned = clean(time_s, track_m, NO_RESETS)
    assert np.flatnonzero(cleaned.restarts).tolist() == [index]
    assert cleaned.time_s == pytest.approx(np.arange(SAMPLES) / 10, abs=1e-4)
    flight = Flight(cleaned.time_s, track_m, cleaned.restarts)
    assert flight.velocity_mps == pytest.approx(np.tile((10, 0, 0), (SAMPLES, 1)), abs=0.01)


def test_a_track_that_cannot_be_right_is_named():
    for time_s, track_m, cause in (
        (TIME_S, np.nan * TRACK_M, "60 invalid"),
        (TIME_S[::-1], TRACK_M, "run backwards"),
        (TIME_S, 100 * TRACK_M, "Check the units"),
    ):
        with pytest.raises(InputError, match=cause):
            clean(time_s, track_m, NO_RESETS)
