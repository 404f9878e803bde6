import numpy as np

from libc.stdint cimport int64_t

from natim._kernels.core cimport Array, view

cdef extern from "fold.h" nogil:
    enum: NATIM_CELL_NODES

    ctypedef struct natim_fold_axis:
        Py_ssize_t cells
        const int64_t *first_member
        const int64_t *first_node
        const double *basis

    ctypedef struct natim_fold_plan:
        natim_fold_axis y, x
        Py_ssize_t height
        int is_complex, sides

    ctypedef struct natim_fold_kernels:
        Py_ssize_t (*scratch_size)(const natim_fold_plan *) nogil
        void (*fold)(
            const natim_fold_plan *, const void *, Py_ssize_t, Py_ssize_t, double *, double *
        ) nogil

    const natim_fold_kernels *natim_fold(int variant)

CELL_NODES = NATIM_CELL_NODES


cdef natim_fold_axis describe(axis) except *:
    cdef Array members = view(axis.first_member), nodes = view(axis.first_node)
    cdef Array basis = view(axis.basis)
    return natim_fold_axis(
        members.size - 1, <int64_t *>members.data, <int64_t *>nodes.data, <double *>basis.data
    )


def fold(planes, y, x, int sides, rows):
    """The power in the slice `rows` of y's members, at every node: (count, y nodes, x nodes)."""
    cdef Array a = view(planes)
    cdef natim_fold_plan plan = natim_fold_plan(
        describe(y), describe(x), a.shape[1], a.kind == b"c", sides
    )
    cdef const natim_fold_kernels *kernels = natim_fold(a.variant)
    result = np.zeros((a.shape[0], len(y.k), len(x.k)))
    scratch = np.empty(kernels.scratch_size(&plan))
    cdef Array out = view(result), work = view(scratch)
    cdef Py_ssize_t i, begin = rows.start, end = rows.stop
    cdef Py_ssize_t plane_bytes = a.shape[1] * a.shape[2] * a.itemsize
    with nogil:
        for i in range(a.shape[0]):
            kernels.fold(
                &plan, <char *>a.data + i * plane_bytes, begin, end,
                <double *>out.data + i * out.shape[1] * out.shape[2], <double *>work.data,
            )
    return result
