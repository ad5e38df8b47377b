"""How the inner loops are compiled."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from numba import njit

THREADS = min(os.cpu_count() or 1, 4)  # that run kernels side by side; each needs its own sums

# For functions that allocate nothing. Counting references to the arrays that they pass to each
# other would cost more than their arithmetic.
_LEAN: dict[str, Any] = {"cache": True, "fastmath": True, "error_model": "numpy", "_nrt": False}
kernel = njit(nogil=True, **_LEAN)
inlined = njit(forceinline=True, **_LEAN)


def _forget_stale_code() -> None:
    """Numba notices an edit to a function's own file, but not to those of what it calls."""
    package = Path(__file__).parents[1]
    sources = [file for part in ("radio", "control") for file in package.glob(f"{part}/*.py")]
    edited_s = max(file.stat().st_mtime for file in [*sources, package / "maps" / "field.py"])
    for index in package.glob("*/__pycache__/*.nbi"):
        with suppress(OSError):  # another process was quicker, or the install is read-only
            if index.stat().st_mtime < edited_s:
                index.unlink()


_forget_stale_code()
