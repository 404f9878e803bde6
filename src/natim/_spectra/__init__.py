"""Power spectra, their slopes, and correlation functions."""

from natim._spectra.lines import ShapeTest
from natim._spectra.slope import SpectralSlope, spectral_slope
from natim._spectra.spectrum import RadialSpectrum, radial_mean, radial_spectrum

__all__ = [
    "RadialSpectrum",
    "ShapeTest",
    "SpectralSlope",
    "radial_mean",
    "radial_spectrum",
    "spectral_slope",
]
