"""Checked wrappers of csrc/noise. noise.pyi documents them."""

import numpy as np

from libc.math cimport INFINITY
from libc.stdint cimport int16_t, int32_t, int64_t, uint8_t

from natim._kernels.core cimport (
    BOOL, F32, F64, I16, I32, I64, OPTIONAL, REAL, Array, require, view, view_out,
)


cdef extern from "noise/noise.h" nogil:
    enum: NATIM_NOISE_STRATA, NATIM_NOISE_GROUP

    ctypedef struct natim_noise_blocks:
        const float *cosines
        const float *gain
        const int64_t *rows
        Py_ssize_t count

    ctypedef struct natim_noise_kernels:
        void (*cosines)(
            const void *, Py_ssize_t, Py_ssize_t, Py_ssize_t, float *, int32_t *
        ) noexcept nogil
        void (*strata)(
            const natim_noise_blocks *, const int64_t *, int16_t *, float *
        ) noexcept nogil
        void (*band_sums)(
            const float *, Py_ssize_t, const float *, Py_ssize_t, float *
        ) noexcept nogil
        void (*steps)(
            const void *, const uint8_t *, Py_ssize_t, Py_ssize_t, double *
        ) noexcept nogil
        void (*layer)(
            const float *, const float *, Py_ssize_t, Py_ssize_t, Py_ssize_t, float, float *
        ) noexcept nogil

    const natim_noise_kernels *natim_noise(int)


GROUP = NATIM_NOISE_GROUP


def cosines(image, Py_ssize_t step):
    cdef Array a = view(image, REAL)
    require(a.ndim == 2 and min(a.shape[0], a.shape[1]) >= 8, "image must hold a block")
    require(step > 0, "step must be positive")
    grid = (a.shape[0] - 8) // step + 1, (a.shape[1] - 8) // step + 1
    out, repeats = np.empty((*grid, 64), np.float32), np.empty(grid, np.int32)
    cdef float *to = <float *>view_out(out, F32).data
    cdef int32_t *equal = <int32_t *>view_out(repeats, I32).data
    with nogil:
        natim_noise(a.variant).cosines(a.data, a.shape[0], a.shape[1], step, to, equal)
    return out, repeats


def strata(cosines, gain, groups, shares):
    cdef Array c = view(cosines, F32), rows = view(groups, I64)
    require(c.size % 64 == 0, "cosines must have 64 bands")
    require(rows.ndim == 2 and rows.shape[1] > 0, "groups must have the shape (groups, blocks)")
    require(len(shares) == NATIM_NOISE_STRATA - 1, "each stratum but the last needs a share")
    cdef natim_noise_blocks blocks
    blocks.cosines, blocks.count = <float *>c.data, rows.shape[1]
    blocks.gain = <float *>view(gain, F32, c.size // 64).data
    cdef const int64_t *indices = <int64_t *>rows.data
    cdef int64_t ends[NATIM_NOISE_STRATA - 1]
    cdef Py_ssize_t i
    cdef bint inside = True
    for i in range(rows.size):
        inside &= 0 <= indices[i] < c.size // 64
    require(inside, "groups must hold the indices of blocks")
    for i in range(NATIM_NOISE_STRATA - 1):
        ends[i] = int(shares[i] * blocks.count)
    out = np.empty((rows.shape[0], 2, NATIM_NOISE_STRATA, 64), np.float32)
    memory = np.empty(4 * blocks.count, np.int16)
    cdef float *to = <float *>view_out(out, F32).data
    cdef int16_t *scratch = <int16_t *>view_out(memory, I16).data
    with nogil:
        for i in range(rows.shape[0]):
            blocks.rows = indices + i * blocks.count
            natim_noise(c.variant).strata(&blocks, ends, scratch, to + i * 128 * NATIM_NOISE_STRATA)
    return out


def band_sums(cosines, weights):
    cdef Array c = view(cosines, F32), w = view(weights, F32)
    require(c.size % 64 == 0 and w.size % 64 == 0, "cosines and weights must have 64 bands")
    out = np.empty((w.size // 64, c.size // 64), np.float32)
    cdef float *to = <float *>view_out(out, F32).data
    with nogil:
        natim_noise(c.variant).band_sums(
            <float *>c.data, c.size // 64, <float *>w.data, w.size // 64, to
        )
    return out


def steps(image, valid):
    cdef Array a = view(image, REAL)
    require(a.ndim == 2, "image must have two axes")
    cdef const uint8_t *use = <uint8_t *>view(valid, BOOL | OPTIONAL, a.size).data
    out = np.empty((2, 3))
    cdef double *sums = <double *>view_out(out, F64).data
    with nogil:
        natim_noise(a.variant).steps(a.data, use, a.shape[0], a.shape[1], sums)
    return out


def layer(inputs, weights, bint rectify):
    cdef Array x = view(inputs, F32), w = view(weights, F32)
    require(x.ndim == 2 and w.ndim == 2, "inputs and weights must be matrices")
    require(w.shape[0] == 1 + x.shape[1], "weights must have biases, and a row for each input")
    require(w.shape[1] % NATIM_NOISE_GROUP == 0, "the outputs must come in whole groups")
    out = np.empty((x.shape[0], w.shape[1]), np.float32)
    cdef float *to = <float *>view_out(out, F32).data
    with nogil:
        natim_noise(x.variant).layer(
            <float *>x.data, <float *>w.data, x.shape[0], x.shape[1], w.shape[1],
            0 if rectify else -INFINITY, to,
        )
    return out
