import numpy as np
import osmium
import pytest
from block_site import blocks
from osm_files import osm_text, square

from beamckm_ros import InputError

YES = {"building": "yes"}
WAYS = [
    (square(0, 0, 10), YES | {"height": "180m"}),
    (square(20, 0, 10), YES | {"height": "40'"}),
    (square(40, 0, 10), YES | {"height": "12,5"}),
    (square(60, 0, 10), YES | {"building:levels": "4"}),
    (square(80, 0, 10), YES | {"height": "tall"}),
    (square(0, 20, 30), YES | {"height": "90"}),  # a podium, and its tower
    (square(0, 20, 20), {"building:part": "yes", "height": "20"}),
    (square(5, 25, 10), {"building:part": "yes", "height": "90"}),
    (square(-40, -40, 30), {}),  # a block round a courtyard
    (square(-30, -30, 10), {}),
    ([(0, -40), (20, -20), (20, -40), (0, -20)], YES | {"height": "7"}),  # a bow tie
    (square(40, -40, 10), YES | {"location": "underground"}),
    (square(60, -40, 10), {"leisure": "park"}),
]
TEXT = osm_text(WAYS, [({9: "outer", 10: "inner"}, YES | {"type": "multipolygon", "height": "9"})])
ROOFS_M = {
    (5, 5): 180, (25, 5): 12.192, (45, 5): 12.5, (65, 5): 12, (85, 5): 15,
    (10, 30): 90, (2, 22): 20, (25, 45): 20, (-35, -35): 9, (-25, -25): 0,
    (2, -30): 7, (18, -30): 7, (10, -22): 0, (45, -35): 0, (65, -35): 0,
}  # fmt: skip


@pytest.mark.parametrize("name", ["city.osm", "city.osm.pbf", "city.osm.bz2"])
def test_buildings_are_read_as_their_tags_mean(tmp_path, name):
    (tmp_path / "typed.osm").write_text(TEXT)
    with osmium.SimpleWriter(tmp_path / name) as writer:
        for entry in osmium.FileProcessor(tmp_path / "typed.osm"):
            writer.add(entry)
    footprints = blocks(tmp_path, buildings=name).footprints
    assert footprints.roof_m(np.array(list(ROOFS_M))) == pytest.approx(list(ROOFS_M.values()))
    assert footprints.guessed_share == 3 / 10


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (TEXT[: len(TEXT) // 2], "not a whole OpenStreetMap file"),
        (osm_text(WAYS[-1:]), "no building"),
    ],
)
def test_a_bad_extract_is_named(tmp_path, text, cause):
    (tmp_path / "city.osm").write_text(text)
    with pytest.raises(InputError, match=f"city.osm: .*{cause}"):
        _ = blocks(tmp_path, buildings="city.osm").footprints
