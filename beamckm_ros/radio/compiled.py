"""How the inner loops are compiled."""

from numba import njit

# For functions that allocate nothing. Counting references to the arrays that they pass to each
# other would cost more than their arithmetic.
kernel = njit(cache=True, fastmath=True, nogil=True, error_model="numpy", _nrt=False)
inlined = njit(cache=True, fastmath=True, error_model="numpy", _nrt=False, forceinline=True)
