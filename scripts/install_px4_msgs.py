"""Build a px4_msgs of the one message that `source: px4` needs, into this Python's environment.

For pip installs, as PyPI has none. In a ROS workspace, use PX4's own package instead.
"""

import importlib.util
import json
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

from beamckm_ros.flights.live.px4_layout import LAYOUTS

ROOT = Path(__file__).parents[1]
PYPROJECT = """
[build-system]
build-backend = "setuptools.build_meta"
requires = {requires}
[project]
name = "px4_msgs"
version = "0"
dynamic = ["dependencies"]
[tool.setuptools]
packages = ["px4_msgs"]
"""
CMAKE = """
cmake_minimum_required(VERSION 3.20)
project(px4_msgs)
find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
rosidl_generate_interfaces(px4_msgs msg/VehicleLocalPosition.msg)
ament_package()
"""
PACKAGE = """<package format="3">
<name>px4_msgs</name><version>0.0.0</version><description>One message of PX4</description>
<maintainer email="maintainers@beamckm.invalid">beamckm_ros</maintainer>
<license>Apache-2.0</license>
<member_of_group>rosidl_interface_packages</member_of_group>
</package>
"""


def definition() -> str:
    layout = LAYOUTS["1.16"]
    return "".join(
        f"{layout[name].base.name}{list(layout[name].shape) or ''} {name}\n"
        for name in layout.names
    )


if importlib.util.find_spec("px4_msgs"):
    sys.exit()
requires = tomllib.loads((ROOT / "pyproject.toml").read_text())["build-system"]["requires"]
files = {
    "pyproject.toml": PYPROJECT.format(requires=json.dumps(requires)),
    "CMakeLists.txt": CMAKE,
    "package.xml": PACKAGE,
    "msg/VehicleLocalPosition.msg": definition(),
    "px4_msgs/__init__.py": "",
    "requirements.txt": "",
}
with tempfile.TemporaryDirectory() as folder:
    for name, text in files.items():
        Path(folder, name).parent.mkdir(exist_ok=True)
        Path(folder, name).write_text(text)
    shutil.copy(ROOT / "setup.py", folder)
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", folder]
    sys.exit(subprocess.run(pip).returncode)
