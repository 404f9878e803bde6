"""Results come back as rows of doubles, laid out as the C structs are."""

import numpy as np

from libc.stdint cimport int64_t

from natim._kernels.core cimport Array, variant, view


cdef natim_nodes describe(nodes) except *:
    cdef natim_nodes out
    cdef Array count = view(nodes.count), log_k = view(nodes.log_k)
    cdef Array u = view(nodes.u), v = view(nodes.v)
    out.law = NATIM_PLAIN + (u.data != NULL) + (v.data != NULL)
    out.size = count.size
    out.count, out.log_k = <double *>count.data, <double *>log_k.data
    out.u, out.v = <double *>u.data, <double *>v.data
    with nogil:
        natim_newton(variant(8)).prepare(&out)
    return out


def solve(power, nodes, double resolution, bounds):
    cdef natim_nodes table = describe(nodes)
    cdef Array p = view(power), box = view(bounds)
    result = np.empty((p.shape[0], sizeof(natim_solution) // 8))
    found = np.empty(p.shape[0], bool)
    cdef Array out = view(result), ok = view(found)
    cdef Py_ssize_t i
    with nogil:
        for i in range(p.shape[0]):
            (<char *>ok.data)[i] = 0 == natim_newton(p.variant).solve(
                &table, <double *>p.data + i * table.size, resolution,
                <double *>box.data + 2 * i * table.law if box.data else NULL,
                <natim_solution *>out.data + i,
            )
    return result, found


def refine(power, nodes, bounds, theta):
    cdef natim_nodes table = describe(nodes)
    cdef Array p = view(power), box = view(bounds), t = view(theta)
    cdef double value
    with nogil:
        value = natim_newton(p.variant).refine(
            &table, <double *>p.data, <double *>box.data, <double *>t.data
        )
    return value


def evaluate(power, nodes, which, theta):
    cdef natim_nodes table = describe(nodes)
    cdef Array p = view(power), index = view(which), t = view(theta)
    result = np.zeros((index.size, sizeof(natim_derivatives) // 8))
    cdef Array out = view(result)
    cdef Py_ssize_t i
    with nogil:
        for i in range(index.size):
            natim_newton(p.variant).evaluate(
                &table, <double *>p.data + (<int64_t *>index.data)[i] * table.size,
                <double *>t.data + i * table.law, <natim_derivatives *>out.data + i,
            )
    return result
