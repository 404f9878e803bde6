"""The linear map, the vignette and the rounding."""

from libc.math cimport INFINITY

from natim._kernels.core cimport Array, view, view_rows

cdef extern from "display.h" nogil:
    ctypedef struct natim_display_map:
        double scale, offset, background
        int rounded
    ctypedef struct natim_display_kernels:
        void (*window)(Py_ssize_t, Py_ssize_t, double, void *) noexcept nogil
        void (*widen)(const void *, Py_ssize_t, double *) noexcept nogil
        void (*show)(const void *, void *, Py_ssize_t, Py_ssize_t, Py_ssize_t, Py_ssize_t, const void *, natim_display_map) noexcept nogil
    const natim_display_kernels *natim_display(int)


def window(Py_ssize_t height, double taper, weights):
    cdef Array w = view(weights)
    with nogil:
        natim_display(w.variant).window(height, w.shape[1], taper, w.data)


def extremes(values):
    cdef Array x = view(values)
    cdef double[2] found = [INFINITY, -INFINITY]
    with nogil:
        natim_display(x.variant).widen(x.data, x.size, found)
    return found[0], found[1]


def show(stack, out, Py_ssize_t first, Py_ssize_t height, weights, double scale, offsets, backgrounds, bint rounded):
    """`stack` and `out` hold the same rows of each image, which has its own offset and background."""
    cdef Array x = view_rows(stack), o = view_rows(out), w = view(weights)
    cdef const double *offset = <double *>view(offsets).data
    cdef const double *background = <double *>view(backgrounds).data
    cdef Py_ssize_t i
    with nogil:
        for i in range(x.shape[0]):
            natim_display(x.variant).show(
                <char *>x.data + i * x.step[0] * x.itemsize, <char *>o.data + i * o.step[0] * o.itemsize,
                first, x.shape[1], height, x.shape[2], w.data,
                natim_display_map(scale, offset[i], background[i], rounded),
            )
