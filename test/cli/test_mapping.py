import pytest
from block_site import blocks_file
from matplotlib.image import imread
from typer.testing import CliRunner

from beamckm_ros import InputError
from beamckm_ros.cli.app import app


def test_map_draws_a_site_whatever_its_name(tmp_path):
    site, out = blocks_file(tmp_path, name=r"$\broken{$ [/red]"), tmp_path / "map.png"
    words = ["map", str(site), "--source", "prior", "--out"]
    assert "Made by prior" in CliRunner().invoke(app, [*words, str(out)]).output
    assert imread(out).std() > 0.1
    with pytest.raises(InputError, match=r"\.png"):
        CliRunner().invoke(app, [*words, str(site)], catch_exceptions=False)
