"""Dropping samples that are wrong, and marking where a track starts afresh."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from beamckm_ros.control.motion import TOP_SPEED_MPS
from beamckm_ros.errors import InputError
from beamckm_ros.flights.frames import Points
from beamckm_ros.flights.track import Floats, Mask

FARTHEST_M, LATEST_S = 2.1e7, 1e11
LASTS_AFTER = 3  # samples in a row: fewer are outliers
STEP_BACK_S, STEP_FORWARD_S = 1.0, 86_400.0  # beyond these, the clock itself was set
GAP_S, GAP_STEPS = 5.0, 10  # a gap is longer than both: seconds, and usual steps
JUMP_M = 5.0  # on top of what the top speed covers


class Cleaned(NamedTuple):
    kept: NDArray[np.intp]
    time_s: Floats
    restarts: Mask
    dropped: dict[str, int]
    notes: list[str]


def clean(time_s: Floats, position_m: Points, resets: Mask, planned: bool = False) -> Cleaned:
    """Times come out rising from 0, with any step of the clock closed up."""
    kept, dropped = np.arange(len(time_s)), dict[str, int]()

    def keep(good: Mask, cause: str) -> None:
        nonlocal kept
        if not good.all():
            dropped[cause] = dropped.get(cause, 0) + int(np.sum(~good))
        kept = kept[good]
        if len(kept) < 2:
            causes = ", ".join(f"{count} {name}" for name, count in dropped.items())
            raise InputError(
                f"has fewer than two usable positions ({len(time_s)} in all"
                f"{causes and ': ' + causes}). Use a recording made after the first fix."
            )

    keep((np.abs(position_m) < FARTHEST_M).all(axis=1) & (np.abs(time_s) < LATEST_S), "invalid")
    keep(in_step(time_s[kept]), "mistimed")
    steps_s = np.diff(time_s[kept])
    if np.sum(steps_s < 0) > max(len(steps_s) / 4, 1):
        raise InputError("its times often run backwards. Sort the samples by time.")
    was_set = (steps_s < -STEP_BACK_S) | (steps_s > STEP_FORWARD_S)
    usual_s = _usual_s(steps_s[~was_set])
    steady_s, epoch = np.zeros((2, len(time_s)))
    steady_s[kept[1:]] = np.where(was_set, usual_s, steps_s).cumsum()
    epoch[kept[1:]] = was_set.cumsum()
    keep(np.r_[True, np.diff(np.maximum.accumulate(steady_s[kept])) > 0], "mistimed")

    def jumps() -> Mask:
        moved_m = np.linalg.norm(np.diff(position_m[kept], axis=0), axis=1)
        return moved_m > TOP_SPEED_MPS * np.diff(steady_s[kept]) + JUMP_M

    if jumps().mean() > 0.5:
        raise InputError(
            f"it moves faster than {TOP_SPEED_MPS:g} m/s. Check the units of its times and "
            "positions, and that it is of one vehicle."
        )
    lasting = _lasting(jumps())
    keep(lasting | ~lasting.any(), "far off the track")

    causes = {
        "The clock was set": np.diff(epoch[kept]) > 0,
        "The position was reset or jumped": jumps() | (np.diff(resets.cumsum()[kept]) > 0),
        "There is a gap": (np.diff(steady_s[kept]) > max(GAP_S, GAP_STEPS * usual_s))
        & (not planned),
    }
    rising_s = steady_s[kept] - steady_s[kept[0]]
    notes = [
        f"{cause} at {_some(rising_s[:-1][where])} s; the track starts afresh after that."
        for cause, where in causes.items()
        if where.any()
    ]
    restarts = np.r_[False, np.any(list(causes.values()), axis=0)]
    return Cleaned(kept, rising_s, restarts, dropped, notes)


def in_step(time_s: Floats) -> Mask:
    """False for a stamp or two that do not lie between the lasting runs on either side."""
    steps_s = np.diff(time_s)
    longest_s = max(STEP_BACK_S, GAP_STEPS * _usual_s(steps_s))
    lasting = _lasting((steps_s < -STEP_BACK_S) | (steps_s > longest_s))
    if not lasting.any():
        return ~lasting
    sure_s, following = time_s[lasting], lasting.cumsum()
    before_s = np.r_[sure_s[0] - STEP_FORWARD_S, sure_s][following]
    after_s = np.r_[sure_s, sure_s[-1] + STEP_FORWARD_S][following]
    return lasting | ((before_s <= time_s) & (time_s <= after_s))


def steps_back(time_s: Floats) -> Mask:
    """Where a clock goes back and stays back, as when a recording loops."""
    steady, found = np.flatnonzero(in_step(time_s)), np.zeros(len(time_s), bool)
    found[steady[1:]] = np.diff(time_s[steady]) < -STEP_BACK_S
    return found


def _lasting(breaks: Mask) -> Mask:
    """[n - 1] -> [n]: whether each sample is in a long enough run between breaks."""
    run = np.r_[0, breaks.cumsum()]
    return np.bincount(run)[run] >= LASTS_AFTER


def _usual_s(steps_s: Floats) -> float:
    rising_s = steps_s[steps_s > 0]
    return float(np.median(rising_s)) if len(rising_s) else 1.0


def _some(times_s: Floats) -> str:
    more = f" and {len(times_s) - 5} more times up to {times_s[-1]:.1f}" if len(times_s) > 6 else ""
    return ", ".join(f"{time_s:.1f}" for time_s in times_s[: 5 if more else 6]) + more
