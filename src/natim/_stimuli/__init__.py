"""Stimuli with a chosen spectrum."""

from natim._stimuli.display import vignette
from natim._stimuli.family import StimulusSet, stimulus_set
from natim._stimuli.matching import match_spectrum
from natim._stimuli.phase import scramble_phase
from natim._stimuli.slope import set_slope, shift_slope

__all__ = [
    "StimulusSet",
    "match_spectrum",
    "scramble_phase",
    "set_slope",
    "shift_slope",
    "stimulus_set",
    "vignette",
]
