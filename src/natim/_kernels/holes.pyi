import numpy as np

from natim._util.arrays import Array

TAP: np.dtype[np.void]  # natim_tap, in smooth_fill.h
ROUND: np.dtype[np.void]  # natim_round, in continuation.h

class Holes:
    """The false pixels of `valid` (H, W). Each method changes those pixels of its image alone."""

    valid: Array
    count: int
    def __init__(self, valid: Array) -> None: ...
    def interpolate(self, image: Array) -> float:
        """Fill them from the nearest valid pixels along the axes. Returns the holes' depth."""
    def relax(self, image: Array, taps: Array, sweeps: int) -> None:
        """Successive over-relaxation under a stencil. See smooth_fill.h."""
    def shrink(
        self, channels: Array, levels: Array, rounds: Array, pooling: float, threads: int
    ) -> None:
        """Rounds of shrinkage on (C, H, W), with a level for each channel. See continuation.h."""

def prolong(coarse: Array, fine: Array, periodic: bool) -> None:
    """Add to `fine` (..., H, W) the splines that have the coefficients `coarse`. See splines.h."""

def project(fine: Array, periodic: bool) -> Array:
    """The adjoint of `prolong`."""

def solve_toeplitz(columns: Array, sides: Array) -> None:
    """Replace `sides` (..., order, count) by their solutions. toeplitz.h defines `columns`."""
