"""The predictive model, beside the codec whose size it is measured against."""

import imagecodecs
import numpy as np

import natim
from benchmarks.harness import Rival, Timing, case
from tests.reference import predictive as reference


def jpeg_xl(image, threads=1):
    def encode():
        for one in image.reshape(-1, *image.shape[-2:]):
            one = np.ascontiguousarray(one)
            imagecodecs.jpegxl_encode(one, lossless=True, effort=9, numthreads=threads)

    return Rival("JPEG XL effort 9", encode, 2)


def shape_free(image):
    params = natim.fit(image, "PR").params
    return {name: params[name] for name in ("dof", "contrast", "weights", "spread")}


@case(
    "fit PR",
    "100x32x32 u8",
    "1021x769 u8",
    more=["321x481 u8 strided", "256x256 f32", "256x256 u8", "512x512 u8", "2048x2048 u8"],
)
def fit(image):
    return Timing(lambda: natim.fit(image, "PR"), [jpeg_xl(image)])


@case("fit PR, past the sample's size", more=["4000x6000 u8", "4096x4096 f32"])
def fit_large(image):
    """JPEG XL takes a minute here. The fit cannot take less than one pass over every pixel."""
    params = shape_free(image[:256, :256])
    one_pass = Rival("one log likelihood", lambda: natim.log_likelihood(image, "PR", **params))
    return Timing(lambda: natim.fit(image, "PR"), floor=one_pass)


@case("fit PR, two workers", more=["2048x2048 u8", "1021x769 u8", "1024x32x32 u8"])
def fit_on_two_workers(image):
    alone = Rival("one worker", lambda: natim.fit(image, "PR"), 1.6)
    return Timing(lambda: natim.fit(image, "PR", workers=2), [alone])


@case("log_likelihood PR", more=["256x256 u8", "1021x769 u8"])
def log_likelihood(image):
    params = shape_free(image)
    plain = Rival("NumPy", lambda: reference.log_likelihood(image, 255, True, **params))
    return Timing(lambda: natim.log_likelihood(image, "PR", **params), [plain])


@case("sample PR", "256x256 u8", more=["1021x769 u8"])
def sample(image):
    """Each pixel waits for the one before it, so NumPy can only draw the noise."""
    params, rng = shape_free(image), np.random.default_rng(0)
    noise = Rival("the Student t draws", lambda: rng.standard_t(params["dof"], image.shape))
    return Timing(lambda: natim.sample("PR", image.shape, rng=rng, **params), floor=noise)
