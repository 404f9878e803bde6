"""Restore the principal components of an image's channels.

Channels share most of their detail, which stands out from the noise better once it is gathered.
"""

import dataclasses
import math

import numpy as np

from natim._restoration import tuning
from natim._restoration.channel import Inferred, Task, normalise, restore_channel
from natim._util.arrays import Array

# The channels' covariance is taken from every seventh pixel of an image larger than this.
_LARGE = 2**16


def restore_jointly(raw: Array, out: Array, task: Task) -> list[Inferred]:
    """Write the estimate of `raw` (C, H, W) to `out`."""
    scales = [
        normalise(one, task.valid, to, task.noise or 0) for one, to in zip(raw, out, strict=True)
    ]
    means, spans = np.transpose(scales)
    # A constant channel's span is only a stand-in.
    unit = float(spans[out.any(axis=(1, 2))].max(initial=task.noise or 0) or spans.max())
    out *= np.minimum(spans / unit, 1)[:, None, None].astype(out.dtype)
    sample = out.reshape(len(out), -1)[:, :: 7 if out[0].size > _LARGE else 1].astype(float)
    powers, rotation = np.linalg.eigh(np.einsum("ai,bi->ab", sample, sample))
    rotation *= np.copysign(1, rotation.sum(axis=0))  # so that brighter stays brighter
    components = np.einsum("ca,cij->aij", rotation.astype(out.dtype), out)
    noise = None if task.noise is None else task.noise / unit
    scaled = dataclasses.replace(task, noise=noise, shade=out.mean(axis=0))
    found = [
        restore_channel(one, to, dataclasses.replace(scaled, is_chroma=bool(is_faint)))
        for one, to, is_faint in zip(
            components, out, powers < tuning.CHROMA * powers[-1], strict=True
        )
    ]
    np.einsum("ca,aij->cij", rotation.astype(out.dtype), out, out=components)
    for channel, to, mean in zip(components, out, means, strict=True):
        to[...] = channel.astype(float) * unit + mean
    is_as_given = all(component.noise == scaled.noise for component in found)
    return [
        _mixture(found, shares, unit, mean, span, task.noise if is_as_given else None)
        for shares, mean, span in zip(rotation**2, means, spans, strict=True)
    ]


def _mixture(
    components: list[Inferred],
    shares: Array,
    unit: float,
    mean: float,
    span: float,
    given: float | None,
) -> Inferred:
    """One channel's noise, and the power law that has its variance at k = 1 and at k = 1/e."""
    m, c, noise = np.transpose([(one.m, one.c, one.noise) for one in components])
    fine, coarse = (max(shares @ (c * factor) ** 2, 1e-70) for factor in (1, np.exp(m)))
    variances = shares * noise**2
    bands = None
    if any(one.noise_bands is not None for one in components):
        tables = [np.ones((8, 8)) if o.noise_bands is None else o.noise_bands for o in components]
        bands = np.average(tables, axis=0, weights=variances + 1e-300)
    return Inferred(
        mean=mean,
        span=span,
        m=math.log(coarse / fine) / 2,
        c=math.sqrt(fine) * unit,
        noise=math.sqrt(variances.sum()) * unit if given is None else given,
        noise_bands=bands,
        noise_is_even=all(one.noise_is_even for one in components),
        open_edges=any(one.open_edges for one in components),
    )
