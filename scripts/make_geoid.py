"""Thin PROJ's EGM96 grid to half a degree. usage: make_geoid.py /usr/share/proj/egm96_15.gtx"""

import sys

import numpy as np

from beamckm_ros.flights.frames import GEOID_FILE
from beamckm_ros.tensorfile import write_tensors

# Rows run from the south pole, and columns from 180° west, which is repeated as 180° east.
heights_m = np.fromfile(sys.argv[1], ">f4", offset=40).reshape(721, 1440)
heights_cm = np.round(100 * np.c_[heights_m, heights_m[:, 0]][::2, ::2]).astype(np.int16)
write_tensors(GEOID_FILE, "geoid", {"heights_cm": heights_cm}, {"model": "EGM96"})
