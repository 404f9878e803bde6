"""What users write with Pillow and NumPy. As a script: the slopes of a folder of JPEGs."""

import functools
import sys
from pathlib import Path

import numpy as np
from PIL import Image

_LEVELS = np.arange(256) / 255
_LIGHT = np.where(_LEVELS <= 0.04045, _LEVELS / 12.92, ((_LEVELS + 0.055) / 1.055) ** 2.4)
_WEIGHTS = np.array([0.2126, 0.7152, 0.0722])


def stored(path):
    with Image.open(path) as image:
        return np.asarray(image)


def light(values):
    return _LIGHT.take(values)


def luminance(values):
    return light(values) @ _WEIGHTS


def save(path, light):
    """Bring linear light into range, encode it as sRGB and write a PNG file."""
    light = (light - light.min()) / np.ptp(light)
    values = np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    Image.fromarray(np.rint(255 * values).astype(np.uint8)).save(path, compress_level=1)


@functools.cache
def _rings(height, width):
    side = min(height, width)
    radius = np.hypot(np.fft.fftfreq(height)[:, None], np.fft.rfftfreq(width))
    ring = np.rint(side * radius).astype(np.intp).ravel()
    window = np.outer(np.hanning(height), np.hanning(width))
    return ring, np.bincount(ring), np.arange(4, side // 2), window


def slope(image):
    ring, count, used, window = _rings(*image.shape)
    spectrum = np.fft.rfft2((image - image.mean()) * window).ravel()
    power = np.bincount(ring, spectrum.real**2 + spectrum.imag**2)
    return -np.polyfit(np.log(used), np.log(power[used] / count[used]), 1)[0]


if __name__ == "__main__":
    for path in sorted(Path(sys.argv[1]).glob("*.jpg")):
        print(path, slope(luminance(stored(path))))
