"""Phase scrambling of a stack of spectra, with one key for each."""

from libc.stdint cimport uint64_t

from natim._kernels.core cimport Array, view

cdef extern from "phase.h" nogil:
    ctypedef struct natim_phase_kernels:
        void (*scramble)(void *, Py_ssize_t, Py_ssize_t, uint64_t, double) noexcept nogil
    const natim_phase_kernels *natim_phase(int)


def scramble(spectra, Py_ssize_t width, keys, double amount):
    cdef Array s = view(spectra)
    cdef const uint64_t *key = <uint64_t *>view(keys).data
    cdef Py_ssize_t i, step = s.size // s.shape[0] * s.itemsize
    with nogil:
        for i in range(s.shape[0]):
            natim_phase(s.variant).scramble(<char *>s.data + i * step, s.shape[1], width, key[i], amount)
