"""Train the networks that infer noise for natim.restore, on folders of clean photographs.

    python tools/noise/train.py FOLDER [FOLDER ...] [--size SHARE]

The median and upper variances are fitted by quantile regression. The cautious one minimises the
log of the error that Wiener gains would leave, with a penalty where that exceeds the noise itself.
The network for places is then trained, by the same error, to correct the first one's estimate.
It replaces src/natim/_restoration/noise/weights.npz.
"""

import argparse
from pathlib import Path

import numpy as np
import scipy.special
from optimiser import Preconditioned

from examples import example, photographs
from natim._kernels import noise as kernel
from natim._restoration import tuning
from natim._restoration.noise import floor, network, places
from natim._restoration.noise.blocks import Blocks
from natim._restoration.noise.layers import WEIGHTS
from natim._restoration.noise.measure import Reading, everywhere
from natim._restoration.noise.shades import shade_curve

F32 = np.float32
WHOLE_UNITS, BAND_UNITS, PLACE_UNITS = 96, 48, 48
LEARNING_RATE, WEIGHT_DECAY = 0.002, 0.02
QUANTILES = np.array([0.4, 0.5, 0.95], F32)  # the first only guides the cautious variance
QUANTILE_WEIGHTS = np.array([0.25, 0.5, 1.5], F32)
HARM = 6  # the penalty on an error that exceeds the noise
LEAST_SHARE = 0.02  # of the weakest band's floor: less noise than this is as good as none
PARTS = 5  # of the blocks, by the scene's power, each with its own Wiener gains
PLACES = 64  # blocks that are kept of each example, for the second network
PLACE_SIDES = {96: 0.25, 160: 0.35, 256: 0.4}


