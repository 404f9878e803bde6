"""Checked wrappers of csrc/holes. holes.pyi documents them."""

import numpy as np

from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int32_t, uint8_t

from natim._kernels.core cimport (
    BOOL, F32, F64, NATIM_FLOAT32, NATIM_FLOAT64, REAL, RECORD, U8, Array, natim_type, require,
    variant, view, view_out,
)


cdef extern from "holes/runs.h" nogil:
    ctypedef struct natim_run:
        pass

    ctypedef struct natim_holes:
        Py_ssize_t height, width
        const uint8_t *valid
        const natim_run *runs
        Py_ssize_t count

    Py_ssize_t natim_find_runs(const uint8_t *, Py_ssize_t, Py_ssize_t, natim_run *, Py_ssize_t)


cdef extern from "holes/smooth_fill.h" nogil:
    ctypedef struct natim_tap:
        pass

    ctypedef struct natim_smooth_fill_kernels:
        double (*interpolate)(const natim_holes *, void *, Py_ssize_t *) noexcept nogil
        void (*sweep)(const natim_holes *, void *, const natim_tap *, Py_ssize_t) noexcept nogil

    const natim_smooth_fill_kernels *natim_smooth_fill(int)


cdef extern from "holes/continuation.h" nogil:
    ctypedef struct natim_round:
        int32_t row, column

    ctypedef struct natim_continuation_job:
        natim_holes holes
        void *image
        natim_type type
        Py_ssize_t channels
        const double *levels
        double pooling

    ctypedef struct natim_continuation_kernels:
        size_t (*scratch_bytes)(const natim_continuation_job *, int) noexcept nogil
        void (*round)(
            const natim_continuation_job *, const natim_round *, void *, int
        ) noexcept nogil

    const natim_continuation_kernels *natim_continuation(int)


TAP = np.dtype([("dy", np.int32), ("dx", np.int32), ("weight", float)])
ROUND = np.dtype([("row", np.int32), ("column", np.int32), ("threshold", float), ("step", float)])


cdef class Holes:
    cdef readonly object valid
    cdef readonly Py_ssize_t count
    cdef object runs
    cdef natim_holes holes

    def __cinit__(self, valid):
        cdef Array use = view(valid, BOOL)
        require(use.ndim == 2 and use.size > 0, "valid must be one image")
        cdef Py_ssize_t height = use.shape[0], width = use.shape[1]
        self.valid, self.count = valid, use.size - np.count_nonzero(valid)
        # Each run ends at a valid pixel, or at the end of its row.
        cdef Py_ssize_t capacity = min(self.count, use.size - self.count + height)
        self.runs = np.empty(capacity * sizeof(natim_run), np.uint8)
        cdef natim_run *runs = <natim_run *>view_out(self.runs, U8).data
        self.holes.height, self.holes.width = height, width
        self.holes.valid, self.holes.runs = <uint8_t *>use.data, runs
        with nogil:
            self.holes.count = natim_find_runs(self.holes.valid, height, width, runs, capacity)

    def interpolate(self, image):
        cdef Array pixels = view_out(image, REAL, self.valid.size)
        memory = np.empty(2 * self.holes.width * sizeof(Py_ssize_t), np.uint8)
        cdef Py_ssize_t *scratch = <Py_ssize_t *>view_out(memory, U8).data
        cdef double depth
        with nogil:
            depth = natim_smooth_fill(pixels.variant).interpolate(&self.holes, pixels.data, scratch)
        return depth

    def relax(self, image, taps, int sweeps):
        cdef Array pixels = view_out(image, REAL, self.valid.size), stencil = view(taps, RECORD)
        require(stencil.itemsize == sizeof(natim_tap), "taps must be of the dtype TAP")
        for _ in range(sweeps):
            with nogil:
                natim_smooth_fill(pixels.variant).sweep(
                    &self.holes, pixels.data, <natim_tap *>stencil.data, stencil.size
                )
            PyErr_CheckSignals()

    def shrink(self, channels, levels, rounds, double pooling, int threads):
        cdef Array table = view(rounds, RECORD), scales = view(levels, F64)
        cdef Array pixels = view_out(channels, REAL, scales.size * self.valid.size)
        require(table.itemsize == sizeof(natim_round), "rounds must be of the dtype ROUND")
        require(min(scales.size, threads) > 0, "there must be a channel and a thread")
        cdef natim_continuation_job job
        job.holes, job.image, job.channels = self.holes, pixels.data, scales.size
        job.type = NATIM_FLOAT32 if pixels.type == F32 else NATIM_FLOAT64
        job.levels, job.pooling = <double *>scales.data, pooling
        # Single precision serves any image: each block is taken less its first pixel.
        cdef const natim_continuation_kernels *kernels = natim_continuation(variant(4))
        memory = np.empty(kernels.scratch_bytes(&job, threads), np.uint8)
        cdef void *scratch = view_out(memory, U8).data
        cdef const natim_round *turn = <natim_round *>table.data
        for _ in range(table.size):
            require(0 <= turn.row < 8 and 0 <= turn.column < 8, "a grid starts at 0 to 7")
            with nogil:
                kernels.round(&job, turn, scratch, threads)
            PyErr_CheckSignals()
            turn += 1
