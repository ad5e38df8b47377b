"""Putting a stream of pose stamps on the node's clock."""

import math

from beamckm_ros.errors import InputError

SAME_CLOCK_S = 1.0
JUMP_LASTS_AFTER = 3  # poses in a row


class PoseClock:
    """A publisher may share the node's clock, count from its own boot, or not stamp at all."""

    def __init__(self) -> None:
        self._stamp_s = -math.inf
        self._lag_s: float | None = None
        self._doubted = 0

    def time_s(self, stamp_s: float, now_s: float) -> float:
        """When the pose was taken. Raises `InputError` for one out of step with the others."""
        if stamp_s in (0, self._stamp_s):  # no stamp, or a frozen one
            return now_s
        lag_s = now_s - stamp_s
        jumped = self._lag_s is not None and abs(lag_s - self._lag_s) > SAME_CLOCK_S
        if jumped or stamp_s < self._stamp_s:
            self._doubted += 1
            if self._doubted < JUMP_LASTS_AFTER:
                raise InputError("pose stamp out of step")
        self._stamp_s, self._lag_s, self._doubted = stamp_s, lag_s, 0
        return stamp_s if 0 <= lag_s <= SAME_CLOCK_S else now_s
