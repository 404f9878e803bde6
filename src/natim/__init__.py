"""Statistics of natural images: model evidence, spectra, stimuli, observers and priors."""

import importlib
from typing import TYPE_CHECKING

__version__ = "0.1.0"

# A part loads at its first use, so that a script pays only for the jobs that it runs.
_PARTS = {
    "_models": "compare fit log_likelihood sample fit_power_law Comparison Fit PowerLawFit",
    "_d4": "d4 inverse_d4",
    "_spectra": "spectral_slope radial_spectrum radial_mean power_spectrum autocorrelation "
    "triple_correlation SpectralSlope ShapeTest RadialSpectrum PowerSpectrum",
    "_stimuli": "shift_slope set_slope scramble_phase match_spectrum vignette stimulus_set "
    "StimulusSet",
    "_spline": "spline_bands inverse_spline_bands band_moments BandMoments",
    "_observers": "observer_d_prime discrimination_experiment ObserverResult Experiment",
    "_psychophysics": "d_prime fit_threshold trial_list DPrime ThresholdFit TrialList",
    "_restoration": "restore denoise deblur inpaint Restoration PowerLawPrior",
    "_files": "read_image",
    "_colour": "luminance",
    "_dask": "map_images",
    "_kernels.core": "instruction_set",
}
_HOMES = {name: part for part, names in _PARTS.items() for name in names.split()}

if TYPE_CHECKING:
    from natim import plot as plot
    from natim._colour import *
    from natim._d4 import *
    from natim._dask import *
    from natim._files import *
    from natim._kernels.core import instruction_set as instruction_set
    from natim._models import *
    from natim._observers import *
    from natim._psychophysics import *
    from natim._restoration import *
    from natim._spectra import *
    from natim._spline import *
    from natim._stimuli import *
else:
    __all__ = list(_HOMES)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]

    def __getattr__(name: str) -> object:
        if name == "plot":
            return importlib.import_module("natim.plot")
        if name not in _HOMES:
            raise AttributeError(f"module 'natim' has no attribute {name!r}")
        globals()[name] = getattr(importlib.import_module(f"natim.{_HOMES[name]}"), name)
        return globals()[name]
