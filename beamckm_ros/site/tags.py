"""What a building's tags mean, in OpenStreetMap's terms, whichever file they came in."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

from beamckm_ros.site.buildings import Footprints

MAX_HEIGHT_M = 1000.0
LEVEL_M = 3.0
GUESSED_HEIGHT_M = 15.0
FOOT_M = 0.3048
SAME_HEIGHT = 0.1  # heights that differ by less than this share describe the same roof
SLIVER_DEG = 2e-6  # about 0.2 m

_HEIGHT_KEYS = ("height", "building:height", "height_m")
_LEVEL_KEYS = ("building:levels", "levels", "num_floors")
_LENGTH = re.compile(
    r"""[\s~]*(?P<number>\d+(?:\.\d*|,\d{1,2})?)\s*
    (?:m|met(?:er|re)s?|(?P<feet>ft|feet|['’′])\s*(?:(?P<inches>\d+)\s*(?:["”″]|''|in)?)?)?\.?\s*""",
    re.IGNORECASE | re.VERBOSE,
)


class Tags(NamedTuple):
    height_m: float | None  # None if the tags give none
    guessed: bool
    is_part: bool
    stands: bool  # above ground
    fault: str  # the first height that could not be read


def read_tags(given: Mapping[str, Any]) -> Tags:
    tags = {
        key.strip().lower(): str(value).strip()[:70]
        for key, value in given.items()
        if value is not None
    }
    height_m, guessed, fault = None, True, ""
    for key in filter(tags.get, _HEIGHT_KEYS + _LEVEL_KEYS):
        height_m = _length_m(tags[key], LEVEL_M if key in _LEVEL_KEYS else 1.0)
        if height_m is not None:
            guessed = key in _LEVEL_KEYS or tags.get("height_guessed", "").lower() == "true"
            break
        fault = fault or f"{key} is {tags[key]!r}"
    building, part = tags.get("building"), tags.get("building:part")
    is_part = part not in (None, "", "no") and building in (None, "", "no")
    absent = building in ("no", "demolished", "razed") or (part == "no" and not building)
    stands = (is_part or not absent) and tags.get("location") != "underground"
    return Tags(height_m, guessed, is_part, stands, fault)


def _length_m(text: str, unit_m: float) -> float | None:
    """Of a list or a range, such as `4;6` or `4-6`, the greatest."""
    lengths_m = []
    for piece in re.split(r"[;–]|(?<=\d)\s*-", text):
        if not (match := _LENGTH.fullmatch(piece)):
            return None
        number = float(match["number"].replace(",", ".")) + int(match["inches"] or 0) / 12
        lengths_m.append(number * (FOOT_M if match["feet"] else unit_m))
    return max(lengths_m) if max(lengths_m) <= MAX_HEIGHT_M else None


def prisms(shapes: NDArray[np.object_], tags: Sequence[Tags]) -> Footprints:
    """One prism for each shape that stands, with parts in place of the outline that holds them."""
    stands = np.array([entry.stands for entry in tags], bool)
    shapes, broken = shapes.copy(), ~shapely.is_valid(shapes)
    shapes[broken] = shapely.make_valid(shapes[broken], method="structure", keep_collapsed=False)
    heights_m = np.array([entry.height_m for entry in tags], float)  # NaN where there is none
    guessed = np.array([entry.guessed for entry in tags], bool)
    is_part = np.array([entry.is_part for entry in tags], bool)
    for outline, parts in _parts_by_outline(shapes, stands & ~is_part, stands & is_part).items():
        own_m = heights_m[outline]
        heights_m[parts] = np.where(np.isnan(heights_m[parts]), own_m, heights_m[parts])
        rest = shapes[outline] - shapely.union_all(shapes[parts])
        shapes[outline] = rest
        stands[outline] = rest.area > SLIVER_DEG * rest.length
        # An outline's height is that of its highest point. If a part is that point, nothing says
        # how high the rest is.
        known_m = heights_m[parts][heights_m[parts] > 0]
        if len(known_m) and not abs(known_m.max() - own_m) > SAME_HEIGHT * own_m:
            heights_m[outline], guessed[outline] = known_m.min(), True
    heights_m = np.nan_to_num(heights_m, nan=GUESSED_HEIGHT_M)
    stands &= ~shapely.is_empty(shapes)
    share = float(guessed[stands].mean()) if stands.any() else 0.0
    return Footprints(shapes[stands], heights_m[stands], share)


def _parts_by_outline(
    shapes: NDArray[np.object_], is_outline: NDArray[np.bool_], is_part: NDArray[np.bool_]
) -> dict[int, list[int]]:
    outlines, parts = np.flatnonzero(is_outline), np.flatnonzero(is_part)
    inside = shapely.point_on_surface(shapes[parts])
    part, outline = shapely.STRtree(shapes[outlines]).query(inside, "within")
    found: dict[int, list[int]] = {}
    for holder, held in zip(outlines[outline].tolist(), parts[part].tolist(), strict=True):
        found.setdefault(holder, []).append(held)
    return found
