"""Starting Sionna RT, which is optional, and aborts the process if its LLVM is wrong."""

import importlib.util
import subprocess
import sys
from functools import cache

from beamckm_ros.errors import InputError

_PROBE = "import sionna.rt, drjit, mitsuba; drjit.eval(drjit.arange(mitsuba.Float, 9) ** 2)"


@cache
def require_sionna() -> None:
    """Raise an `InputError` that says what to install, unless `radio.tracer` can be imported."""
    if importlib.util.find_spec("sionna") is None:
        raise InputError(
            f"Ray tracing needs Sionna RT. Run: {sys.executable} -m pip install 'sionna-rt==2.2.*'"
        )
    probe = subprocess.run([sys.executable, "-c", _PROBE], capture_output=True, text=True)
    if probe.returncode:
        cause = (probe.stderr.strip().splitlines() or ["it crashed"])[-1]
        raise InputError(
            f"Sionna RT does not start ({cause}). Without an NVIDIA GPU it needs LLVM 19: "
            "run `sudo apt install libllvm19`, or set DRJIT_LIBLLVM_PATH to that library."
        )
