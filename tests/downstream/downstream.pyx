# cython: boundscheck=False
"""Another project's module, which calls every function of natim's Cython API without the GIL."""

import numpy as np

from natim cimport cython_api as nt
from natim.cython_api cimport real


cdef Py_ssize_t checked(Py_ssize_t status) except -1 nogil:
    if status < 0:
        with gil:
            raise ValueError(status)
    return status


def d4(const real[:, ::1] x, nt.D4Layout layout, int levels, bint inverse):
    cdef Py_ssize_t height = x.shape[0], width = x.shape[1]
    cdef real[:, ::1] out = np.empty_like(x)
    size = checked(nt.d4_work_size(height, width, layout, levels))
    cdef real[::1] work = np.empty_like(x, shape=size)
    with nogil:
        if inverse:
            checked(nt.inverse_d4(&x[0, 0], &out[0, 0], height, width, layout, levels, &work[0]))
        else:
            checked(nt.d4(&x[0, 0], &out[0, 0], height, width, layout, levels, &work[0]))
    return np.asarray(out)


def radial_mean(
    const real[:, ::1] spectrum, Py_ssize_t height, Py_ssize_t width, nt.SpectrumLayout layout
):
    cdef char[::1] rings = np.empty(checked(nt.rings_bytes(height, width)), np.int8)
    cdef double[::1] work = np.empty(nt.radial_work_size(height, width))
    cdef double[:, ::1] out = np.empty((3, min(height, width) // 2))
    with nogil:
        checked(nt.prepare_rings(&rings[0], height, width, &out[0, 0], &out[1, 0], &work[0]))
        checked(nt.radial_mean(&rings[0], &spectrum[0, 0], layout, &out[2, 0], &work[0]))
    return np.asarray(out)


def spline_band(const real[:, ::1] spectrum, Py_ssize_t width, int levels, int band):
    cdef Py_ssize_t height = spectrum.shape[0]
    size = checked(nt.spline_gains_size(height, width, levels))
    cdef real[::1] gains = np.empty_like(spectrum, shape=size)
    cdef real[:, ::1] out = np.empty_like(spectrum)
    cdef double[::1] energies = np.empty(levels + 1)
    with nogil:
        checked(nt.prepare_spline(&gains[0], height, width, levels))
        checked(nt.spline_filter(&gains[0], height, width, levels, band, &spectrum[0, 0], &out[0, 0]))
        checked(nt.spline_energies(&gains[0], height, width, levels, &spectrum[0, 0], &energies[0]))
    return np.asarray(out), np.asarray(energies)


def fit_power_law(const double[::1] squares, const double[::1] log_k, const double[::1] count):
    cdef nt.PowerLaw fit
    with nogil:
        checked(nt.fit_power_law(&squares[0], &log_k[0], &count[0], squares.shape[0], &fit))
    return fit
