import math

import numpy as np

from libc.stdint cimport int32_t

from natim._kernels.core cimport Array, view

cdef extern from "wiener.h" nogil:
    enum: NATIM_WIENER_OCTAVES, NATIM_WIENER_RINGS, NATIM_WIENER_SHADES

    ctypedef struct natim_wiener_plane:
        Py_ssize_t height, width
        const void *y2
        const void *x2
        const void *twins
        const void *passed

    ctypedef struct natim_wiener_kernels:
        Py_ssize_t (*cells)(
            const natim_wiener_plane *, Py_ssize_t, int32_t *, int32_t *, double *
        ) noexcept nogil
        void (*power)(
            const natim_wiener_plane *, const int32_t *, const void *, int, const void *, double *
        ) noexcept nogil
        void (*law)(const natim_wiener_plane *, double, double, double, void *) noexcept nogil

    const natim_wiener_kernels *natim_wiener(int)


cdef const natim_wiener_kernels *describe(axes, passed, natim_wiener_plane *plane) except NULL:
    cdef Array y2 = view(axes.y2), x2 = view(axes.x2)
    plane.height, plane.width, plane.y2, plane.x2 = y2.size, x2.size, y2.data, x2.data
    plane.twins, plane.passed = view(axes.twins).data, view(passed).data
    return natim_wiener(y2.variant)


def cells(axes, passed):
    cdef natim_wiener_plane plane
    cdef const natim_wiener_kernels *kernels = describe(axes, passed, &plane)
    cdef Py_ssize_t used, rings
    rings = NATIM_WIENER_RINGS * (7 - math.floor(math.log2(min(axes.y2[1], axes.x2[1]))))
    size = rings * (1 if passed is None else NATIM_WIENER_OCTAVES * NATIM_WIENER_SHADES)
    lookup, cell = np.zeros(size, np.int32), np.empty((plane.height, plane.width), np.int32)
    sums = np.empty((min(size + 1, cell.size), 3))
    cdef Array table = view(lookup), numbers = view(cell), out = view(sums)
    with nogil:
        used = kernels.cells(
            &plane, rings, <int32_t *>table.data, <int32_t *>numbers.data, <double *>out.data
        )
    return cell, sums[1:used].T.copy()


def power(axes, cell, Py_ssize_t count, spectrum, variance):
    cdef natim_wiener_plane plane
    cdef const natim_wiener_kernels *kernels = describe(axes, None, &plane)
    sums = np.zeros(count + 1)
    cdef Array numbers = view(cell), c = view(spectrum), over = view(variance), out = view(sums)
    cdef Py_ssize_t i
    with nogil:
        for i in range(c.size // numbers.size):
            kernels.power(
                &plane, <int32_t *>numbers.data, <char *>c.data + i * numbers.size * c.itemsize,
                c.kind == b"c", over.data, <double *>out.data,
            )
    return sums[1:]


def law(axes, double m, double log_c, double ceiling):
    cdef natim_wiener_plane plane
    cdef const natim_wiener_kernels *kernels = describe(axes, None, &plane)
    variance = np.empty((plane.height, plane.width), axes.y2.dtype)
    cdef Array out = view(variance)
    with nogil:
        kernels.law(&plane, m, log_c, ceiling, out.data)
    return variance
