"""Images and hypothesis strategies that the tests share."""

import numpy as np
from hypothesis import strategies as st

seeds = st.integers(0, 2**32 - 1)
shapes = st.tuples(st.integers(8, 70), st.integers(8, 70))
float_types = st.sampled_from([np.float32, np.float64])


def field(shape, beta, rng):
    """A periodic Gaussian field of unit variance whose power falls as f^-beta."""
    height, width = shape[-2:]
    f = np.hypot(np.fft.fftfreq(height)[:, None], np.fft.rfftfreq(width))
    f[0, 0] = 1
    gain = f ** (-beta / 2)
    gain[0, 0] = 0
    noise = np.random.default_rng(rng).standard_normal(shape)
    image = np.fft.irfft2(np.fft.rfft2(noise) * gain, (height, width))
    return image / image.std(axis=(-2, -1), keepdims=True)


def _unaligned(a):
    copy = np.empty(a.nbytes + 1, np.uint8)[1:].view(a.dtype).reshape(a.shape)
    copy[...] = a
    return copy


def _read_only(a):
    a = a.copy()
    a.flags.writeable = False
    return a


# The same values, held in awkward ways.
STORAGE = {
    "plain": np.ascontiguousarray,
    "fortran": np.asfortranarray,
    "reversed": lambda a: a[..., ::-1].copy()[..., ::-1],
    "strided": lambda a: np.repeat(a, 2, axis=-1)[..., ::2],
    "cropped": lambda a: np.concatenate([a, a], axis=-1)[..., : a.shape[-1]],
    "swapped": lambda a: a.astype(a.dtype.newbyteorder()),
    "swapped back": lambda a: a.astype(a.dtype.newbyteorder().newbyteorder()),
    "unaligned": _unaligned,
    "read-only": _read_only,
}


@st.composite
def images(draw, shapes=shapes, dtypes=float_types):
    """Positive, photograph-like images of any shape and storage."""
    values = 128 + 20 * field(draw(shapes), draw(st.floats(0, 3)), draw(seeds))
    store = STORAGE[draw(st.sampled_from(list(STORAGE)))]
    return store(values.clip(1, 255).astype(draw(dtypes)))


def tolerance(dtype):
    """A relative error that a few roundings in `dtype`'s working precision stay under."""
    dtype = np.dtype(dtype)
    return 2e-5 if dtype.kind == "f" and dtype.itemsize <= 4 else 1e-11
