"""Holes in stacks of images or volumes; see csrc/fill.h."""

import numpy as np

from libc.stddef cimport ptrdiff_t
from libc.stdint cimport uint8_t

from natim._kernels.core cimport Array, view, view_rows
from natim._kernels.rows cimport item, natim_rows

cdef extern from "fill.h" nogil:
    ctypedef struct natim_fill_kernels:
        void (*relax)(natim_rows, const uint8_t *, void *) noexcept nogil
        void (*coarsen)(natim_rows, const uint8_t *, natim_rows, uint8_t *, void *) noexcept nogil
        void (*refine)(natim_rows, natim_rows, const uint8_t *) noexcept nogil
    const natim_fill_kernels *natim_fill(int)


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
            natim_fill(a.variant).coarsen(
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
            natim_fill(a.variant).refine(item(&c, i), item(&a, i), <uint8_t *>item(&v, i).data)
            for _ in range(sweeps):
                natim_fill(a.variant).relax(item(&a, i), <uint8_t *>item(&v, i).data, scratch)
