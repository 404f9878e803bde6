"""Train a network of natim.restore's learned pass on a folder of clean photographs.

python tools/restoration/train.py FOLDER white|correlated [--start FILE] [--steps N]
"""

import argparse
from pathlib import Path

import damage
import numpy as np
import scenes
import torch
import unet

from natim._restoration.adaptive import network
from natim._restoration.adaptive.refine import prepare

POOL, RENEWAL = 2000, 2  # examples that are kept, and the steps after which the oldest is replaced
CROP, CROPS = 72, 16  # each step takes this many crops of this side
HALF = torch.bfloat16
# Errors count relative to the draft's, as they do in mean PSNR. This floor, in variances of the
# noise, keeps blank pieces from counting for more than they do in a whole photograph.
LEAST_ERROR = 0.1
LAYER_RATE, BIAS_RATE, WEIGHT_DECAY, MOMENTUM = 0.006, 0.002, 0.02, 0.93
FILES = {"white": network.WHITE, "correlated": network.CORRELATED}
REPORT = 1000


def example(images, kind, rng):
    """The features, the right corrections, the spectrum's features, and the draft's error."""
    clean = scenes.scene(images, rng) / 255
    noisy, draft = getattr(damage, kind)(clean, rng)
    bands = noisy.bands * np.ones((8, 8))
    wanted = torch.from_numpy((clean - draft) / bands.mean() ** 0.5).float()
    features = torch.from_numpy(prepare(noisy, draft).features()).to(HALF)
    spectrum = torch.from_numpy(network.spectrum_features(bands)).float()
    return features, wanted, spectrum, wanted.square().mean() + LEAST_ERROR


def random_crop(whole, rng):
    features, wanted, spectrum, error = whole
    # Clipping brings the piece's own edges up more often.
    top, left = (4 * rng.integers(-2, (scenes.SIDE - CROP) // 4 + 3, size=2)).clip(
        0, scenes.SIDE - CROP
    )
    features = features[top // 2 : (top + CROP) // 2, left // 2 : (left + CROP) // 2]
    return features, wanted[top : top + CROP, left : left + CROP], spectrum, error


def orthogonalised(matrix):
    """With its singular values near one, by the Newton–Schulz iteration of the Muon optimiser."""
    x = (matrix / (matrix.norm() + 1e-12)).to(HALF)
    for _ in range(5):
        gram = x.T @ x
        x = torch.addmm(x, x, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), beta=3.4445)
    return x


def train(parameters, make_example, steps, rng, after_report):
    """Muon for the layers and Adam for the rest, at rates that fall linearly to zero."""
    layers = [p.requires_grad_() for p in parameters.values() if p.ndim == 4]
    adam = torch.optim.Adam([p.requires_grad_() for p in parameters.values() if p.ndim < 4])
    momenta, losses = [torch.zeros_like(layer) for layer in layers], []
    pool = [make_example() for _ in range(POOL)]
    for step in range(steps):
        if step % RENEWAL == 0:
            pool[step // RENEWAL % POOL] = make_example()
        batch = [random_crop(pool[i], rng) for i in rng.integers(POOL, size=CROPS)]
        features, wanted, spectra, errors = map(torch.stack, zip(*batch, strict=True))
        missed = unet.corrections(parameters, features, spectra, HALF) - wanted
        loss = (missed.square().mean(dim=(1, 2)) / errors).mean()
        loss.backward()
        pace = min((step + 1) / 100, 1 - step / steps)
        adam.param_groups[0]["lr"] = BIAS_RATE * pace
        adam.step()
        adam.zero_grad()
        with torch.no_grad():
            for layer, momentum in zip(layers, momenta, strict=True):
                momentum.lerp_(layer.grad, 1 - MOMENTUM)
                change = orthogonalised(layer.grad.lerp(momentum, MOMENTUM).flatten(0, 2))
                layer.mul_(1 - LAYER_RATE * pace * WEIGHT_DECAY)
                layer.sub_(change.view_as(layer), alpha=LAYER_RATE * pace)
                layer.grad = None
        losses.append((loss.item(), (wanted.square().mean(dim=(1, 2)) / errors).mean().item()))
        if (step + 1) % REPORT == 0 or step + 1 == steps:
            after, before = np.mean(losses, axis=0)
            print(
                f"step {step + 1}: {10 * np.log10(before / after):.3f} dB over the draft",
                flush=True,
            )
            losses.clear()
            after_report()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="a folder of PNG files")
    parser.add_argument("kind", choices=FILES, help="of noise")
    parser.add_argument("--start", type=Path, help="weights to go on from, in place of random ones")
    parser.add_argument("--steps", type=int, default=85_000)
    parser.add_argument("--output", type=Path, help="by default, natim's own file")
    args = parser.parse_args()
    images, rng = list(scenes.photographs(args.folder)), np.random.default_rng(0)
    if not images:
        parser.error(f"{args.folder} holds no PNG file of {scenes.SIDE} pixels or more a side")
    torch.manual_seed(0)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    parameters = unet.load(args.start) if args.start else unet.initial()
    if args.kind == "correlated":
        parameters.setdefault("shifts", torch.zeros(unet.SPECTRUM_FEATURES, sum(unet.BIASES)))
    train(
        parameters,
        lambda: example(images, args.kind, rng),
        args.steps,
        rng,
        after_report=lambda: unet.save(args.output or FILES[args.kind], parameters),
    )


if __name__ == "__main__":
    main()
