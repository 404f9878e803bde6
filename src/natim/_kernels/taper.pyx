"""Stacks of images or volumes made ready for a transform; see csrc/taper.h.

A stack's rows are contiguous and evenly spaced. `rows` is a slice of each image's rows.
"""

import numpy as np

from libc.stddef cimport ptrdiff_t
from libc.stdint cimport uint8_t

from natim._kernels.core cimport Array, view, view_rows

cdef extern from "taper.h" nogil:
    ctypedef struct natim_rows:
        void *data
        ptrdiff_t depth, height, width, stride
    ctypedef struct natim_taper_kernels:
        double (*excess)(natim_rows, ptrdiff_t, ptrdiff_t) noexcept nogil
        void (*taper)(natim_rows, natim_rows, double, double, const void *, const void *,
                      ptrdiff_t, ptrdiff_t) noexcept nogil
        void (*laplacian)(natim_rows, natim_rows, const double *, const void *, const void *,
                          ptrdiff_t, ptrdiff_t) noexcept nogil
        void (*divide)(natim_rows, const void *, const void *, ptrdiff_t, ptrdiff_t) noexcept nogil
        void (*relax)(natim_rows, const uint8_t *, void *) noexcept nogil
        void (*coarsen)(natim_rows, const uint8_t *, natim_rows, uint8_t *, void *) noexcept nogil
        void (*refine)(natim_rows, natim_rows, const uint8_t *) noexcept nogil
    const natim_taper_kernels *natim_taper(int)


cdef natim_rows item(const Array *a, ptrdiff_t i) noexcept nogil:
    cdef natim_rows r
    r.data = <char *>a.data + i * a.step[0] * a.itemsize
    r.depth = a.shape[1] if a.ndim == 4 else 1
    r.height, r.width, r.stride = a.shape[a.ndim - 2], a.shape[a.ndim - 1], a.step[a.ndim - 2]
    return r


def excess(stack, rows):
    cdef Array a = view_rows(stack)
    cdef ptrdiff_t i, start = rows.start, stop = rows.stop
    result = np.empty(a.shape[0])
    cdef double *r = <double *>view(result).data
    with nogil:
        for i in range(a.shape[0]):
            r[i] = natim_taper(a.variant).excess(item(&a, i), start, stop)
    return result


def taper(stack, out, first, excess, down, along, rows):
    cdef Array a = view_rows(stack), o = view_rows(out), d = view(down), w = view(along)
    cdef double *f = <double *>view(first).data
    cdef double *e = <double *>view(excess).data
    cdef ptrdiff_t i, start = rows.start, stop = rows.stop
    with nogil:
        for i in range(a.shape[0]):
            natim_taper(a.variant).taper(
                item(&a, i), item(&o, i), f[i], e[i], d.data, w.data, start, stop)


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


def coarsen(stack, valid):
    """The stack and its validity at half the size."""
    shape = (len(stack), *[(n + 1) // 2 for n in stack.shape[1:]])
    coarse, coarse_valid = np.empty(shape, stack.dtype), np.empty(shape, bool)
    lines = np.empty(2 * stack.shape[stack.ndim - 1] + 2)
    cdef Array a = view_rows(stack), v = view(valid), c = view(coarse), cv = view(coarse_valid)
    cdef void *scratch = view(lines).data
    cdef ptrdiff_t i
    with nogil:
        for i in range(a.shape[0]):
            natim_taper(a.variant).coarsen(
                item(&a, i), <uint8_t *>item(&v, i).data,
                item(&c, i), <uint8_t *>item(&cv, i).data, scratch)
    return coarse, coarse_valid


def refine(coarse, stack, valid, int sweeps):
    """Fill the holes of `stack` from `coarse`, and relax them."""
    line = np.empty(stack.shape[stack.ndim - 1])
    cdef Array a = view_rows(stack), v = view(valid), c = view(coarse)
    cdef void *scratch = view(line).data
    cdef ptrdiff_t i
    with nogil:
        for i in range(a.shape[0]):
            natim_taper(a.variant).refine(item(&c, i), item(&a, i), <uint8_t *>item(&v, i).data)
            for _ in range(sweeps):
                natim_taper(a.variant).relax(item(&a, i), <uint8_t *>item(&v, i).data, scratch)
