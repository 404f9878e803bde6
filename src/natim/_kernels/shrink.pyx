from natim._kernels.core cimport Array, view

cdef extern from "shrink.h" nogil:
    enum: NATIM_SHRINK_GROUP

    ctypedef struct natim_shrink_job:
        const void *noisy
        const void *pilot
        const void *variance
        void *out
        double growth
        Py_ssize_t height, width, tile_height, tile_width
        int step, row, column

    ctypedef struct natim_shrink_kernels:
        void (*tiles)(const natim_shrink_job *, Py_ssize_t, Py_ssize_t, void *) noexcept nogil

    size_t natim_shrink_scratch(const natim_shrink_job *)
    const natim_shrink_kernels *natim_shrink(int)

import numpy as np

GROUP = NATIM_SHRINK_GROUP


def tiles(noisy, pilot, variance, growth, out, tile_shape, grid, Py_ssize_t first, Py_ssize_t last):
    cdef Array a = view(noisy)
    cdef natim_shrink_job job
    job.noisy, job.pilot = a.data, view(pilot).data
    job.variance, job.out = view(variance).data, view(out).data
    job.height, job.width, job.growth = a.shape[0], a.shape[1], growth
    job.tile_height, job.tile_width = tile_shape
    job.step, job.row, job.column = grid
    scratch = np.empty(natim_shrink_scratch(&job), np.uint8)
    cdef void *room = view(scratch).data
    with nogil:
        natim_shrink(a.variant).tiles(&job, first, last, room)
