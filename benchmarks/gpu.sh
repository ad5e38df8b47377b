#!/bin/sh
# The CUDA tests and timings. usage: benchmarks/gpu.sh CITY.geojson, with the project's Python first on PATH.
set -eu
here="$(dirname "$0")"
python -c 'import sys, torch; sys.exit(None if torch.cuda.is_available() else "torch sees no CUDA device")'
python -m pytest "$here/../test/model" "$here/../test/control/test_sca.py" -k cuda
python "$here/model_speed.py" "$1"
python "$here/map_speed.py" "$1"
