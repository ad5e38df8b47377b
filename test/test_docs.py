import json
import re
import shlex
import shutil
from pathlib import Path

import pytest
import typer
import yaml
from field_site import field
from osm_files import osm_text, square
from typer.testing import CliRunner

import beamckm_ros.sim
from beamckm_ros import load_site, read_flight
from beamckm_ros.cli.app import app
from beamckm_ros.site.control import ControllerSettings
from beamckm_ros.site.nodes import ModemSettings, Receiver, Uav
from beamckm_ros.site.radios import DriverSettings, Hardware
from beamckm_ros.site.schema import Area, Array, Origin, Station

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]


def examples(page, language):
    return re.findall(f"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)


def commands(script):
    lines = (shlex.split(line, comments=True) for line in script.splitlines())
    return [words[1:] for words in lines if words[:1] == ["beamckm"]]


def test_the_python_example_and_the_table_run_on_the_example_site(tmp_path, monkeypatch, capsys):
    shutil.copy(Path(beamckm_ros.sim.__file__).parent / "munich" / "buildings.geojson", tmp_path)
    (tmp_path / "site.yaml").write_text(examples("site.md", "yaml")[0])
    (tmp_path / "flight.csv").write_text(examples("replay.md", "csv")[0])
    monkeypatch.chdir(tmp_path)
    exec(examples("python.md", "python")[0], {})
    station, rss_dbm = capsys.readouterr().out.split()
    assert station == "square"
    assert -87 < int(rss_dbm) < -20
    assert read_flight("flight.csv", load_site("site.yaml")).radio.readings[0].station == station


def test_the_way_from_an_extract_to_a_report(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ways = [(square(east_m, 40, 30), {"building": "yes"}) for east_m in (-90, 60)]
    Path("city.osm").write_text(osm_text(ways))
    items = [
        {"command": 16, "frame": 3, "params": [0, 0, 0, 0, lat, 2.0, 50]} for lat in (1.0, 1.001)
    ]
    mission = {"plannedHomePosition": [1.0, 2.0, 0], "items": items}
    Path("mission.plan").write_text(json.dumps({"mission": mission}))
    for words in commands(examples("replay.md", "sh")[0]):
        assert CliRunner().invoke(app, words, catch_exceptions=False).exit_code == 0
    assert "A check before flight" in Path("check/report.html").read_text()


@pytest.mark.parametrize("page", ["flight-stacks.md", "stations.md"])
def test_each_part_of_a_site_file_is_valid(page):
    for text in examples(page, "yaml"):
        ((key, entries),) = yaml.safe_load(text).items()
        assert len(getattr(field(**{key: entries}), key)) == len(entries)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_command_parses_and_each_link_leads_somewhere(page):
    group = typer.main.get_command(app)
    for name, *words in commands("".join(examples(page, "sh"))):
        group.commands[name].make_context(name, words)
    for name, anchor in re.findall(r"]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]


@pytest.mark.parametrize(
    ("page", "sections"),
    [
        ("site.md", (Origin, Area, Array, Station, ControllerSettings)),
        ("flight-stacks.md", (Uav, Receiver, ModemSettings)),
        ("stations.md", (Hardware, DriverSettings)),
    ],
)
def test_every_setting_is_documented_as_it_is_declared(page, sections):
    for section in sections:
        for key, declared in section.model_fields.items():
            if declared.description:
                row = f"{key}` \\|.*{re.escape(declared.description)}"
                assert re.search(row, (DOCS / page).read_text()), key
