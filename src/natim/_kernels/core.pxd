cdef struct Array:
    void *data          # NULL for None
    int ndim
    Py_ssize_t itemsize
    Py_ssize_t size
    Py_ssize_t shape[6]
    Py_ssize_t step[6]  # strides, in items
    char kind           # "f" float, "c" complex, "u" unsigned, "i" signed, "b" bool
    int variant         # the kernel table for this dtype; integers get float64's

# The caller keeps the array alive while it uses the pointer.
cdef Array view(object array) except *      # C-contiguous
cdef Array view_rows(object array) except *  # only the last axis need be contiguous
cdef int variant(Py_ssize_t real_bytes) noexcept nogil
