"""What a restoration returns."""

import functools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from natim._restoration import version1
from natim._restoration.channel import Inferred
from natim._restoration.gaussian.domain import SpectralDomain
from natim._restoration.gaussian.evidence import Evidence
from natim._restoration.gaussian.fit import least_noise
from natim._restoration.gaussian.law import NoisyLaw
from natim._restoration.gaussian.posterior import GaussianPosterior
from natim._restoration.prior import PowerLawPrior
from natim._util import formatting, validate
from natim._util.arrays import Array, Images, Numbers, as_images
from natim._util.validate import Seed


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Restoration:
    """A restored image, and what was inferred on the way.

    For a batch or for colour, each number becomes an array with one entry for each image and
    channel. `std` is worked out when first read, and `log_evidence` when first read or pickled.

    Attributes
    ----------
    image : ndarray
        The estimate, with the input's shape and units. It may overshoot the input's range.
    noise : float
        The standard deviation of the noise, as given or inferred. If that varies with brightness,
        this is its root mean square; if from place to place, its median.
    noise_spectrum : ndarray, shape (..., 8, 8)
        The noise's relative variance at the frequencies (u, v) / 16 cycles per pixel, down and
        across. Its mean is 1, and so is every entry for white noise.
    noise_bound : ndarray, shape (..., 8, 8)
        The noise's standard deviation at those frequencies that `std` and `sample` allow for. It
        is above the estimate as far as the data cannot tell noise from scene.
    params : mapping
        The power law's ``"m"`` and ``"c"``. The adaptive prior starts from that law.
    prior : PowerLawPrior
        That law as a prior; for a batch, an array of them.
    method : str
        The kind of prior that was used: ``"adaptive"`` or ``"power_law"``.
    psf : ndarray or None
        The blur that was undone, with odd sides and a sum of one.
    valid : ndarray of bool or None
        The pixels that were taken as data, in the shape of `image`; None if all were.
    open_edges : bool
        Whether the scene was taken to go on past the edges, and not to be mirrored there.
    channel_axis : int or None
        The axis of the colour channels.

    Examples
    --------
    >>> scene = natim.PowerLawPrior((64, 64), m=1.5, c=1, mean=0, mean_std=1).sample(rng=0)
    >>> noisy = scene + np.random.default_rng(1).normal(0, 2, scene.shape)
    >>> result = natim.denoise(noisy, prior="power_law")
    >>> round(result.noise)
    2
    >>> bool(np.mean(abs(result.image - scene) < 1.96 * result.std) > 0.9)
    True
    """

    image: Array
    noise: Numbers
    noise_spectrum: Array
    noise_bound: Array
    params: Mapping[str, Numbers]
    prior: PowerLawPrior | Array
    method: str
    psf: Array | None
    valid: Array | None
    open_edges: bool | Array
    channel_axis: int | None
    _evidence: Sequence[Evidence] = field(default=())

    @functools.cached_property
    def log_evidence(self) -> Numbers | None:
        """The natural log of the valid pixels' density; None unless ``prior="power_law"``."""
        if self.method != "power_law":
            return None
        return self._images().per_image(np.array([one.log_evidence() for one in self._evidence]))

    @functools.cached_property
    def std(self) -> Array | None:
        """Each pixel's posterior standard deviation; None unless ``prior="power_law"``."""
        if self.method != "power_law":
            return None
        stack = [np.sqrt(posterior.variance()) * span for posterior, span in self._posteriors()]
        return self._images().like_input(np.array(stack, self.image.dtype))

    def sample(self, size: int | None = None, *, rng: Seed = None) -> Array:
        """Draw one image from the posterior, or `size` of them along a new first axis."""
        if self.method != "power_law":
            raise ValueError('samples need a Gaussian prior: restore with prior="power_law"')
        count = 1 if size is None else validate.whole("size", size, 1)
        rng, images = np.random.default_rng(rng), self._images()
        stacks = np.stack([one.draw(count, rng) * span for one, span in self._posteriors()], axis=1)
        draws = np.array([self.image + images.like_input(s) for s in stacks], self.image.dtype)
        return draws[0] if size is None else draws

    def __str__(self) -> str:
        return f"Restored with the {self.method.replace('_', '-')} prior: {self._figures()}"

    def __repr__(self) -> str:
        return f"<Restoration of shape {self.image.shape}, {self.method}: {self._figures()}>"

    def __getstate__(self) -> dict[str, Any]:
        """Public values alone. They suffice for `std` and `sample`, but not for the evidence."""
        state = {name: value for name, value in vars(self).items() if not name.startswith("_")}
        return state | {"log_evidence": self.log_evidence}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_planes" in state:
            old = version1.migrate(state)
            state = vars(assemble(old.images, old.channels, **old.values)) | old.computed
        if "noise_bound" not in state:
            bound = np.asarray(state["noise"])[..., None, None] * np.sqrt(state["noise_spectrum"])
            state = state | {"noise_bound": bound}
        vars(self).update(state)

    def _figures(self) -> str:
        numbers = {"noise": self.noise, **self.params}
        return ", ".join(f"{name} = {formatting.figure(value)}" for name, value in numbers.items())

    def _images(self) -> Images:
        return as_images(self.image, channel_axis=self.channel_axis, valid=self.valid)

    def _posteriors(self) -> Iterator[tuple[GaussianPosterior, float]]:
        """Each channel's, and the span that is its unit."""
        images, bounds = self._images(), self.noise_bound.reshape(-1, 8, 8)
        priors, is_open = np.asarray(self.prior).ravel(), np.asarray(self.open_edges).ravel()
        for i, prior in enumerate(priors):
            span = prior.mean_std
            variances = (bounds[i] / span) ** 2
            bands = variances / variances.mean() if np.ptp(variances) else None
            domain = SpectralDomain(prior.shape, images.dtype, self.psf, bool(is_open[i]), bands)
            level = max(math.sqrt(variances.mean()), least_noise(domain))
            law = NoisyLaw(m=prior.m, log_c=math.log(prior.c / span), noise=level)
            valid = None if images.valid is None or images.valid[i].all() else images.valid[i]
            yield GaussianPosterior(replace(domain, dtype=np.dtype(float)), law, valid), span


def assemble(
    images: Images, channels: Sequence[Inferred], *, image: Array, method: str, psf: Array | None
) -> Restoration:
    """The result for `images`, whose `valid` holds the pixels that were used."""

    def column(name: str) -> Any:
        return images.per_image(np.array([getattr(channel, name) for channel in channels]))

    shape, white = (images.shape[0], images.shape[1]), np.ones((8, 8))
    priors = np.empty(len(channels), object)
    priors[:] = [PowerLawPrior(shape, one.m, one.c, one.mean, one.span) for one in channels]
    spectra = [white if one.noise_bands is None else one.noise_bands for one in channels]
    bounds = [
        np.maximum(one.noise * np.sqrt(bands), 0 if one.upper_noise is None else one.upper_noise)
        for one, bands in zip(channels, spectra, strict=True)
    ]
    return Restoration(
        image=image,
        noise=column("noise"),
        noise_spectrum=images.per_image(np.array(spectra)),
        noise_bound=images.per_image(np.array(bounds)),
        params={"m": column("m"), "c": column("c")},
        prior=images.per_image(priors),
        method=method,
        psf=psf,
        valid=None if images.valid is None else images.like_input(images.valid),
        open_edges=column("open_edges"),
        channel_axis=images.channel_axis,
        _evidence=[one.evidence for one in channels if one.evidence is not None],
    )
