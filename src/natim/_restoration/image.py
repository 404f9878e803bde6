"""Restore one image's channels, leaving out the pixels that are not measurements of the scene."""

from typing import NamedTuple

import numpy as np

from natim._restoration import clipping
from natim._restoration.channel import Inferred, Task, extent, restore_channel
from natim._restoration.colour import restore_jointly
from natim._restoration.few_holes import fill_few_holes
from natim._restoration.gaussian.domain import SpectralDomain
from natim._restoration.noise.drawing import is_drawing
from natim._restoration.psf import is_even
from natim._util.arrays import MIN_SIDE, Array, contiguous


class Restored(NamedTuple):
    channels: list[Inferred]
    used: Array | None  # the pixels that were taken as data; None if all were


def restore_image(
    raw: Array,
    out: Array,
    *,
    valid: Array | None,
    psf: Array | None,
    noise: float | None,
    adaptive: bool,
    threads: int,
) -> Restored:
    """Write the estimate of `raw` (C, H, W) to `out`. Its channels share `valid` and `noise`."""
    if psf is None and noise is None and all(is_drawing(one, valid) for one in raw):
        noise = 0.0
    is_exact = psf is None and noise == 0
    if is_exact and adaptive and (filled := fill_few_holes(raw, out, valid, threads)):
        return Restored(filled, valid)
    clipped = [] if is_exact else [clipping.find_clipping(one, valid) for one in raw]
    masks = [one.pixels for one in clipped if one is not None]
    used, kept, share = valid, None, None
    if psf is not None and (kept := _not_linear(raw, valid, clipped)) is not None:
        used = ~kept if valid is None else valid & ~kept
        clipped.clear()
        masks.clear()
    elif psf is None and masks:
        share = masks[0] if len(raw) == 1 else np.add.reduce(masks, dtype=np.float32) / len(raw)
    box = np.s_[:, :] if kept is None else _bounding_box(~kept)  # without any flat bars
    data, inside = raw[:, *box], None if used is None or used[box].all() else used[box]
    estimate = contiguous(out[:, *box], out.dtype)
    # Where the data must be completed anyway, open edges cost little more than mirrored ones.
    is_open = psf is not None and (used is not None or not is_even(psf))
    domain = SpectralDomain(data.shape[1:], out.dtype, psf, periodic=is_open, threads=threads)
    task = Task(domain=domain, valid=inside, clipped=share, noise=noise, adaptive=adaptive)
    if len(raw) == 1:
        channels = [restore_channel(data[0], estimate[0], task)]
    else:
        channels = restore_jointly(data, estimate, task)

    if kept is not None:
        out[:, *box] = estimate
        np.copyto(out, raw, where=kept)
    elif is_exact:
        np.copyto(out, raw, where=True if valid is None else valid)
    elif share is not None and adaptive:
        for channel, levels, found in zip(out, clipped, channels, strict=True):
            if levels is not None and found.noise_is_even:
                clipping.remove_bias(channel, levels, found.noise)
    return Restored(channels, used)


def _bounding_box(pixels: Array) -> tuple[slice, slice]:
    """The rows and columns that span the true `pixels`; all of them where those would be few."""
    lines = (np.flatnonzero(pixels.any(axis=axis)) for axis in (1, 0))
    rows, columns = (
        slice(at[0], at[-1] + 1) if at[-1] + 1 - at[0] >= MIN_SIDE else slice(None) for at in lines
    )
    return rows, columns


def _not_linear(
    raw: Array, valid: Array | None, clipped: list[clipping.Clipping | None]
) -> Array | None:
    """The valid pixels that no blur explains; None if there are none, or nothing else."""
    pixels = np.ones(raw.shape[1:], bool)
    span = max(high - low for low, high in (extent(one, valid) for one in raw))
    # Invalid pixels may hold anything; as NaN, they end a bar.
    known = raw if valid is None else np.where(valid, raw, np.nan)
    pixels[clipping.inside_flat_border(known, span or 1.0)] = False
    for channel, levels in zip(raw, clipped, strict=True):
        if levels is not None:
            pixels |= clipping.cut_off(channel, valid, levels, span)
    if valid is not None:
        pixels &= valid
    total = pixels.size if valid is None else np.count_nonzero(valid)
    return pixels if 0 < np.count_nonzero(pixels) < total else None
