"""Scenes with known noise, from which train.py learns. Values are in 8-bit grey levels."""

import io
from typing import NamedTuple

import numpy as np
import scipy.fft
import scipy.ndimage
import skimage.data
from PIL import Image

from natim import _fft
from natim._restoration.noise.blocks import Pixels

F32 = np.float32
# The scikit-image pictures that are trained on too. Those that the benchmarks use are not.
SAMPLES = "camera", "grass", "gravel", "immunohistochemistry", "stereo_motorcycle", "page", "text"
SIDES = {16: 0.02, 32: 0.08, 64: 0.14, 128: 0.3, 192: 0.22, 256: 0.2, 384: 0.04}
SPECTRA = {
    "smooth": 0.28,
    "shift": 0.12,
    "mosaic": 0.12,
    "camera": 0.2,
    "cut": 0.23,
    "blotches": 0.05,
}
CHROMA_SPECTRA = {"smooth": 0.25, "mosaic": 0.1, "camera": 0.2, "cut": 0.05, "blotches": 0.4}
UNEVENNESS = {
    "even": 0.63,
    "shade": 0.17,
    "zone": 0.07,
    "regions": 0.03,
    "rim": 0.03,
    "ramp": 0.04,
    "swell": 0.03,
}


def pick(rng, shares):
    """One of the keys, as often as its value says."""
    return list(shares)[np.searchsorted(np.cumsum(list(shares.values())), rng.random() * 0.99999)]


def log_uniform(rng, low, high):
    return float(low * (high / low) ** rng.random())


def photographs(folders, rng):
    """Lists of the pictures' grey values and of their colour differences, in many variants."""
    pictures = [Image.open(path) for folder in folders for path in sorted(folder.glob("*.png"))]
    for name in SAMPLES:
        sample = getattr(skimage.data, name)()
        pictures.append(Image.fromarray(sample[0] if isinstance(sample, tuple) else sample))
    bank = {"grey": [], "chroma": []}
    for picture in pictures:
        grey = picture.convert("L").convert("F")
        bank["grey"] += [np.asarray(grey)] * 5 + [varied(rng, grey) for _ in range(8)]
        if picture.mode == "RGB":
            red, green, blue = np.asarray(picture, F32).transpose(2, 0, 1)
            for plane in red - blue, green - (red + blue) / 2:
                bank["chroma"] += [plane] + [varied(rng, Image.fromarray(plane)) for _ in range(2)]
    return bank


