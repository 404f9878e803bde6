"""Thomson and Foster's four model observers, and their experiment."""

from natim._observers.compare import ObserverResult, observer_d_prime
from natim._observers.experiment import Experiment, discrimination_experiment

__all__ = ["Experiment", "ObserverResult", "discrimination_experiment", "observer_d_prime"]
