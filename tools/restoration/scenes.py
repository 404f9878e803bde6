"""Clean scenes to train on, in grey levels: photographs, and what they have too few of."""

import numpy as np
import scipy.fft
import scipy.ndimage
from PIL import Image

SIDE = 128
_Y, _X = np.indices((SIDE, SIDE), np.float32)


def photographs(folder):
    """Each photograph in grey, at several sizes, upright and turned."""
    for path in sorted(folder.glob("*.png")):
        with Image.open(path) as file:
            grey = file.convert("L").convert("F")
        for scale in 1, 1, 0.85, 0.7, 0.6, 0.5, 0.42, 0.35, 0.28, 1.3:
            size = [round(side * scale) for side in grey.size]
            if min(size) >= SIDE:
                yield np.asarray(grey.resize(size, Image.Resampling.BICUBIC))
        # Photographs are full of upright edges, and patterns at other angles need examples too.
        for angle, scale in (6, 0.6), (12, 0.9), (19, 0.4), (25, 0.5), (32, 1), (40, 0.7):
            turned = grey.rotate(angle, Image.Resampling.BICUBIC)
            side = int(min(grey.size) / 2**0.5)
            left, top = ((length - side) // 2 for length in grey.size)
            if side * scale >= SIDE:
                box, size = (left, top, left + side, top + side), (int(side * scale),) * 2
                yield np.asarray(turned.resize(size, Image.Resampling.LANCZOS, box))


def log_uniform(rng, low, high):
    return low * (high / low) ** rng.random()


def piece(images, rng):
    image = images[rng.integers(len(images))]
    top, left = (rng.integers(side - SIDE + 1) for side in image.shape)
    return image[top : top + SIDE, left : left + SIDE] * np.float32(1)


def _field(rng, m):
    """A Gaussian field of unit deviation, whose amplitudes fall as k to the minus m."""
    amplitude = np.hypot(_Y + 1, _X + 1) ** np.float32(-m)
    field = scipy.fft.idctn(rng.standard_normal((SIDE, SIDE), np.float32) * amplitude)
    return (field - field.mean()) / field.std()


def _region(rng):
    """From 0 to 1, with a sharp border that is curved or has corners."""
    if rng.random() < 0.5:
        depth = _field(rng, rng.uniform(2.2, 3.5)) - rng.uniform(-0.5, 0.8)
        depth /= np.hypot(*np.gradient(depth)) + 1e-6
    else:
        y, x = _Y - rng.uniform(0, SIDE), _X - rng.uniform(0, SIDE)
        sides = rng.uniform(0, 2 * np.pi, (rng.integers(2, 6), 1, 1)).astype(np.float32)
        depth = log_uniform(rng, 4, 50) - (np.cos(sides) * y + np.sin(sides) * x).max(axis=0)
    return 0.5 + 0.5 * np.tanh(depth / log_uniform(rng, 0.4, 1.5))


def _stripes(rng):
    """Lines that bend, as on cloth: of any period and direction, sinusoidal or square."""
    angle = rng.uniform(0, np.pi) if rng.random() < 0.7 else rng.integers(2) * np.pi / 2
    across = np.cos(angle) * _Y + np.sin(angle) * _X + log_uniform(rng, 0.2, 8) * _field(rng, 3.2)
    period = log_uniform(rng, 2.6, 20)
    wave = np.sin(2 * np.pi / period * across)
    return np.tanh((wave - rng.uniform(0, 0.8)) * log_uniform(rng, 0.3, period / 3))


def collage(images, rng):
    """Pieces of photographs that hide each other, some of them nearly flat or patterned."""
    scene = piece(images, rng)
    for _ in range(rng.integers(1, 5)):
        layer = piece(images, rng)
        if rng.random() < 0.7:
            layer = layer.mean() + (layer - layer.mean()) * log_uniform(rng, 0.03, 1)
        if rng.random() < 0.55:
            pattern = _stripes(rng) + (_stripes(rng) if rng.random() < 0.3 else 0)
            layer = layer + pattern * log_uniform(rng, 8, 60) * np.exp(0.3 * _field(rng, 2.5))
        scene = scene + _region(rng) * (layer - scene)
    return scene


def sky(images, rng):
    """Stars, from faint to far brighter than any photograph, on a Gaussian field."""
    stars, count = np.zeros((SIDE, SIDE)), int(log_uniform(rng, 2, 400))
    stars[tuple(rng.integers(SIDE, size=(2, count)))] = 50 * rng.uniform(1e-4, 1, count) ** -1
    width = rng.uniform(0.2, 2.5)
    stars = scipy.ndimage.gaussian_filter(stars, width) * (1 + 2 * width**2)
    return stars + log_uniform(rng, 1, 60) * _field(rng, rng.uniform(0.8, 2.2))


def relief(images, rng):
    """Smooth slopes and cliffs, up to thousands of times as steep as a photograph's."""
    scene = _field(rng, rng.uniform(3, 5)) * log_uniform(rng, 10, 1e5)
    scene += (rng.normal() * _Y + rng.normal() * _X) * log_uniform(rng, 0.1, 3000)
    for _ in range(rng.integers(3)):
        scene += _region(rng).round() * rng.normal() * log_uniform(rng, 100, 1e5)
    return scene + (piece(images, rng) if rng.random() < 0.3 else 0)


def drawing(images, rng):
    """A few flat shades with sharp borders, as in print."""
    lines = scipy.ndimage.gaussian_filter(piece(images, rng), rng.uniform(0.5, 2))
    shades = np.digitize(lines, np.quantile(lines, np.sort(rng.random(rng.integers(1, 4)))))
    scene = rng.normal(0, log_uniform(rng, 50, 2000), 4)[shades]
    return scipy.ndimage.gaussian_filter(scene, rng.uniform(0, 0.7))


SHARES = {piece: 0.75, collage: 0.18, sky: 0.03, relief: 0.025, drawing: 0.015}


def scene(images, rng):
    """A random piece, turned, mirrored or made negative at random, with a mean of zero."""
    make = rng.choice(list(SHARES), p=list(SHARES.values()))
    clean = np.rot90(make(images, rng), rng.integers(4))[:: rng.choice([-1, 1])]
    return np.ascontiguousarray((clean - clean.mean()) * rng.choice([-1, 1]), np.float32)