def true_variances(one, step, rows):
    """The noise's (64,) in these blocks, where its factor is 1."""
    rows = rows[:: 1 + len(rows) // 1000]
    clean, noise = (
        kernel.cosines(x, step)[0].reshape(-1, 64)[rows]
        for x in (one.scene, one.noise / one.factor)
    )
    variance = np.mean(noise * noise, axis=0)
    if one.kind == "JPEG":
        # Detail that was lost is an error too, but no shrinkage can undo it.
        quiet = np.argsort(np.einsum("nb,nb->n", clean[:, 1:], clean[:, 1:]))[: len(rows) * 2 // 3]
        lost = np.minimum(np.mean(noise[quiet] * clean[quiet], axis=0), 0) * (floor.RING > 1)
        variance = np.mean(noise[quiet] ** 2, axis=0)
        variance = np.maximum(variance + lost, variance / 10)
    if one.kind in ("white", "none"):
        variance[:] = variance.mean()
    return variance


def scene_and_factor(one, step, rows):
    """In these blocks: the scene's power (blocks, 64), and the factors on the noise's variance."""
    scene, factor = (
        kernel.cosines(x, step)[0].reshape(-1, 64)[rows] for x in (one.scene, one.factor**2)
    )
    scene[:, 0] = scene[:, 1]  # the mean is never shrunk, but its noise counts as its neighbours'
    return scene * scene, factor[:, 0] / 8


def spectrum_record(rng, bank):
    """The first network's inputs for one example, and what its loss needs; None if it is blank."""
    one = example(rng, bank)
    blocks = Blocks.of(one.pixels)
    rows = blocks.alive
    if len(rows) > 600 and rng.random() < 0.3:  # as for one shade
        parts = min(rng.integers(3, 9), len(rows) // 100)
        rows = np.array_split(rows[np.argsort(blocks.shade[rows])], parts)[rng.integers(parts)]
    if len(rows) < tuning.FEWEST_BLOCKS:
        return None
    given = floor.features(blocks, rows[None])
    scene, factor = scene_and_factor(one, blocks.step, rows)
    order = np.argsort(scene.sum(axis=1))[: len(scene) // PARTS * PARTS]
    return {
        "whole": given.whole[0].astype(np.float16),
        "bands": given.bands[0].astype(np.float16),
        "floor": given.floor[0],
        "unit": given.unit[0],
        "scene": scene[order].reshape(PARTS, -1, 64).mean(axis=1),
        "noise": true_variances(one, blocks.step, rows) * np.median(factor),
        "is_white": one.kind in ("white", "none"),
    }


def place_record(rng, bank):
    """The same for the second network; None if the example's noise is plainly even."""
    one = example(rng, bank, PLACE_SIDES)
    # natim's shades run from -1 to 1 at most.
    pixels = one.pixels._replace(shade=one.pixels.data / (abs(one.pixels.data).max() + 1e-9))
    sample = Blocks.of(pixels, step=rng.choice([5, tuning.PLACE_STEP]))
    if len(sample.alive) < tuning.LEAST_BLOCKS:
        return None
    found, curve, _ = reading = Reading.of(sample)
    if reading.may_vary_with_shade(sample):
        found, curve, _ = reading = Reading.of(sample, shade_curve(sample))
    # A looser test than natim's, so that the network also sees much noise that is even.
    if found.is_negligible or not places.may_vary(sample.without(curve), found, tuning.EVEN_SHADE):
        return None
    blocks = everywhere(pixels, sample).without(curve)
    if not len(blocks.alive):
        return None
    rows = rng.choice(np.flatnonzero(blocks.seen), PLACES)
    scene, factor = scene_and_factor(one, blocks.step, rows)
    known = np.ones(PLACES) if curve is None else np.interp(blocks.shade[rows], *curve)

    def by_ring(bands):
        """Eight groups of eight bands, from coarse to fine."""
        return bands[..., np.argsort(floor.RING, kind="stable")].reshape(PLACES, 8, 8).mean(axis=2)

    return {
        "inputs": places.features(blocks, found)[rows].astype(np.float16),
        "scene": by_ring(scene),
        "noise": by_ring(factor[:, None] * true_variances(one, blocks.step, sample.alive)),
        "assumed": by_ring(known[:, None] * found.cautious[0]).astype(F32),
    }


def collect(record, bank, count, rng):
    """The records of `count` examples, as one array for each of their keys."""
    columns, done = None, 0
    while done < count:
        if (one := record(rng, bank)) is not None:
            one = {name: np.asarray(value) for name, value in one.items()}
            columns = columns or {k: np.empty((count, *v.shape), v.dtype) for k, v in one.items()}
            for name, value in one.items():
                columns[name][done] = value
            done += 1
    return columns


def regret(assumed, scene, noise):
    """For each example, the log of the error that denoising leaves, over the noise.

    The arguments are variances that broadcast to (examples, blocks, bands). Also returns the
    gradient, with the penalty for harm, for the log of each assumed variance.
    """
    removed = np.minimum(assumed / (scene + noise + 1e-12), 1)
    before = noise.mean(axis=(1, 2))
    # An error under one grey level is not seen, even in an image that had none.
    unseen = np.maximum(1 - before, 0.02 * before)
    after = np.mean(removed**2 * scene + (1 - removed) ** 2 * noise, axis=(1, 2))
    loss = np.log((after + unseen) / (before + unseen))
    weight = (1 + HARM * (loss > 0)) / (after + unseen) / removed[0].size
    return loss, 2 * removed * (removed * scene - (1 - removed) * noise) * weight[:, None, None]


def quantile_slope(excess, quantile):
    """Of the pinball loss, with its corner rounded."""
    return np.where(excess > 0, 1 - quantile, quantile) * np.clip(excess / 0.03, -1, 1)


class Tape:
    """Applies layers, and then passes gradients back through them."""

    def __init__(self, weights):
        self.weights, self.passed, self.gradients = weights, {}, {}

    def layer(self, name, x, rectify):
        y = x @ self.weights[name][1:]
        y += self.weights[name][0]
        self.passed[name] = x, (y > 0 if rectify else True)
        return np.maximum(y, 0, out=y) if rectify else y

    def back(self, d, *names):
        for name in names:
            x, active = self.passed[name]
            d = np.multiply(d, active, dtype=F32)
            self.gradients[name] = np.vstack([np.ones(len(d), F32) @ d, x.T @ d])
            d = d @ self.weights[name][1:].T
        return d


def spectrum_loss(tape, batch):
    """Each example's regret. The whole loss's gradients are left on the tape."""
    given = floor.Features(*(batch[name].astype(F32) for name in floor.Features._fields))
    white, bands = network.forward(given, tape.layer)
    unit, is_white = given.unit[:, None], batch["is_white"]

    def regret_of(logs):
        assumed = np.exp(np.minimum(logs, 30)) * unit
        loss, slope = regret(assumed[:, None], batch["scene"], batch["noise"][:, None])
        return loss, slope.sum(axis=1)

    least = LEAST_SHARE * np.exp(given.floor.min(axis=1, keepdims=True))
    true = np.log(batch["noise"] / unit + least)
    d_bands = quantile_slope(bands - true[..., None], QUANTILES) * QUANTILE_WEIGHTS / 64
    loss, slope = regret_of(bands[..., 0])
    d_bands[..., 0] += slope
    white_loss, slope = regret_of(white[:, 1:])
    d_level = slope.sum(axis=1) + 2 * quantile_slope(white[:, 1] - true[:, 0], 0.47)
    d_odds = (scipy.special.expit(white[:, 0]) - is_white) / 4
    d_codes = tape.back(d_bands.reshape(-1, 3), "shares", "band 2", "band 1")[:, : network.CODE]
    d_summary = tape.back(d_codes.reshape(len(white), -1), "codes")
    d_summary += tape.back(np.stack([d_odds, d_level * is_white], axis=1), "white")
    tape.back(d_summary, "whole 2", "whole 1")
    return np.where(white[:, 0] > 0, white_loss, loss)


def place_loss(tape, batch):
    inputs, assumed, noise = batch["inputs"].astype(F32), batch["assumed"], batch["noise"]
    logs = places.forward(inputs.reshape(-1, inputs.shape[2]), tape.layer).reshape(-1, PLACES)
    loss, slope = regret(assumed * np.exp(np.minimum(logs, 9))[..., None], batch["scene"], noise)
    true = np.log(noise[..., 1:].sum(axis=2) / assumed[..., 1:].sum(axis=2) + 0.01)
    slope = slope.sum(axis=2) + 0.5 * quantile_slope(logs - true, QUANTILES[0]) / PLACES
    tape.back(slope.reshape(-1, 1), "factor", "place 2", "place 1")
    return loss


def train(loss, layers, columns, steps, rng, batch_size=96):
    """`layers` has each one's numbers of inputs and outputs, and the scale of its first weights."""
    weights = {
        name: gain * rng.standard_normal((1 + inputs, outputs), F32) / inputs**0.5
        for name, (inputs, outputs, gain) in layers.items()
    }
    optimisers, losses = {name: Preconditioned(w.shape) for name, w in weights.items()}, []
    for step in range(steps):
        which, tape = rng.integers(len(columns["scene"]), size=batch_size), Tape(weights)
        losses.append(loss(tape, {name: x[which] for name, x in columns.items()}) * 10 / np.log(10))
        rate = LEARNING_RATE * min((step + 1) / 100, 1 - step / steps)
        for name, gradient in tape.gradients.items():
            weights[name] -= rate * (optimisers[name].step(gradient) + WEIGHT_DECAY * weights[name])
        if (step + 1) % 2000 == 0:
            harmed = np.mean(np.array(losses) > 0.3)
            print(f"step {step + 1}: {-np.mean(losses):.3f} dB, {harmed:.2%} harmed", flush=True)
            losses.clear()
    return {name: w.astype(np.float16) for name, w in weights.items()}


def train_spectrum(columns, steps, rng):
    layers = {
        "whole 1": (columns["whole"].shape[1], WHOLE_UNITS, 0.7),
        "whole 2": (WHOLE_UNITS, WHOLE_UNITS, 1),
        "white": (WHOLE_UNITS, 2, 0.01),
        "codes": (WHOLE_UNITS, 64 * network.CODE, 0.1),
        "band 1": (network.CODE + columns["bands"].shape[2], BAND_UNITS, 1),
        "band 2": (BAND_UNITS, BAND_UNITS, 1),
        "shares": (BAND_UNITS, 3, 0.01),
    }
    return train(spectrum_loss, layers, columns, steps, rng)


def train_places(columns, steps, rng):
    layers = {
        "place 1": (columns["inputs"].shape[2], PLACE_UNITS, 1),
        "place 2": (PLACE_UNITS, PLACE_UNITS, 1),
        "factor": (PLACE_UNITS, 1, 0.01),
    }
    return train(place_loss, layers, columns, steps, rng)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folders", nargs="+", type=Path, help="folders of PNG files")
    parser.add_argument("--size", type=float, default=1, help="a factor on examples and steps")
    args, rng = parser.parse_args(), np.random.default_rng(0)
    bank, weights = photographs(args.folders, rng), {}
    for record, fit, examples, steps in (
        (spectrum_record, train_spectrum, 200_000, 30_000),
        (place_record, train_places, 16_000, 12_000),
    ):
        columns = collect(record, bank, int(examples * args.size), rng)
        weights |= fit(columns, int(steps * args.size), rng)
        np.savez(WEIGHTS, **weights)  # which natim reads once the next stage asks


if __name__ == "__main__":
    main()
