"""The demo: the bundled city's nodes, with a simulator and a recorder, and then the report."""

import os
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from beamckm_ros.errors import InputError
from beamckm_ros.files import refuse_existing
from beamckm_ros.nodes.plan import Plan, Process, plan_site
from beamckm_ros.sim.scenario import Scenario, load_scenario

MUNICH = Path(__file__).parents[1] / "sim/munich"
DURATION_RANGE_S = (2.0, 3600.0)
OUTPUTS = ("bag", "report.html", "summary.json")


@dataclass(frozen=True)
class Demo:
    """A simulated flight: its processes, its folder, and what it is scored on."""

    plan: Plan
    out: Path
    scenario: Scenario

    @classmethod
    def prepare(
        cls, out: Path | None, duration_s: float, sca: str = "", source: str = ""
    ) -> "Demo":
        """Check the arguments and make the folder. Nothing in it is ever overwritten."""
        check_duration(duration_s)
        site_file = MUNICH / "site.yaml"
        nodes = plan_site(site_file, sca, source, only=("controller", "driver", "agent"))
        out = new_folder(out, "demo")
        site = {"site": str(site_file)}
        scenario = str(MUNICH / "scenario.yaml")
        more = [
            Process("recorder", "recorder", {**site, "bag": str(out.absolute() / "bag")}),
            Process(
                "simulator", "simulator", {**site, "scenario": scenario, "duration_s": duration_s}
            ),
        ]
        plan = Plan(nodes.site, nodes.processes + more, ends_with="simulator")
        return cls(plan, out, load_scenario(Path(scenario), nodes.site))

    def report(self) -> dict[str, Any] | None:
        """Score the bag and write the report. Gives the summary, or None if nothing was flown."""
        from beamckm_ros.evaluation.recording import read_recording
        from beamckm_ros.evaluation.report import write_report
        from beamckm_ros.maps.build import build_map

        if not (self.out / "bag/metadata.yaml").exists():
            return None
        site = self.plan.site
        recording = read_recording(self.out / "bag", site.uavs[0].id)
        if not recording:
            return None
        return write_report(site, build_map(site).source, self.scenario, recording, self.out)


def check_duration(duration_s: float) -> None:
    least_s, most_s = DURATION_RANGE_S
    if not least_s <= duration_s <= most_s:
        raise InputError(f"The duration must be {least_s:g} to {most_s:g} s, not {duration_s:g}.")


def new_folder(out: Path | None, prefix: str, *more_outputs: str) -> Path:
    out = out or Path(time.strftime(f"{prefix}-%Y%m%d-%H%M%S"))
    refuse_existing(*(out / name for name in (*OUTPUTS, *more_outputs)))
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{out}: {error.strerror}. Choose another folder.") from error
    if not os.access(out, os.W_OK | os.X_OK):
        raise InputError(f"{out}: not writable. Choose another folder.")
    return out
