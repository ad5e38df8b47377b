"""What came of one flight, whether it was flown through the nodes or replayed."""

from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from beamckm_ros.evaluation import metrics
from beamckm_ros.evaluation.baselines import Service
from beamckm_ros.evaluation.calibration import Fit
from beamckm_ros.evaluation.stretches import WEAK_SNR_DB, Stretch, weak_stretches
from beamckm_ros.flights.frames import Points
from beamckm_ros.flights.track import Floats
from beamckm_ros.radio.arrays import LOST_SNR_DB
from beamckm_ros.sim.world import SLOT_S
from beamckm_ros.site import Site

SUMMARY_VERSION = 1


@dataclass(frozen=True, eq=False)
class Outcome:
    site: Site
    map_source: str
    uav: str
    time_s: Floats  # of the slots that are judged
    true_m: Points
    services: dict[str, Service]  # always with "controller"
    oracle: Service
    handovers: list[dict[str, Any]]
    scored: bool = True  # on a channel that the map did not produce; otherwise it is a forecast
    flown_m: Points | None = None  # the whole flight, if some of it is not judged
    other_stretches: list[Stretch] = field(default_factory=list)
    fits: list[Fit] = field(default_factory=list)
    facts: dict[str, Any] = field(default_factory=dict)  # more for the summary

    def summary(self) -> dict[str, Any]:
        link, time_s = self.services["controller"], self.time_s
        policies = self.services | {"oracle": self.oracle} if self.scored else {}
        stretches = weak_stretches(time_s, self.true_m, link, self.oracle) + self.other_stretches
        lowest_db, median_db = np.percentile(link.snr_db, [0, 50]).round(1).tolist()
        return {
            "version": SUMMARY_VERSION,
            "site": self.site.name,
            "uav": self.uav,
            "map_source": self.map_source,
            "sca": self.site.controller.sca,
            "forecast": not self.scored,
            "duration_s": round(float(time_s[-1] - time_s[0]) + SLOT_S, 1),
            "slots": len(time_s),
            **self.facts,
            "link": {
                "rate_bps_per_hz": round(float(metrics.rate_bps_per_hz(link).mean()), 3),
                "median_snr_db": median_db,
                "lowest_snr_db": lowest_db,
                "weak_s": round(SLOT_S * int(np.sum(link.snr_db < WEAK_SNR_DB)), 1),
                "lost_s": round(SLOT_S * int(np.sum(link.snr_db <= LOST_SNR_DB)), 1),
            },
            "policies": {
                name: asdict(metrics.score(service, self.oracle, time_s))
                for name, service in policies.items()
            },
            "handovers": self.handovers,
            "stretches": [asdict(s) for s in sorted(stretches, key=lambda s: s.start_s)],
            "calibration": {fit.station.id: asdict(fit.figures) for fit in self.fits},
        }
