"""What surrounds the FFTs of a stack of images or volumes; see csrc/taper.h.

A stack's rows are contiguous and evenly spaced. `rows` is a slice of each image's rows.
"""

import numpy as np

from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int64_t

from natim._kernels.core cimport Array, view, view_rows
from natim._kernels.rows cimport item, natim_rows

cdef extern from "taper.h" nogil:
    ctypedef struct natim_taper_kernels:
        double (*pair)(natim_rows, natim_rows, double, const void *, const void *) noexcept nogil
        void (*part)(natim_rows, natim_rows, void *, ptrdiff_t, ptrdiff_t) noexcept nogil
        void (*pair_for_dct)(natim_rows, natim_rows, double, const int64_t *, ptrdiff_t) noexcept nogil
        void (*part_for_dct)(natim_rows, natim_rows, const void *, void *,
                             ptrdiff_t, ptrdiff_t) noexcept nogil
        void (*turn)(natim_rows, const void *, ptrdiff_t, ptrdiff_t) noexcept nogil
        void (*subtract)(natim_rows, double, const void *, const void *,
                         ptrdiff_t, ptrdiff_t) noexcept nogil
        double (*power)(natim_rows, natim_rows, int, ptrdiff_t, ptrdiff_t) noexcept nogil
        void (*laplacian)(natim_rows, natim_rows, const double *, const void *, const void *,
                          ptrdiff_t, ptrdiff_t) noexcept nogil
        void (*divide)(natim_rows, const void *, const void *, ptrdiff_t, ptrdiff_t) noexcept nogil
    const natim_taper_kernels *natim_taper(int)


def pair(strip, pairs, offset, down, along):
    cdef Array a = view_rows(strip), z = view_rows(pairs), d = view(down), w = view(along)
    cdef double *level = <double *>view(offset).data
    cdef ptrdiff_t i
    result = np.empty(a.shape[0])
    cdef double *r = <double *>view(result).data
    with nogil:
        for i in range(a.shape[0]):
            r[i] = natim_taper(a.variant).pair(item(&a, i), item(&z, i), level[i], d.data, w.data)
    return result


def pair_for_dct(stack, pairs, offset, order):
    """Of the rows listed in `order`, or of all if it is None."""
    cdef Array a = view_rows(stack), z = view_rows(pairs), rows = view(order)
    cdef double *level = <double *>view(offset).data
    cdef ptrdiff_t i, count = rows.size if rows.data else a.shape[1]
    with nogil:
        for i in range(a.shape[0]):
            natim_taper(a.variant).pair_for_dct(
                item(&a, i), item(&z, i), level[i], <int64_t *>rows.data, count)


def part(pairs, out, turns, rows):
    """The rows' real FFTs or, with `turns`, their DCTs."""
    cdef Array z = view_rows(pairs), o = view_rows(out), t = view(turns)
    cdef ptrdiff_t i, start = rows.start, stop = rows.stop
    scratch = np.empty(2 * z.shape[2])
    cdef void *line = view(scratch).data
    with nogil:
        for i in range(z.shape[0]):
            if t.data:
                natim_taper(z.variant).part_for_dct(
                    item(&z, i), item(&o, i), t.data, line, start, stop)
            else:
                natim_taper(z.variant).part(item(&z, i), item(&o, i), line, start, stop)


def turn(stack, turns, rows):
    """Along the last axis but one. A volume's planes may lie any distance apart."""
    cdef Array a = view_rows(stack), t = view(turns)
    cdef ptrdiff_t i, start = rows.start, stop = rows.stop
    cdef natim_rows plane
    with nogil:
        for i in range(a.shape[0]):
            plane = item(&a, i)
            for _ in range(plane.depth):
                natim_taper(a.variant).turn(plane, t.data, start, stop)
                plane.data = <char *>plane.data + a.step[1] * a.itemsize


def subtract(stack, scale, down, along, rows):
    cdef Array a = view_rows(stack), d = view(down), w = view(along)
    cdef double *s = <double *>view(scale).data
    cdef ptrdiff_t i, start = rows.start, stop = rows.stop
    with nogil:
        for i in range(a.shape[0]):
            natim_taper(a.variant).subtract(item(&a, i), s[i], d.data, w.data, start, stop)


def power(spectra, out, bint centred, rows):
    cdef Array a = view_rows(spectra), o = view_rows(out)
    cdef ptrdiff_t i, start = rows.start, stop = rows.stop
    result = np.empty(a.shape[0])
    cdef double *r = <double *>view(result).data
    with nogil:
        for i in range(a.shape[0]):
            r[i] = natim_taper(a.variant).power(item(&a, i), item(&o, i), centred, start, stop)
    return result


def laplacian(stack, out, weights, down, along, rows):
    cdef Array a = view_rows(stack), o = view_rows(out), d = view(down), w = view(along)
    cdef double[3] weight = [0, *weights][len(weights) - 2:]
    cdef ptrdiff_t i, start = rows.start, stop = rows.stop
    with nogil:
        for i in range(a.shape[0]):
            natim_taper(a.variant).laplacian(
                item(&a, i), item(&o, i), weight, d.data, w.data, start, stop)


def divide(stack, down, along, rows):
    cdef Array a = view_rows(stack), d = view(down), w = view(along)
    cdef ptrdiff_t i, start = rows.start, stop = rows.stop
    with nogil:
        for i in range(a.shape[0]):
            natim_taper(a.variant).divide(item(&a, i), d.data, w.data, start, stop)
