"""From a person's same/different responses to thresholds, and the trials that collect them."""

from natim._psychophysics.detection import DPrime, d_prime
from natim._psychophysics.threshold import ThresholdFit, fit_threshold
from natim._psychophysics.trials import TrialList, trial_list

__all__ = ["DPrime", "ThresholdFit", "TrialList", "d_prime", "fit_threshold", "trial_list"]
