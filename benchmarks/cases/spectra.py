import warnings

import numpy as np
import scipy.fft
import scipy.signal

import natim
from benchmarks.harness import Rival, Timing, case, squares

ODD = ["256x256 f64", "321x481 u8", "1021x769 f64", "1021x769 f32 strided", "4000x6000 u8"]
PATCHES = ["10000x32x32 f32", "10000x32x32 f64"]


def _floats(image):
    return np.ascontiguousarray(image, "f4" if image.dtype == "f4" else "f8")


def _target(image, value):
    """Targets are set for single square images of 512² and more."""
    return value if image.ndim == 2 and len(image) == image.shape[1] >= 512 else None


def _rfft2(image, target=None):
    floats = _floats(image)
    return Rival("rfft2", lambda: scipy.fft.rfft2(floats), target)


def _bincount(shape, fx):
    """Ring means by np.bincount, with the index and the counts made beforehand."""
    f = np.hypot(np.fft.fftfreq(shape[-2])[:, None], fx)
    ring = np.rint(f * min(shape[-2:])).astype(np.intp).ravel()
    count, last = np.bincount(ring), min(shape[-2:]) // 2 + 1
    index = (ring + len(count) * np.arange(np.prod(shape[:-2], dtype=int))[:, None]).ravel()

    def means(power):
        return np.bincount(index, power.ravel()).reshape(-1, len(count))[:, 1:last] / count[1:last]

    return means


def _plain_power(image, transform=scipy.fft.rfft2):
    window = np.outer(*map(np.hanning, image.shape[-2:])).astype(_floats(image).dtype)

    def power():
        spectrum = transform((image - image.mean((-2, -1), keepdims=True)) * window)
        return spectrum.real**2 + spectrum.imag**2

    return power


def _plain_rings(image):
    power, means = _plain_power(image), _bincount(image.shape, np.fft.rfftfreq(image.shape[-1]))
    return lambda: means(power())


def _plain_slope(image):
    rings, x = _plain_rings(image), np.log(np.arange(1, min(image.shape[-2:]) // 2 + 1))
    return Rival("NumPy", lambda: np.polyfit(x, np.log(rings()).T, 1))


def _powerbox(image):
    """It has no batches, and takes many seconds on the largest input."""
    if image.ndim > 2 or image.size > 4096**2:
        return []
    import powerbox

    warnings.filterwarnings("ignore", "In the future, bins")
    floats = _floats(image)
    return [Rival("powerbox", lambda: powerbox.get_power(floats, image.shape), _target(image, 8))]


@case("radial_mean", "512x512 f32", "2048x2048 f64", more=squares() + PATCHES + ODD[2:3])
def radial_mean(power):
    means = _bincount(power.shape, np.fft.fftfreq(power.shape[-1]))
    peers = [Rival("np.bincount", lambda: means(power), _target(power, 3))]
    if power.ndim == 2:
        import diplib

        diplib.SetNumberOfThreads(1)
        held = diplib.Image(power)
        peers.append(Rival("DIPlib", lambda: diplib.RadialMean(held), _target(power, 20)))
    return Timing(lambda: natim.radial_mean(power), peers, Rival("sum", power.sum))


@case("radial_spectrum", "256x256 f64", "2048x2048 f32", more=squares() + ODD + PATCHES)
def radial_spectrum(image):
    peers = [Rival("NumPy", _plain_rings(image)), *_powerbox(image)]
    return Timing(lambda: natim.radial_spectrum(image), peers, _rfft2(image, _target(image, 1.5)))


@case(
    "spectral_slope", "321x481 u8", "4000x6000 u8", "10000x32x32 f32",
    more=squares() + ODD + PATCHES,
)  # fmt: skip
def spectral_slope(image):
    floats = _floats(image)
    floor = Rival("dctn", lambda: scipy.fft.dctn(floats, axes=(-2, -1)), _target(image, 1.5))
    peers = [_plain_slope(image), *_powerbox(image)]
    return Timing(lambda: natim.spectral_slope(image), peers, floor)


@case("spectral_slope with holes", "1021x769 f32", more=["512x512 f64", "2048x2048 f32"])
def holes(image):
    """No peer allows for holes. The floor is the seven transforms that the method takes."""
    valid = np.ones(image.shape[-2:], bool)
    valid[: len(valid) // 2, : valid.shape[1] * 2 // 5] = False
    floor = Rival("7 dctn", lambda: [scipy.fft.dctn(image, axes=(-2, -1)).size for _ in range(7)])
    return Timing(lambda: natim.spectral_slope(image, valid=valid), floor=floor)


@case("spectral_slope, noise fitted", more=["256x256 f64", "2048x2048 f32", PATCHES[0]])
def noise(image):
    floor = Rival("dctn", lambda: scipy.fft.dctn(image, axes=(-2, -1)), _target(image, 1.5))
    return Timing(lambda: natim.spectral_slope(image, noise="fit"), floor=floor)


@case("radial_spectrum, log bins and sectors", more=["512x512 f64", "2048x2048 f32"])
def sectors(image):
    def run():
        return natim.radial_spectrum(image, bins="log", sectors=12)

    return Timing(run, floor=_rfft2(image, 1.5))


@case("power_spectrum", "1021x769 f32 strided", more=["256x256 f64", "2048x2048 f32", PATCHES[0]])
def power_spectrum(image):
    peer = Rival("NumPy", _plain_power(image, scipy.fft.fft2))
    return Timing(lambda: natim.power_spectrum(image), [peer], _rfft2(image))


@case("autocorrelation", "321x481 f64", more=["256x256 f64", "2048x2048 f32", PATCHES[0]])
def autocorrelation(image):
    def plain():
        x = image - image.mean((-2, -1), keepdims=True)
        return scipy.signal.fftconvolve(x, x[..., ::-1, ::-1], "same", axes=(-2, -1))

    return Timing(lambda: natim.autocorrelation(image), [Rival("scipy.signal", plain)])


@case("triple_correlation, 16 pairs", "2048x2048 f32", more=["256x256 f64", PATCHES[0]])
def triple_correlation(image):
    pairs = np.random.default_rng(0).integers(0, 6, (16, 2, 2))

    def plain():
        x, (height, width) = image - image.mean((-2, -1), keepdims=True), image.shape[-2:]
        for pair in pairs:
            h, w = (height, width) - pair.max(axis=0)
            factors = [x[..., dy : dy + h, dx : dx + w] for dy, dx in [(0, 0), *pair]]
            np.einsum("...yx,...yx,...yx->...", *factors) / (h * w)

    return Timing(lambda: natim.triple_correlation(image, pairs), [Rival("np.einsum", plain)])


@case("spectral_slope, two workers", "2048x2048 f64", more=["4096x4096 f32", *PATCHES])
def two_workers(image):
    one = Rival("one worker", lambda: natim.spectral_slope(image), 1.6)
    return Timing(lambda: natim.spectral_slope(image, workers=2), [one])
