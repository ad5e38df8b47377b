"""Several flights or settings in one table."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from beamckm_ros.evaluation.outcome import SUMMARY_VERSION
from beamckm_ros.evaluation.report import write_files
from beamckm_ros.evaluation.tables import rows_csv


def comparison_rows(summaries: Mapping[str, dict[str, Any]]) -> list[dict[str, Any]]:
    """`summaries` are by the folder that holds each one's own report."""
    return [
        {
            "folder": folder,
            "flight": summary["flight"]["file"],
            "settings": ", ".join(f"{key}={value}" for key, value in summary["settings"].items()),
            "forecast": summary["forecast"],
            "judged_s": summary["judged_s"],
            **summary["link"],
            "handovers": len(summary["handovers"]),
            **{f"{name}_share_pct": f["share_pct"] for name, f in summary["policies"].items()},
        }
        for folder, summary in summaries.items()
    ]


def write_comparison(site_name: str, rows: list[dict[str, Any]], out: Path) -> None:
    summary = {"version": SUMMARY_VERSION, "site": site_name, "runs": rows}
    write_files(out, "comparison", summary, {"comparison.csv": rows_csv(rows)})
