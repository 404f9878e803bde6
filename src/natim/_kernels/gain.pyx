"""Real gains on stacks of spectra."""

import numpy as np

from libc.stdint cimport uint16_t

from natim._kernels.core cimport Array, view

cdef extern from "gain.h" nogil:
    ctypedef struct natim_gain_plan:
        Py_ssize_t height, width
        int sectors, steps
        const uint16_t *direction
        int isotropic
    ctypedef struct natim_gain_kernels:
        void (*power_law)(const void *, Py_ssize_t, double, void *) noexcept nogil
        int (*tilt)(const natim_gain_plan *, const void *, const void *, Py_ssize_t, void *, double *) noexcept nogil
    const natim_gain_kernels *natim_gain(int)
    Py_ssize_t natim_gain_scratch(int)


def tilt(spectra, out, Py_ssize_t width, deltas, log_frequency, direction, int sectors, int steps, bint isotropic):
    """One delta for each image, whose channels follow one another. True where all was finite."""
    amplitudes = np.empty_like(log_frequency)
    scratch, finite = np.empty(natim_gain_scratch(steps)), np.empty(len(deltas), bool)
    cdef Array s = view(spectra), o = view(out), logs = view(log_frequency), a = view(amplitudes)
    cdef Array work = view(scratch), good = view(finite)
    cdef const double *delta = <double *>view(deltas).data
    cdef natim_gain_plan plan = natim_gain_plan(
        s.shape[1], width, sectors, steps, <uint16_t *>view(direction).data, isotropic
    )
    cdef Py_ssize_t i, step = s.size // good.size * s.itemsize
    with nogil:
        for i in range(good.size):
            if i == 0 or delta[i] != delta[i - 1]:
                natim_gain(s.variant).power_law(logs.data, logs.size, -delta[i] / 2, a.data)
            (<char *>good.data)[i] = not natim_gain(s.variant).tilt(
                &plan, a.data, <char *>s.data + i * step, s.shape[0] // good.size,
                <char *>o.data + i * step, <double *>work.data,
            )
    return finite
