"""Gains in PSNR over the input, across conditions that break restoration's model.

    python -m benchmarks.restoration_harm [FOLDER] [--crop SIDE] [--only WORD]

With no folder, the photographs are scikit-image's. No noise level is given. A row is marked if any
image comes back more than 0.3 dB worse than it went in.
"""

import argparse
import functools
import io
from pathlib import Path

import numpy as np
import scipy.ndimage
from PIL import Image

import natim
from benchmarks.restoration_quality import RIM, STREAK, photographs, psnr

ALLOWED_LOSS = 0.3
# Past this, an error is about as small as the rounding of the 8-bit truth itself.
CEILING = 55


def gaussian(width):
    return scipy.ndimage.gaussian_filter(np.pad([[1.0]], RIM), width)


def eight_bits(image):
    return np.rint(image).clip(0, 255)


def jpeg(image, quality):
    file = io.BytesIO()
    Image.fromarray(eight_bits(image).astype(np.uint8)).save(file, "JPEG", quality=quality)
    return np.asarray(Image.open(file), float)


# Each kind of damage takes the blurred scene and gives the data.
def white(scene, rng, noise):
    return scene + noise * rng.standard_normal(scene.shape)


def saved(scene, rng, noise):
    return eight_bits(white(scene, rng, noise))


def compressed(scene, rng, noise, quality):
    return jpeg(white(scene, rng, noise), quality)


def smoothed(scene, rng, noise, width):
    grain = scipy.ndimage.gaussian_filter(rng.standard_normal(scene.shape), width)
    return scene + noise * grain / grain.std()


def regridded(scene, rng, noise):
    return scene + scipy.ndimage.shift(white(0 * scene, rng, noise), 0.5, order=1, mode="wrap")


def demosaiced(scene, rng, noise):
    """The noise of a camera's red channel: one pixel in four, interpolated."""
    grain = np.zeros(scene.shape)
    grain[::2, ::2] = white(grain[::2, ::2], rng, noise)
    return scene + scipy.ndimage.convolve(grain, np.outer([0.5, 1, 0.5], [0.5, 1, 0.5]))


def photons(scene, rng, gain):
    return gain * rng.poisson(scene.clip(0) / gain)


def quiet_strip(scene, rng, noise):
    rows = np.arange(len(scene))[:, None]
    return white(scene, rng, np.where(rows < len(scene) / 10, 1, noise))


def ramp(scene, rng, low, high):
    return white(scene, rng, np.linspace(low, high, scene.shape[1]))


def noisy_rim(scene, rng, noise):
    y, x = (np.minimum(np.arange(side), np.arange(side)[::-1]) for side in scene.shape)
    return white(scene, rng, noise * (1 + 6 * np.exp(-np.minimum.outer(y, x) / 10)))


def condition(image, rng, damage, psf=None, overlay=None, **options):
    """The truth, the data and the PSF. A blur sees the real scene past the edges."""
    truth, scene = image, image
    if psf is not None:
        truth, scene = (x[RIM:-RIM, RIM:-RIM] for x in (image, scipy.ndimage.convolve(image, psf)))
    data = damage(scene, rng, **options)
    return (truth, data, psf) if overlay is None else (*overlay(truth.copy(), data, rng), psf)


# Each overlay changes the truth and the data alike, after the blur.
def saturated(truth, data, rng):
    level = np.quantile(data, 0.95)
    return np.minimum(truth, level), np.minimum(data, level)


def letterboxed(truth, data, rng):
    for image in truth, data:
        image[: len(image) // 8] = image[-len(image) // 8 :] = 0
    return truth, data


def letterboxed_jpeg(truth, data, rng):
    truth, data = letterboxed(truth, data, rng)
    return truth, jpeg(data, 90)


def captioned(truth, data, rng):
    letters = np.kron(rng.random((6, 40)) < 0.4, np.ones((2, 2))) > 0
    for image in truth, data:
        image[20:32, 20:100][letters] = 240
    return truth, data


def hot_pixels(truth, data, rng):
    hot = rng.random(data.shape) < 2e-4
    return truth, data + 150 * hot


def _of(damage, **options):
    return functools.partial(condition, damage=damage, **options)


SHARP = {
    **{f"white noise of {n}": _of(white, noise=n) for n in (2, 5, 25)},
    "white noise of 25, clipped to 8 bits": _of(saved, noise=25),
    "white noise of 15, with a quiet strip": _of(quiet_strip, noise=15),
    "white noise of 5, rising to 35 at the rim": _of(noisy_rim, noise=5),
    "white noise that rises from 4 to 25 across the frame": _of(ramp, low=4, high=25),
    "white noise of 15, letterboxed": _of(white, noise=15, overlay=letterboxed),
    **{
        f"noise of {n} smoothed by {w} px": _of(smoothed, noise=n, width=w)
        for n, w in ((3, 0.7), (10, 0.7), (10, 1.2), (20, 1.2))
    },
    "noise of 15 shifted by half a pixel": _of(regridded, noise=15),
    "noise of 15, demosaiced": _of(demosaiced, noise=15),
    "noise of 10, JPEG 75": _of(compressed, noise=10, quality=75),
    "JPEG 75": _of(compressed, noise=0, quality=75),
    "photon noise": _of(photons, gain=2),
}
BLURRED = {
    "8 bits": _of(saved, noise=0),
    "white noise of 2": _of(saved, noise=2),
    "JPEG 90": _of(compressed, noise=0, quality=90),
    "noise of 2, JPEG 75": _of(compressed, noise=2, quality=75),
    "smoothed noise": _of(smoothed, noise=2, width=0.8),
    "photon noise": _of(photons, gain=0.5),
    "5% saturated": _of(white, noise=1, overlay=saturated),
    "letterboxed": _of(saved, noise=1, overlay=letterboxed),
    "letterboxed, JPEG 90": _of(saved, noise=1, overlay=letterboxed_jpeg),
    "a sharp caption": _of(saved, noise=1, overlay=captioned),
    "hot pixels": _of(white, noise=1, overlay=hot_pixels),
}
PSFS = {"blur of 1.5 px": gaussian(1.5), "blur of 0.6 px": gaussian(0.6), "camera shake": STREAK}
CONDITIONS = SHARP | {
    f"{blur}, {name}": functools.partial(make, psf=psf)
    for blur, psf in PSFS.items()
    for name, make in BLURRED.items()
}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", nargs="?", type=Path, help="a folder of PNG files")
    parser.add_argument("--crop", type=int, default=10**6, help="use a central square of this side")
    parser.add_argument("--only", default="", help="run the conditions whose names hold this")
    args = parser.parse_args()
    images = [
        image[tuple(np.s_[max(0, n - args.crop) // 2 : (n + args.crop) // 2] for n in image.shape)]
        for image in photographs(args.folder)
    ]
    clean = [psnr(image, natim.denoise(image).image + 1e-9) for image in images]
    print(f"Clean images: {np.median(clean):.1f} dB in the median, {min(clean):.1f} at worst.\n")
    print("| Condition | Median gain, dB | Least |\n| --- | --- | --- |")
    for name, make in CONDITIONS.items():
        if args.only in name:
            rng, gains = np.random.default_rng(0), []
            for truth, data, psf in (make(image, rng) for image in images):
                restored = natim.restore(data, psf=psf).image
                before, after = (min(psnr(truth, x), CEILING) for x in (data, restored))
                gains.append(after - before)
            mark = " (harmed)" * bool(min(gains) < -ALLOWED_LOSS)
            print(f"| {name} | {np.median(gains):.2f} | {min(gains):.2f}{mark} |", flush=True)


if __name__ == "__main__":
    main()
