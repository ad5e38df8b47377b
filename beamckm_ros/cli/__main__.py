"""python -m beamckm_ros.cli"""

from beamckm_ros.cli import main

main()
