"""Products of images with shifted copies; see csrc/correlation.h."""

import numpy as np

from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int64_t

from natim._kernels.core cimport Array, view, view_rows
from natim._kernels.rows cimport item, natim_rows

cdef extern from "correlation.h" nogil:
    ctypedef struct natim_correlation_kernels:
        void (*products)(natim_rows, int, int, const int64_t *, ptrdiff_t, ptrdiff_t, ptrdiff_t,
                         double *) noexcept nogil
    const natim_correlation_kernels *natim_correlation(int)


def products(stack, shifts, bint periodic, rows):
    """Sums of shape (images, terms), for int64 `shifts` of shape (terms, 1 or 2, 2)."""
    cdef Array a = view_rows(stack), s = view(shifts)
    cdef ptrdiff_t i, terms = s.shape[0], start = rows.start, stop = rows.stop
    result = np.empty((a.shape[0], terms))
    cdef double *r = <double *>view(result).data
    with nogil:
        for i in range(a.shape[0]):
            natim_correlation(a.variant).products(
                item(&a, i), s.shape[1] + 1, periodic, <int64_t *>s.data, terms, start, stop,
                r + i * terms)
    return result
