"""Results as CSV: every slot of a flight, and one row for each of several."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from beamckm_ros.evaluation.metrics import rate_bps_per_hz
from beamckm_ros.evaluation.outcome import Outcome

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def slots_csv(outcome: Outcome) -> str:
    names = np.array([station.id for station in outcome.site.stations] + [""])  # NO_STATION is last
    columns: dict[str, Any] = {"time_s": outcome.time_s}
    columns |= dict(zip(("east_m", "north_m", "up_m"), outcome.true_m.T, strict=True))
    for name, service in (outcome.services | {"best": outcome.oracle}).items():
        prefix = "" if name == "controller" else f"{name}_"
        columns[f"{prefix}station"] = names[service.station]
        columns[f"{prefix}snr_db"] = service.snr_db
        columns[f"{prefix}rate_bps_per_hz"] = rate_bps_per_hz(service)
    cells = [(c.round(3) if c.dtype.kind == "f" else c).tolist() for c in columns.values()]
    return _csv(list(columns), zip(*cells, strict=True))  # ids are ROS names, so never formulas


def rows_csv(rows: Sequence[Mapping[str, Any]]) -> str:
    header = list(dict.fromkeys(key for row in rows for key in row))
    return _csv(header, ([_as_text(row.get(key)) for key in header] for row in rows))


def _as_text(cell: Any) -> Any:
    """A spreadsheet would run a name that starts like a formula."""
    is_formula = isinstance(cell, str) and cell.lstrip(" ").startswith(_FORMULA_STARTS)
    return f"'{cell}" if is_formula else cell


def _csv(header: list[str], rows: Iterable[Sequence[Any]]) -> str:
    text = io.StringIO()
    # Quoted, so that no spreadsheet that splits at semicolons finds a formula inside a name.
    writer = csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(header)
    writer.writerows(rows)
    return text.getvalue()