def varied(rng, plane):
    """Resized, and at times turned."""
    if rng.random() < 0.4:
        side = int(min(plane.size) / 2**0.5)
        left, top = ((length - side) // 2 for length in plane.size)
        plane = plane.rotate(rng.uniform(0, 90), Image.Resampling.BICUBIC)
        plane = plane.crop((left, top, left + side, top + side))
    scale = log_uniform(rng, 0.35, 1.3)
    how = Image.Resampling[pick(rng, {"LANCZOS": 0.35, "BICUBIC": 0.35, "BOX": 0.3})]
    return np.asarray(plane.resize([round(n * scale) for n in plane.size], how))


def frequencies(side):
    k = np.arange(side, dtype=F32) * F32(np.pi / side)
    return k[:, None], k


def filtered(image, gain):
    return _fft.idct(_fft.dct(image.astype(F32)) * gain.astype(F32), overwrite=True)


def field(rng, side, m):
    """Gaussian, with the amplitude k^−m and steps of about 1 between neighbours."""
    y, x = frequencies(side)
    stretch = log_uniform(rng, 0.5, 2) if rng.random() < 0.3 else 1
    gain = (y * y * stretch + x * x / stretch + F32(0.02**2)) ** F32(-m / 2)
    gain[0, 0] = 0
    image = _fft.idct(rng.standard_normal((side, side), F32) * gain, overwrite=True)
    return image / np.diff(image).std()


def lens(rng, side, low, high):
    y, x = frequencies(side)
    width = log_uniform(rng, low, high)
    return np.exp(-(width**2) * y * y / 2) * np.exp(-(width**2) * x * x / 2)


def fibres(rng, side):
    """Like wood, hair or cloth: fine detail of unit deviation that runs in one direction."""
    y, x = (2 * np.pi * k(side).astype(F32) for k in (np.fft.fftfreq, np.fft.rfftfreq))
    angle = rng.uniform(0, np.pi)
    along = y[:, None] * F32(np.cos(angle)) + x * F32(np.sin(angle))
    power = 1 / (1 + (along * log_uniform(rng, 1.5, 12)) ** 2) + log_uniform(rng, 0.01, 0.2)
    power *= (y[:, None] ** 2 + x * x + 0.1) ** -F32(rng.uniform(0.1, 1))
    image = scipy.fft.irfft2(
        scipy.fft.rfft2(rng.standard_normal((side, side), F32)) * np.sqrt(power)
    )
    return (image / image.std()).astype(F32)


def drawn_scene(rng, side):
    """A scene with no grain of its own."""
    kind = pick(rng, {"field": 0.3, "texture": 0.22, "patches": 0.18, "stars": 0.26, "blank": 0.04})
    if kind == "field":
        return field(rng, side, rng.uniform(0.7, 3.2)) * log_uniform(rng, 0.5, 25)
    if kind == "texture":
        swell = field(rng, side, rng.uniform(1, 2))
        swell = np.exp(swell / swell.std() * rng.uniform(0.15, 0.8))
        detail = field(rng, side, rng.uniform(0.5, 1.5))
        scene = (detail - scipy.ndimage.uniform_filter(detail, 15)) * swell / swell.mean()
        scene = scene * log_uniform(rng, 3, 30) + field(rng, side, 2) * log_uniform(rng, 0.3, 3)
        return filtered(scene, lens(rng, side, 0.15, 0.7))
    if kind == "patches":
        shapes = field(rng, side, rng.uniform(1, 2.5))
        levels = rng.uniform(0, 255, rng.integers(2, 12)).astype(F32)
        scene = levels[(shapes / shapes.std() * len(levels) / 4 + 99).astype(int) % len(levels)]
        scene += field(rng, side, rng.uniform(1, 2)) * log_uniform(rng, 0.05, 3)
        return filtered(scene, lens(rng, side, 0.2, 1.2))
    scene = field(rng, side, rng.uniform(1.2, 2.5)) * log_uniform(rng, 0.01, 2)
    if kind == "stars":
        # From a few stars to a crowd, whose faint ones merge into a floor.
        is_star = rng.random((side, side), F32) < log_uniform(rng, 2e-4, 1)
        stars = np.zeros((side, side), F32)
        stars[is_star] = rng.pareto(rng.uniform(0.6, 1.6), np.count_nonzero(is_star)).clip(0, 1e4)
        scene += filtered(stars, lens(rng, side, 0.5, 2.2)) * log_uniform(rng, 5, 1000)
    return scene


def photographed_scene(rng, side, bank):
    while min((image := bank[rng.integers(len(bank))]).shape) < side:
        pass
    top, left = (rng.integers(length - side + 1) for length in image.shape)
    scene = image[top : top + side, left : left + side]
    scene = (scene.T if rng.random() < 0.5 else scene) * F32(log_uniform(rng, 0.6, 1.4))
    style = pick(rng, {"as it is": 0.81, "print": 0.05, "stripes": 0.05, "fibres": 0.09})
    if style == "print":
        ink = scene < scipy.ndimage.uniform_filter(
            scene, int(log_uniform(rng, 3, 60))
        ) - rng.uniform(0, 10)
        scene = ink * F32(rng.uniform(60, 250) * rng.choice([-1, 1]))
    elif style == "stripes":
        rows, columns = np.indices(scene.shape, F32)
        down, across = rng.uniform(-2, 2, 2).astype(F32)
        phase = down * rows + across * columns + field(rng, side, 3) * F32(rng.uniform(0.05, 0.6))
        scene += np.sin(phase) * (field(rng, side, 2.5) > 0) * F32(log_uniform(rng, 3, 40))
    elif style == "fibres":
        swell = field(rng, side, 2.5)
        swell /= swell.std()
        cover = (swell > rng.uniform(-2, 0.5)) * np.exp(swell * F32(rng.uniform(0, 0.4)))
        scene += fibres(rng, side) * cover * F32(log_uniform(rng, 3, 20))
    optics = pick(rng, {"as it is": 0.76, "blurred": 0.16, "sharpened": 0.08})
    if optics == "sharpened":
        return filtered(scene, 1 + rng.uniform(0.3, 1.2) * (1 - lens(rng, side, 0.6, 1.5)))
    return filtered(scene, lens(rng, side, 0.4, 2)) if optics == "blurred" else scene


def resampling(rng, side):
    """The gain of a shift by a part of a pixel, with linear or cubic spline interpolation."""
    k, gains = frequencies(side)[1], []
    is_cubic, is_half = rng.random(2) < 0.5
    for shift in (0.5, 0.5) if is_half else rng.random(2):
        gaps = abs(np.arange(-1, 3) - shift)
        taps = np.maximum(1 - gaps, 0)
        if is_cubic:
            taps = ((2 - gaps) ** 3 - 4 * taps**3) / 6
        gain = abs(np.exp(1j * np.outer(k, np.arange(4))) @ taps)
        gains.append(gain / (2 + np.cos(k)) * 3 if is_cubic else gain)
    return np.outer(*gains)


def cut(rng, side):
    """The gain of a filter that is level and then falls, as after enlarging or in a scanner."""
    y, x = frequencies(side)
    down, across = (rng.uniform(1.3, 3.6) * np.exp(rng.normal(0, 0.08, 2))).astype(F32)
    order, y, x = F32(log_uniform(rng, 1.2, 5)), (y / down) ** 2, (x / across) ** 2
    return np.exp(-((y + x) ** order if rng.random() < 0.5 else y**order + x**order) / 2) + F32(
        1e-3
    )


def grain(rng, side, kind):
    """Noise of unit deviation."""
    noise = rng.standard_normal((side, side), F32)
    if rng.random() < 0.15:
        freedom = rng.uniform(4, 12)
        noise /= np.sqrt(rng.standard_gamma(freedom / 2, noise.shape, F32))
    y, x = frequencies(side)
    if kind == "smooth":
        down, across = log_uniform(rng, 0.4, 2) * np.exp(
            rng.normal(0, pick(rng, {0: 0.7, 0.3: 0.3}), 2)
        )
        power = np.exp(-F32(down**2) * y * y) * np.exp(-F32(across**2) * x * x)
        noise = filtered(
            noise, np.sqrt(power + pick(rng, {0: 0.6, log_uniform(rng, 1e-3, 0.2): 0.4}))
        )
    elif kind == "blotches":
        power = (1 + (y * y + x * x) / log_uniform(rng, 0.5, 2) ** 2) ** -rng.uniform(1.5, 4)
        noise = filtered(noise, np.sqrt(power + log_uniform(rng, 2e-3, 0.3) * cut(rng, side) ** 2))
    elif kind == "shift":
        noise = filtered(noise, resampling(rng, side))
    elif kind == "mosaic":
        # A camera's red pixels, or its green ones, interpolated.
        rows, columns = np.ogrid[:side, :side]
        if rng.random() < 0.6:
            noise = filtered(noise * ((rows | columns) % 2 == 0), (1 + np.cos(y)) * (1 + np.cos(x)))
        else:
            noise = filtered(noise * ((rows + columns) % 2), 2 + np.cos(y) + np.cos(x))
    elif kind in ("camera", "cut"):
        fall = rng.uniform(0.2, 1) if kind == "camera" else rng.uniform(0, 0.3)
        gain = (1 + (y * y + x * x) / log_uniform(rng, 0.7, 3) ** 2) ** -fall
        gain *= lens(rng, side, 0.1, 0.7) if kind == "camera" else cut(rng, side)
        if rng.random() < 0.4:
            gain *= 1 + rng.uniform(0.3, 2) * (1 - lens(rng, side, 0.7, 2))
        noise = filtered(noise, gain)
    return noise / noise.std()


def unevenness(rng, scene, kind):
    """The factor on the noise's deviation at each pixel. Its median is 1."""
    side, factor = len(scene), np.ones_like(scene)
    if kind == "even":
        return factor
    ramp = np.linspace(0, 1, side, dtype=F32)
    if kind == "shade":
        shade = (scene - scene.min()) / (np.ptp(scene) + 1e-9)
        if rng.random() < 0.5:  # photons
            factor = (shade + log_uniform(rng, 0.02, 0.5)) ** rng.uniform(0.3, 0.8)
        else:  # film, or a camera's tone curve
            curve = rng.normal(0, rng.uniform(0.2, 0.9), 5)
            factor = np.exp(np.interp(shade, np.linspace(0, 1, 5), curve), dtype=F32)
    elif kind == "zone":
        across = ramp * factor if rng.random() < 0.7 else field(rng, side, 3)
        zone = across <= np.quantile(across[::3, ::3], rng.uniform(0.04, 0.35))
        factor[zone] = pick(rng, {0.05: 0.4, rng.uniform(0.1, 0.6): 0.3, rng.uniform(1.5, 4): 0.3})
    elif kind == "regions":  # as where the noise follows the colour
        regions = field(rng, side, 3)
        levels = np.exp(rng.normal(0, rng.uniform(0.2, 0.8), 4), dtype=F32)
        factor = levels[(regions / regions.std() * 1.2 + 99).astype(int) % 4]
    elif kind == "rim":
        inwards = np.minimum(ramp, ramp[::-1]) * side
        inwards = np.minimum(inwards, inwards[:, None]) if rng.random() < 0.5 else inwards
        factor += log_uniform(rng, 1, 15) * np.exp(-inwards / log_uniform(rng, 3, 3 + side / 10))
    elif kind == "ramp":
        factor += ramp ** rng.uniform(1, 2) * log_uniform(rng, 0.5, 6)
    else:
        swell = field(rng, side, rng.uniform(2.2, 3.5))
        factor = np.exp(swell / swell.std() * rng.uniform(0.1, 0.9))
    factor = factor.T if kind != "shade" and rng.random() < 0.5 else factor
    return np.ascontiguousarray(factor / np.median(factor[::3, ::3]))


def holes(rng, side):
    """True where valid."""
    size = pick(rng, {(1, 1): 0.7, (2, 2): 0.1, (1, side): 0.1, (side, 1): 0.1})
    valid = rng.random((side // size[0], side // size[1])) > rng.uniform(0.03, 0.75)
    return valid.repeat(size[0], axis=0).repeat(size[1], axis=1)


def jpeg(image, quality):
    low, span = image.min(), max(np.ptp(image) / 255, 1)
    file = io.BytesIO()
    Image.fromarray(np.rint((image - low) / span).astype(np.uint8)).save(
        file, "JPEG", quality=quality
    )
    return np.asarray(Image.open(file), F32) * span + low


class Example(NamedTuple):
    scene: np.ndarray
    pixels: Pixels
    noise: np.ndarray  # before any clipping
    factor: np.ndarray  # on the noise's deviation
    kind: str  # of the noise


def example(rng, bank, sides=SIDES):
    side = pick(rng, sides)
    source = pick(rng, {"grey": 0.62, "chroma": 0.13, "drawn": 0.25})
    scene = (
        drawn_scene(rng, side) if source == "drawn" else photographed_scene(rng, side, bank[source])
    )
    # The faint components of images that are not photographs may hold anything.
    is_chroma = source == "chroma" or rng.random() < 0.02
    scene = np.array(scene, F32, order="C")
    kind = pick(
        rng, {"white": 0.39, "correlated": 0.36, "shifted": 0.09, "JPEG": 0.1, "none": 0.06}
    )
    level = log_uniform(rng, 0.8, 70 if kind == "white" else 30) * (kind != "none")
    factor = unevenness(rng, scene, pick(rng, UNEVENNESS))
    if rng.random() < 0.02:  # a letterbox
        bar = np.s_[: int(side * rng.uniform(0.05, 0.3))]
        scene[bar], factor[bar] = scene.min(), 1e-3
    if is_chroma and kind == "white" and rng.random() < 0.5:
        kind = "correlated"
    is_white = kind != "correlated" and (kind != "JPEG" or rng.random() < 0.6)
    noise = (
        grain(
            rng, side, "white" if is_white else pick(rng, CHROMA_SPECTRA if is_chroma else SPECTRA)
        )
        * factor
        * F32(level)
    )
    if kind == "shifted":
        gain = resampling(rng, side) if rng.random() < 0.6 else cut(rng, side)
        scene, noise = filtered(scene, gain), filtered(noise, gain)
    data = scene + noise
    if kind == "JPEG":
        data = jpeg(data, int(rng.integers(60, 99)))
    elif rng.random() < 0.3:
        data = np.rint(data)
    if rng.random() < 0.03:
        hot = (rng.random(scene.shape, F32) < log_uniform(rng, 1e-4, 3e-3)) * F32(
            log_uniform(rng, 100, 1e4)
        )
        scene, data = scene + hot, data + hot
    noise, clipped = data - scene, None
    valid = holes(rng, side) if rng.random() < 0.14 else None
    if rng.random() < 0.1:
        sign = F32(rng.choice([-1, 1]))
        level = np.quantile(sign * data[::3, ::3], 1 - log_uniform(rng, 0.01, 0.5))
        clipped = sign * data >= level
        data = np.where(clipped, F32(sign * level), data)
    pixels = Pixels(data if valid is None else data * valid, valid, clipped, is_chroma=is_chroma)
    return Example(scene, pixels, noise, factor, kind)
