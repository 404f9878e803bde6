import numpy as np
import scipy.fft
import scipy.ndimage

import natim
from benchmarks.harness import Rival, Timing, case
from benchmarks.restoration_quality import GAUSSIAN, STREAK, scratch_marks


def _noisy(image, noise):
    data = image + noise * np.random.default_rng(0).standard_normal(image.shape, np.float32)
    return data.clip(0, 255).astype(np.uint8) if image.dtype == np.uint8 else data


def _cosines(data):
    dtype = np.float32 if data.dtype == np.float32 else float
    return Rival("DCT and inverse", lambda: scipy.fft.idctn(scipy.fft.dctn(data.astype(dtype))))


def _wiener(data, psf, target):
    from skimage.restoration import unsupervised_wiener

    scaled = data / data.dtype.type(255)
    return Rival(
        "skimage unsupervised_wiener", lambda: unsupervised_wiener(scaled, psf, rng=0), target
    )


@case(
    "denoise", "512x512 f64", "100x32x32 f32",
    more=["1021x769 u8", "256x256 f64", "321x481 f32 strided", "2048x2048 f32"],
)  # fmt: skip
def denoise(image):
    from skimage.restoration import denoise_nl_means

    data = _noisy(image, 25)

    def means():
        planes = data.reshape(-1, *data.shape[-2:])
        return [denoise_nl_means(p, 5, 6, h=15, sigma=25, preserve_range=True) for p in planes]

    peer = Rival("skimage denoise_nl_means", means, 3 if image.ndim == 2 else None)
    return Timing(lambda: natim.denoise(data), [peer], _cosines(data))


@case("denoise, power law", "4000x6000 f32", more=["512x512 f64", "4096x4096 f32"])
def denoise_power_law(image):
    from skimage.restoration import denoise_wavelet

    data = _noisy(image, 25)
    peer = Rival("skimage denoise_wavelet", lambda: denoise_wavelet(data))
    return Timing(lambda: natim.denoise(data, prior="power_law"), [peer], _cosines(data))


@case("deblur", "512x512 f64", more=["256x256 f64", "1021x769 f32", "2048x2048 f32"])
def deblur(image):
    data = _noisy(scipy.ndimage.gaussian_filter(image, 1.6), 2)
    return Timing(
        lambda: natim.deblur(data, GAUSSIAN), [_wiener(data, GAUSSIAN, 3)], _cosines(data)
    )


@case("deblur, power law", "512x512 f64", more=["256x256 f64", "1021x769 f32", "2048x2048 f32"])
def deblur_power_law(image):
    data = _noisy(scipy.ndimage.gaussian_filter(image, 1.6), 2)
    peer = _wiener(data, GAUSSIAN, 15)
    return Timing(lambda: natim.deblur(data, GAUSSIAN, prior="power_law"), [peer], _cosines(data))


@case("deblur, real edges", more=["256x256 f64", "512x512 f64"])
def deblur_cropped(image):
    scene = np.pad(image, 8, "wrap")  # unlike a mirror image, so the edges must be left open
    data = _noisy(scipy.ndimage.gaussian_filter(scene, 1.6)[8:-8, 8:-8], 2)
    peer = _wiener(data, GAUSSIAN, 3)
    return Timing(lambda: natim.deblur(data, GAUSSIAN), [peer], _cosines(data))


@case("deblur, camera shake", "321x481 f32", more=["512x512 f64", "2048x2048 f32"])
def deblur_streak(image):
    data = _noisy(scipy.ndimage.convolve(image, STREAK), 2)
    return Timing(lambda: natim.deblur(data, STREAK), [_wiener(data, STREAK, None)], _cosines(data))


@case("inpaint, half missing", "512x512 f64", more=["256x256 u8", "1021x769 f32"])
def inpaint(image):
    from skimage.restoration import inpaint_biharmonic

    valid = np.random.default_rng(0).random(image.shape) < 0.5
    data, missing = image * valid, ~valid
    peer = Rival("skimage inpaint_biharmonic", lambda: inpaint_biharmonic(data, missing), 5)
    return Timing(lambda: natim.inpaint(data, valid=valid), [peer], _cosines(data))


@case("inpaint, scratches", "512x512 f32", more=["100x140 f64", "1111x1480 u8"])
def scratches(image):
    import cv2
    from skimage.restoration import inpaint_biharmonic

    missing = scratch_marks(image.shape)
    data, valid = image * ~missing, ~missing
    eight_bits, mask = data.clip(0, 255).astype(np.uint8), missing.view(np.uint8)
    peers = [
        Rival("skimage inpaint_biharmonic", lambda: inpaint_biharmonic(data, missing), 2),
        # Its fill is about 3 dB worse than natim's, and 2 dB worse than the biharmonic one.
        Rival("cv2.inpaint, radius 1", lambda: cv2.inpaint(eight_bits, mask, 1, cv2.INPAINT_NS)),
    ]
    return Timing(lambda: natim.inpaint(data, valid=valid, noise=0), peers, _cosines(data))


@case("denoise, two workers", more=["2048x2048 f32"])
def two_workers(image):
    data = _noisy(image, 25)
    one = Rival("one worker", lambda: natim.denoise(data))
    return Timing(lambda: natim.denoise(data, workers=2), [one])
