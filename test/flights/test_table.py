import numpy as np
import pytest
from field_site import field

from beamckm_ros import InputError, read_flight

CLEAN = "time_s,east_m,north_m,up_m\n0,-1.5,20,30\n0.5,1.25,21,30.5\n1,4,22,31\n"
TRACK_M = [(-1.5, 20, 30), (1.25, 21, 30.5), (4, 22, 31)]


def read(folder, text, encoding="utf-8", **keys):
    (folder / "flight.csv").write_bytes(text.encode(encoding))
    return read_flight(folder / "flight.csv", field(**keys))


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "sep=;\n" + CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", ").replace("-", "−"),
        "Flight 7,,,\n,,,\n" + CLEAN + ",,,\n\n",
        CLEAN.replace("\n", ",\n"),
        CLEAN + "1.5,,,\n",
        'Up (m),"Time [ms]",X,Y,note\n30,0,-1.5,20,"a, b"\n30.5,500,1.25,21,\n31,1000,4,22\n',
        "time,x,y,z\n14:05:09,-1.5,20,30\n14:05:09.5,1.25,21,30.5\n14:05:10,4,22,31\n",
        "timestamp,x,y,z\n1800000000000,-1.5,20,30\n1800000000500,1.25,21,30.5\n1800000001000,4,22,31",
    ],
)
def test_a_table_as_people_save_it_gives_the_same_flight(tmp_path, text):
    flight = read(tmp_path, text)
    assert flight.time_s == pytest.approx([0, 0.5, 1])
    assert flight.position_m == pytest.approx(np.array(TRACK_M))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN.replace("1.25", "far"), "line 3: east_m is 'far'"),
        (CLEAN.replace("1.25", '"1,250"'), "line 3.*thousands"),
        (CLEAN.replace("1.25", "1,25"), "line 3 has more cells"),
        (CLEAN.replace("up_m", "depth"), "no header that names a time and a position"),
        ("time,x,y,z\n0,0,0,30\n100,1,0,30\n200,2,0,30", "steps by 100, in no stated unit"),
        ("t,lat,lon,alt\n0,47.4,8.5,30\n1,47.4,8.5,31", "does not say what it is measured from"),
        ("t,lat,lon,up_m\n0,139.7,35.6,30\n1,139.7,35.6,31", "lat and lon unswapped"),
        ("t,x,y,z\n01/02/2026 10:00,0,0,30\n01/02/2026 10:01,0,0,30", "line 2.*2026-03-01T"),
    ],
)
def test_an_ambiguous_table_is_refused_with_the_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=f"flight.csv: .*{cause}"):
        read(tmp_path, text)


def test_text_that_is_not_utf_8_is_named(tmp_path):
    with pytest.raises(InputError, match="Save it as CSV, in UTF-8"):
        read(tmp_path, CLEAN, "utf-16")


def test_degrees_and_feet_become_the_site_s_metres(tmp_path):
    text = "t,Latitude,Longitude,alt_amsl_ft\n0,0,0,0\n1,47.4,8.5,1100\n2,47.4001,8.5,1100\n"
    flight = read(tmp_path, text, origin={"lat": 47.4, "lon": 8.5, "alt_amsl_m": 300})
    assert flight.position_m == pytest.approx(
        np.array([(0, 0, 35.28), (0, 11.12, 35.28)]), abs=0.01
    )
    assert flight.dropped == {"invalid": 1}
