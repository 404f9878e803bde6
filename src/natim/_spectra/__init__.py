"""Power spectra, their slopes, and correlation functions."""

from natim._spectra.correlation import autocorrelation, triple_correlation
from natim._spectra.lines import ShapeTest
from natim._spectra.power import PowerSpectrum, power_spectrum
from natim._spectra.slope import SpectralSlope, spectral_slope
from natim._spectra.spectrum import RadialSpectrum, radial_mean, radial_spectrum

__all__ = [
    "PowerSpectrum",
    "RadialSpectrum",
    "ShapeTest",
    "SpectralSlope",
    "autocorrelation",
    "power_spectrum",
    "radial_mean",
    "radial_spectrum",
    "spectral_slope",
    "triple_correlation",
]
