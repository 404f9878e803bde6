"""Sums of powers over each image of a stack."""

import numpy as np

from natim._kernels.core cimport Array, view

cdef extern from "moments.h" nogil:
    enum: NATIM_SUM, NATIM_MAGNITUDES, NATIM_CUBES, NATIM_FOURTH_POWERS
    ctypedef struct natim_moments_kernels:
        void (*sums)(int, const void *, Py_ssize_t, Py_ssize_t, double *) noexcept nogil
    const natim_moments_kernels *natim_moments(int)

SUM, MAGNITUDES, CUBES, FOURTH_POWERS = NATIM_SUM, NATIM_MAGNITUDES, NATIM_CUBES, NATIM_FOURTH_POWERS


def sums(int term, stack):
    out = np.empty(len(stack))
    cdef Array x = view(stack), o = view(out)
    with nogil:
        natim_moments(x.variant).sums(term, x.data, o.size, x.size // o.size, <double *>o.data)
    return out
