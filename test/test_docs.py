import re
import shutil
from pathlib import Path

import beamckm_ros.sim
from beamckm_ros.site.control import ControllerSettings
from beamckm_ros.site.schema import Area, Array, Origin, Station

DOCS = Path(__file__).parents[1] / "docs"


def example(page, language):
    return re.search(f"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)[1]


def test_the_python_example_runs_on_the_example_site(tmp_path, monkeypatch, capsys):
    shutil.copy(Path(beamckm_ros.sim.__file__).parent / "munich" / "buildings.geojson", tmp_path)
    (tmp_path / "site.yaml").write_text(example("site.md", "yaml"))
    monkeypatch.chdir(tmp_path)
    exec(example("python.md", "python"), {})
    station, rss_dbm = capsys.readouterr().out.split()
    assert station == "square"
    assert -87 < int(rss_dbm) < -20


def test_every_setting_is_documented_as_it_is_declared():
    page = (DOCS / "site.md").read_text()
    for section in (Origin, Area, Array, Station, ControllerSettings):
        for key, field in section.model_fields.items():
            if field.description:
                assert re.search(f"{key}` \\|.*{re.escape(field.description)}", page), key
