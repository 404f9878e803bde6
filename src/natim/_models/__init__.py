"""Probabilistic models of images, and the evidence for each (Barnett and MacKay)."""

from natim._models.bare import PowerLawFit, fit_power_law
from natim._models.evidence import compare, fit
from natim._models.given import log_likelihood, sample
from natim._models.results import Comparison, Fit

__all__ = [
    "Comparison",
    "Fit",
    "PowerLawFit",
    "compare",
    "fit",
    "fit_power_law",
    "log_likelihood",
    "sample",
]
