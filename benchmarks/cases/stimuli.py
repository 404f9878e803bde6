import numpy as np
import scipy.fft

import natim
from benchmarks.harness import Rival, Timing, case, squares
from benchmarks.plain_vision import Stimuli

AWKWARD = ["10000x32x32 f32", "321x481 u8", "1021x769 f64", "2048x2048 f32 strided"]


def _round_trip(image, target=None):
    def run():
        return scipy.fft.irfft2(scipy.fft.rfft2(image), image.shape[-2:])

    return Rival("rfft2 + irfft2", run, target)


@case("shift_slope", "512x512 f32", "4000x6000 u8", more=squares() + AWKWARD)
def shift(image):
    plain = Stimuli(image)
    peer = Rival("NumPy", lambda: plain.shifter(image)(0.5))
    return Timing(lambda: natim.shift_slope(image, 0.5), [peer], _round_trip(image, 1.5))


@case("set_slope", "321x481 u8", more=["2048x2048 f32", "1000x32x32 f64"])
def set_slope(image):
    """The peer corrects its shift by the usual Hann-window regression, to the same tolerance."""
    plain, (height, width) = Stimuli(image), image.shape[-2:]
    window = np.outer(np.hanning(height), np.hanning(width)).astype(plain.dtype)
    rings = np.arange(2, min(height, width) // 2)
    count = np.bincount(plain.ring.ravel())[rings]

    def slope(x):
        sums = plain.ring_powers(scipy.fft.rfft2((x - x.mean((-2, -1), keepdims=True)) * window))
        return -np.polyfit(np.log(rings), np.log(sums[..., rings] / count).T, 1)[0].mean()

    def search():
        shifted, delta, result = plain.shifter(image), 0.0, image
        while abs(error := 2 - slope(result)) > 0.005:
            delta += error
            result = shifted(delta)
        return result

    def two_steps():
        spectrum = scipy.fft.rfft2(image)
        for x in (image, *(scipy.fft.irfft2(spectrum, (height, width)) for _ in range(2))):
            scipy.fft.dctn(x, axes=(-2, -1))

    floor = Rival("the transforms of two steps", two_steps)
    return Timing(lambda: natim.set_slope(image, 2), [Rival("NumPy", search)], floor)


@case("scramble_phase", "10000x32x32 f32", "2048x2048 f64", more=squares() + AWKWARD)
def scramble(image):
    plain, rng = Stimuli(image), np.random.default_rng(0)
    peer = Rival("NumPy", lambda: plain.scramble(image, rng))
    return Timing(lambda: natim.scramble_phase(image, rng=rng), [peer], _round_trip(image, 1.5))


@case("vignette", "1021x769 f32", more=["256x256 f64", "4096x4096 f32", *AWKWARD])
def vignette(image):
    plain = Stimuli(image)
    peer = Rival("NumPy", lambda: plain.vignette(image))
    return Timing(
        lambda: natim.vignette(image),
        [peer],
        Rival("mean + copy", lambda: (image.mean(), image.astype(plain.dtype))),
    )


def _matching(images, mode):
    plain = Stimuli(images)
    peer = Rival("NumPy", lambda: plain.match(images, mode))
    return Timing(lambda: natim.match_spectrum(images, mode=mode), [peer], _round_trip(images))


@case("match_spectrum radial", "20x256x256 u8", more=["10000x32x32 f32", "5x2048x2048 f32"])
def match_radial(images):
    return _matching(images, "radial")


@case("match_spectrum full", more=["20x256x256 u8", "10000x32x32 f32", "5x2048x2048 f32"])
def match_full(images):
    return _matching(images, "full")


@case(
    "stimulus_set",
    "512x512 f64",
    more=["256x256 u8", "1021x769 f32", *squares(sides=(512, 1024, 2048)), "4096x4096 f32"],
)
def stimulus_set(image):
    plain, spectrum = Stimuli(image), scipy.fft.rfft2(image)

    def inverses():
        for _ in range(63):
            scipy.fft.irfft2(spectrum, image.shape)

    peer = Rival("NumPy", lambda: plain.stimulus_set(image))
    return Timing(lambda: natim.stimulus_set(image), [peer], Rival("63 irfft2", inverses, 1.5))


@case("stimulus_set, two workers", more=["1024x1024 f32"])
def two_workers(image):
    one = Rival("one worker", lambda: natim.stimulus_set(image))
    return Timing(lambda: natim.stimulus_set(image, workers=2), [one])
