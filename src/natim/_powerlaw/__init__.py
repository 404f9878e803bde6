"""Power laws for Gaussian coefficients: power is folded onto nodes, then Newton's method fits."""

from natim._powerlaw.grids import Grid, cosine_grid, fold, fourier_grid, wavelet_grid
from natim._powerlaw.solver import PRIOR_SD, Nodes, Solution, derivatives, refine, solve

__all__ = [
    "PRIOR_SD",
    "Grid",
    "Nodes",
    "Solution",
    "cosine_grid",
    "derivatives",
    "fold",
    "fourier_grid",
    "refine",
    "solve",
    "wavelet_grid",
]
