"""A power law under blur and noise, and its best fit to a spectrum."""

import math
from dataclasses import dataclass

import numpy as np

from natim import _powerlaw
from natim._restoration import tuning
from natim._util.arrays import Array

# A flatter law could not be told from the noise.
M_RANGE = 0.3, 5.0
_LOG_C_RANGE = -40.0, 10.0
_TYPICAL_M = 1.3  # of photographs; only a start for the fit
MAX_NOISE = 10.0  # in units of the image's span, as every deviation here is
# Coefficients in a group whose mean power is to be trusted: its error is then 10%.
_LEAST_COUNT = 200


@dataclass(frozen=True)
class NoisyLaw:
    """Coefficients have the deviation exp(log_c)·k^−m; `noise` is the deviation of the noise."""

    m: float
    log_c: float
    noise: float

    def widened(self, factor: float) -> "NoisyLaw":
        """With the scene's variance times `factor`."""
        return NoisyLaw(self.m, self.log_c + math.log(factor) / 2, self.noise)


@dataclass(frozen=True, eq=False)
class BinnedSpectrum:
    """Coefficients, in cells of nearly the same variance under any law. The mean is left out.

    Correlated noise has been whitened, and its shape is a part of `transfer_power`.
    """

    count: Array
    log_k: Array
    transfer_power: Array  # the share of power that the blur lets through
    power: Array  # the sum of squares

    def where(self, cells: Array) -> "BinnedSpectrum":
        return BinnedSpectrum(**{name: column[cells] for name, column in vars(self).items()})

    def signal(self, law: NoisyLaw) -> Array:
        """Each cell's variance without the noise."""
        return self.transfer_power * np.exp(2 * (law.log_c - law.m * self.log_k))

    def variance(self, law: NoisyLaw) -> Array:
        return self.signal(law) + law.noise**2

    def distance(self, first: NoisyLaw, second: NoisyLaw) -> float:
        """The root mean square difference in log variance."""
        squares = np.log(self.variance(first) / self.variance(second)) ** 2
        return math.sqrt((self.count * squares).sum() / self.count.sum())

    @property
    def is_mild(self) -> bool:
        """Whether the blur, if any, passes a fair share of every frequency."""
        return bool(self.transfer_power.min() > tuning.MILD_BLUR)

    def shows_noise(self, law: NoisyLaw) -> bool:
        """Whether noise outweighs the scene in a fifth of the spectrum."""
        return bool(self.count[self.signal(law) < law.noise**2].sum() > self.count.sum() / 5)

    def follows(self, law: NoisyLaw) -> bool:
        """Whether every half octave of frequency has the law's power, near enough or by chance."""
        ring = ((self.log_k - self.log_k.min()) / (math.log(2) / 2)).astype(int)
        count, misfit = (
            np.bincount(ring, x) for x in (self.count, self.power / self.variance(law))
        )
        allowed = tuning.MAX_RING_MISFIT * count + 4 * np.sqrt(2 * count)
        return bool(np.all((abs(misfit - count) <= allowed) | (count < _LEAST_COUNT / 4)))

    def best_law(self, noise_range: tuple[float, float]) -> NoisyLaw:
        """By maximum likelihood. A fixed noise level is raised if a blur lays bare clearly more."""
        law, cost = self._refine(noise_range)
        if noise_range[0] == noise_range[1] and not self.is_mild:
            # Noise that is plainly there, if taken for scene, would be amplified without bound.
            louder, lower_cost = self._refine((law.noise, MAX_NOISE + law.noise))
            is_clear = louder.noise > 1.2 * law.noise and lower_cost < cost - 10
            if is_clear and self.shows_noise(louder):
                return louder
        return law

    def best_law_with(self, noise: float) -> NoisyLaw:
        return self._refine((noise, noise))[0]

    def best_law_over(self, noise: float) -> NoisyLaw:
        """As `best_law_with`, for noise whose spectrum is only roughly known.

        Where it is most of the power, a small error in it would be a large one in the scene.
        """
        clear = self.where(self.power > tuning.CLEAR_SCENE * noise**2 * self.count)
        return (clear if clear.count.sum() >= _LEAST_COUNT else self).best_law_with(noise)

    def checked_against_blur(self, law: NoisyLaw) -> NoisyLaw:
        """`law`, or one with more noise if the data are too strong where the blur is nearly total.

        A JPEG, or any smoothing of the noise, empties the highest frequencies. The best fit then
        finds too little noise, takes what there is at middle frequencies for the scene, and
        amplifies it. So the scene is extrapolated from the frequencies that the blur passes well,
        and the noise is the greatest excess over that.
        """
        passed = self.where(self.transfer_power > tuning.WELL_PASSED)
        blocked = self.where(self.transfer_power < tuning.NEARLY_BLOCKED)
        if min(passed.count.sum(), blocked.count.sum()) < _LEAST_COUNT:
            return law
        scene = blocked.signal(passed.best_law_with(law.noise))
        group = (np.log(tuning.NEARLY_BLOCKED / blocked.transfer_power)).astype(int)
        count, power, expected = (
            np.bincount(group, x) for x in (blocked.count, blocked.power, blocked.count * scene)
        )
        count = np.maximum(count, 1e-9)
        excess = (power * (1 - 3 * np.sqrt(2 / count)) - tuning.SCENE_MARGIN * expected) / count
        noise = math.sqrt(excess.max(initial=0, where=count >= _LEAST_COUNT))
        return passed.best_law_with(noise) if noise > 1.1 * law.noise else law

    def log_occam(self, law: NoisyLaw, pixels: int, noise_is_fitted: bool) -> float:
        """By Laplace's method with the expected curvature, as for the other power laws."""
        expected = self.count * self.variance(law) / self.transfer_power
        theta = np.array([[law.m, law.log_c, math.log(law.noise)]])
        hessian = _powerlaw.derivatives(expected[None], self._nodes(), np.zeros(1), theta)[2][0]
        size = 2 + noise_is_fitted
        # These cells may be those of a few tiles, which stand for all the pixels.
        curvature = hessian[:size, :size] * max(1, (pixels - 1) / self.count.sum())
        return float(_powerlaw.ridged_occam(curvature))

    def _refine(self, noise_range: tuple[float, float]) -> tuple[NoisyLaw, float]:
        """The best law, and minus its log likelihood."""
        # Even a constant image is known only to within its rounding.
        power = self.power + self.count * (1e-3 * noise_range[0]) ** 2
        bounds = np.array([M_RANGE, _LOG_C_RANGE, [math.log(end) for end in noise_range]])
        theta, cost = _powerlaw.refine(
            power / self.transfer_power, self._nodes(), self._start(power), bounds
        )
        return NoisyLaw(m=float(theta[0]), log_c=float(theta[1]), noise=math.exp(theta[2])), cost

    def _nodes(self) -> _powerlaw.Nodes:
        return _powerlaw.Nodes(self.count, self.log_k, 1 / self.transfer_power)

    def _start(self, power: Array) -> Array:
        """The level from where a typical image is strongest, the noise from where it is weakest."""
        shape = self.transfer_power * np.exp(-2 * _TYPICAL_M * self.log_k)
        order = np.argsort(shape)
        below = np.cumsum(self.count[order])
        weak, strong = np.searchsorted(below, (0.2 * below[-1], 0.97 * below[-1]))
        floor = power[order[: weak + 1]].sum() / below[weak]
        level = (power / shape)[order[strong:]].sum() / self.count[order[strong:]].sum()
        return np.array([_TYPICAL_M, math.log(level) / 2, math.log(floor / 2) / 2])
