import pytest

from beamckm_ros.errors import InputError
from beamckm_ros.nodes.pose_clock import PoseClock


def times(stamps_s):
    """What the clock makes of stamps that arrive at 1000.1, 1000.2, ...; None where dropped."""
    clock, found = PoseClock(), []
    for n, stamp_s in enumerate(stamps_s, 1):
        try:
            found.append(round(clock.time_s(stamp_s, 1000 + n / 10) - 1000, 3))
        except InputError:
            found.append(None)
    return found


@pytest.mark.parametrize(
    ("stamps_s", "expected"),
    [
        pytest.param([1000.05, 1000.15], [0.05, 0.15], id="the same clock"),
        pytest.param([0, 0], [0.1, 0.2], id="no stamps"),
        pytest.param([7.0] * 3, [0.1, 0.2, 0.3], id="frozen"),
        pytest.param([7.0, 7.1], [0.1, 0.2], id="from boot"),
        pytest.param([1000.05, 3.0, 1000.25], [0.05, None, 0.25], id="one from 1970"),
        pytest.param([1000.05, 9e9, 1000.25], [0.05, None, 0.25], id="one from the future"),
        pytest.param([1000.09, 1000.01, 1000.25], [0.09, None, 0.25], id="overtaken"),
        pytest.param([60.0, 1.0, 1.1, 1.2, 1.3], [0.1, None, None, 0.4, 0.5], id="a bag loops"),
    ],
)
def test_stamps(stamps_s, expected):
    assert times(stamps_s) == expected
