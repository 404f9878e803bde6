"""Pixels that are not linear measurements of the scene: clipped ones, and flat borders."""

import functools
import math
from dataclasses import dataclass

import numpy as np
import scipy

from natim._restoration import tuning
from natim._util.arrays import Array


@dataclass(frozen=True, eq=False)
class Clipping:
    """Where one channel's values pile up at the ends of their range."""

    low: float  # -inf if nothing is clipped there
    high: float
    step: float  # from a clipped level to the nearest other value
    pixels: Array  # True at either level


def find_clipping(raw: Array, valid: Array | None) -> Clipping | None:
    """Of `raw` (H, W); None if nothing piles up."""
    values = raw if valid is None else raw[valid]
    low, high = float(values.min()), float(values.max())
    levels, steps, pixels = [-math.inf, math.inf], [], np.zeros(raw.shape, bool)
    for end, level in enumerate((low, high)):
        count = np.count_nonzero(at_level := values == level)
        if not tuning.LEAST_CLIPPED <= count < values.size:
            continue
        others = np.where(at_level, values.dtype.type(low if end else high), values)
        nearest = float(others.max() if end else others.min())
        step = abs(nearest - level)
        # Few levels are a drawing's, or counts of a few photons.
        if (
            count > np.count_nonzero(values == nearest)
            and step < (high - low) / tuning.LEAST_LEVELS
        ):
            levels[end] = level
            steps.append(step)
            pixels |= at_level if valid is None else raw == level
    return Clipping(levels[0], levels[1], max(steps), pixels) if steps else None


@functools.cache
def _censored_normal() -> tuple[Array, Array, Array, Array]:
    """For unit normal noise about means z, clipped below at 0: z, and the share that is clipped,
    the mean and the variance of the result."""
    z = np.linspace(4, -2, 121)
    share, density = scipy.special.ndtr(-z), np.exp(-z * z / 2) / math.sqrt(2 * math.pi)
    mean = z * (1 - share) + density
    return z, share, mean, (z * z + 1) * (1 - share) + z * density - mean * mean


def variance_left(clipped_share: Array) -> Array:
    """The share of Gaussian noise's variance that is left where this share of pixels is clipped."""
    _, share, _, variance = _censored_normal()
    return np.interp(clipped_share, share, variance)


def remove_bias(estimate: Array, clipping: Clipping, noise: float) -> None:
    """Clipped noise pulls a mean away from the clipped level. Undo that in place."""
    if noise < 2 * clipping.step:
        return
    z, _, mean, _ = (column[::-1] for column in _censored_normal())
    for level, sign in (clipping.low, 1), (clipping.high, -1):
        if math.isfinite(level):
            near = sign * (estimate - level) < mean[-1] * noise
            unbiased = np.interp(sign * (estimate[near] - level) / noise, mean, z)
            estimate[near] = level + sign * noise * np.maximum(unbiased, 0)


def cut_off(raw: Array, valid: Array | None, clipping: Clipping, span: float) -> Array:
    """The clipped pixels whose true values may lie far past their level.

    Lone ones are clipped by little more than the noise. An area that its surroundings approach
    smoothly, as they do a black sky, is at its true level.
    """
    pixels = np.zeros(raw.shape, bool)
    for level in filter(math.isfinite, (clipping.low, clipping.high)):
        at = raw == level
        squares = at[1:, 1:] & at[1:, :-1] & at[:-1, 1:] & at[:-1, :-1]
        if not squares.any():
            continue
        areas = _dilated(np.pad(squares, (0, 1)))
        rim = _dilated(_dilated(areas), backwards=True) & ~at & (True if valid is None else valid)
        steps = np.subtract(raw[rim], level, dtype=float) / span
        if steps.size and np.mean(steps * steps) > tuning.LEAST_KINK**2:
            pixels |= areas
    return pixels


def _dilated(pixels: Array, *, backwards: bool = False) -> Array:
    """With each true pixel's neighbours below and to the right, or above and to the left."""
    out = pixels.copy()
    for lines in out, out.T:
        to, source = (lines[:-1], lines[1:]) if backwards else (lines[1:], lines[:-1])
        to |= source.copy()
    return out


def inside_flat_border(channels: Array, span: float) -> tuple[slice, slice]:
    """The rows and columns of (C, H, W) that are left without the flat bars along its edges.

    A bar has one value in each channel, but for the ripples of compression, and ends at a step
    that is too sharp for a blurred scene. `span` is the range of the values.
    """
    inside = []
    for lines in channels.swapaxes(0, 1), channels.transpose(2, 0, 1):
        first, last = _bar_depth(lines, span), len(lines) - _bar_depth(lines[::-1], span)
        inside.append(slice(first, last) if last - first >= len(lines) / 4 else slice(None))
    return inside[0], inside[1]


def _bar_depth(lines: Array, span: float) -> int:
    """`lines` is (count, C, length), from the edge inwards."""

    def distance(line: Array, other: Array) -> float:
        # The median, so that a star on a dark sky is no step. The channel that differs most counts.
        return float(np.median(abs(np.subtract(line, other, dtype=float)).max(axis=0)) / span)

    def is_flat(line: Array) -> bool:
        departure = abs(np.subtract(line, lines[0, :, :1], dtype=float)) / span
        return bool(departure.mean() <= tuning.BAR_FLATNESS)

    depth = 0
    while depth < len(lines) - 3 and is_flat(lines[depth]):
        depth += 1
    if not depth:
        return 0
    # The line at the step may be a blend of the two sides.
    step = distance(lines[depth + 1], lines[depth - 1])
    is_sharp = step > tuning.BAR_STEP * distance(
        lines[min(depth + 3, len(lines) - 1)], lines[depth + 1]
    )
    return depth if is_sharp and step > tuning.BAR_FLATNESS else 0
