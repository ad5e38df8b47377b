from xml.etree import ElementTree

import numpy as np
import pytest
from block_site import BLOCKS, blocks_file, station
from matplotlib.image import imread
from osm_files import osm_text, square
from typer.testing import CliRunner

from beamckm_ros import InputError, load_site
from beamckm_ros.cli.app import app


def test_map_draws_a_site_whatever_its_name(tmp_path):
    site, out = blocks_file(tmp_path, name=r"$\broken{$ [/red]"), tmp_path / "map.png"
    words = ["map", str(site), "--source", "prior", "--out"]
    assert "Made by prior" in CliRunner().invoke(app, [*words, str(out)]).output
    assert imread(out).std() > 0.1
    with pytest.raises(InputError, match=r"\.png"):
        CliRunner().invoke(app, [*words, str(site)], catch_exceptions=False)


def test_map_warns_of_a_station_inside_a_building(tmp_path):
    site = blocks_file(tmp_path, stations=[station("cellar", 0, 0, 90)])
    words = ["map", str(site), "--source", "line_of_sight", "--out", str(tmp_path / "map.svg")]
    assert "cellar is 10 m up, inside a building 60.0 m" in CliRunner().invoke(app, words).stderr


def test_init_writes_a_site_with_its_stations_in_the_streets(tmp_path):
    ways = [
        (square(east_m, north_m, 40), {"building": "yes"} | ({"height": "30"} if east_m else {}))
        for east_m in range(-120, 120, 60)
        for north_m in range(-120, 120, 60)
    ]
    city, out = tmp_path / 'a: "b" #ü.osm', tmp_path / "sites" / "site.yaml"
    city.write_text(osm_text(ways))
    words = ["init", str(city), "--out", str(out), "--size-m", "240", "--stations", "5"]
    assert "25% of their heights are guesses" in CliRunner().invoke(app, words).output
    site = load_site(out)
    places_m = np.array([entry.position_m[:2] for entry in site.stations])
    assert site.buildings.samefile(city) and len(np.unique(places_m, axis=0)) == 5
    assert not site.footprints.roof_m(places_m, margin_m=3).any()
    with pytest.raises(InputError, match="exists already"):
        CliRunner().invoke(app, words, catch_exceptions=False)


def test_the_gazebo_world_holds_the_site_whatever_its_name(tmp_path):
    site = blocks_file(tmp_path, name="--></world><plugin>")
    CliRunner().invoke(app, ["world", str(site), "--out", str(tmp_path)], catch_exceptions=False)
    (world,) = ElementTree.parse(tmp_path / "beamckm.sdf").getroot()
    assert world.findtext("spherical_coordinates/latitude_deg") == "47.4"
    pose = world.findtext("model/link[@name='station-b']/pose").split()
    assert list(map(float, pose)) == pytest.approx([80, -20, 10, 0, 0, np.radians(90 - 280)])
    mesh = (tmp_path / world.findtext(".//mesh/uri")).read_bytes()
    assert int.from_bytes(mesh[80:84], "little") == 10 * len(BLOCKS)
