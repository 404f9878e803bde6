"""Ratio images of a stack of tests, against as many references or against one."""

import numpy as np

from natim._kernels.core cimport Array, view

cdef extern from "ratio.h" nogil:
    ctypedef struct natim_ratio_kernels:
        double (*ratios)(const void *, const void *, Py_ssize_t, void *) noexcept nogil
    const natim_ratio_kernels *natim_ratio(int)


def ratios(references, tests, out=None):
    sums = np.empty(len(tests))
    cdef Array r = view(references), t = view(tests), o = view(out)
    cdef double *sum = <double *>view(sums).data
    cdef Py_ssize_t i, n = t.size // t.shape[0], step = n * t.itemsize
    with nogil:
        for i in range(t.shape[0]):
            sum[i] = natim_ratio(t.variant).ratios(
                <char *>r.data + i % r.shape[0] * step, <char *>t.data + i * step, n,
                <char *>o.data + i * step if o.data else NULL,
            )
    return sums
