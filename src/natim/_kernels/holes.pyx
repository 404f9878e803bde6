"""Checked wrappers of csrc/holes. holes.pyi documents them."""

import numpy as np

from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int32_t, uint8_t

from natim._kernels.core cimport (
    BOOL, C128, F32, F64, NATIM_FLOAT32, NATIM_FLOAT64, REAL, RECORD, U8, Array, natim_type,
    require, variant, view, view_out,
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


cdef extern from "holes/splines.h" nogil:
    ctypedef struct natim_grids:
        void *fine
        void *coarse
        Py_ssize_t height, width
        int periodic
        void *line

    ctypedef struct natim_splines_kernels:
        void (*prolong)(const natim_grids *) noexcept nogil
        void (*project)(const natim_grids *) noexcept nogil

    const natim_splines_kernels *natim_splines(int)


cdef tuple halved(images):
    require(images.size > 0, "splines need images")
    *batch, height, width = images.shape
    return (*batch, (height + 1) // 2, (width + 1) // 2)


cdef int transfer(Array fine, Array coarse, bint periodic, bint to_fine) except -1:
    cdef const natim_splines_kernels *kernels = natim_splines(fine.variant)
    cdef natim_grids grids
    grids.height, grids.width = fine.shape[fine.ndim - 2], fine.shape[fine.ndim - 1]
    line = np.empty(grids.width + 2)
    grids.periodic, grids.line = periodic, view_out(line, F64).data
    cdef Py_ssize_t i, count = fine.size // (grids.height * grids.width)
    with nogil:
        for i in range(count):
            grids.fine = <char *>fine.data + i * (fine.size // count) * fine.itemsize
            grids.coarse = <char *>coarse.data + i * (coarse.size // count) * fine.itemsize
            if to_fine:
                kernels.prolong(&grids)
            else:
                kernels.project(&grids)
    return 0


def prolong(coarse, fine, bint periodic):
    require(coarse.shape == halved(fine), "coarse must have half of each side")
    cdef Array out = view_out(fine, REAL)
    transfer(out, view(coarse, out.type), periodic, True)


def project(fine, bint periodic):
    coarse = np.empty(halved(fine), fine.dtype)
    transfer(view(fine, REAL), view_out(coarse, REAL), periodic, False)
    return coarse


cdef extern from "holes/toeplitz.h" nogil:
    ctypedef struct natim_toeplitz_kernels:
        size_t (*scratch_bytes)(Py_ssize_t) noexcept nogil
        void (*solve)(const double *, double *, Py_ssize_t, Py_ssize_t, void *) noexcept nogil

    const natim_toeplitz_kernels *natim_toeplitz(int)


def solve_toeplitz(columns, sides):
    cdef Array p = view(columns, C128), b = view_out(sides, C128)
    require(p.ndim == 2 and p.size > 0, "columns must have the shape (order, count)")
    require(sides.shape[sides.ndim - 2 :] == columns.shape, "sides must end in that shape")
    cdef const natim_toeplitz_kernels *kernels = natim_toeplitz(variant(8))
    memory = np.empty(kernels.scratch_bytes(p.shape[0]), np.uint8)
    cdef void *scratch = view_out(memory, U8).data
    cdef Py_ssize_t i
    with nogil:
        for i in range(b.size // p.size):
            kernels.solve(
                <double *>p.data, <double *>b.data + 2 * i * p.size, p.shape[0], p.shape[1], scratch
            )
