"""The choice of instruction set, and arrays as C pointers.

Typed memoryviews would do too, at ten times the build time and a microsecond an argument.
"""

import os

from cpython.buffer cimport PyBUF_C_CONTIGUOUS, PyBUF_FORMAT, PyBUF_STRIDES
from cpython.buffer cimport PyBuffer_Release, PyObject_GetBuffer
from libc.string cimport memset, strchr

cdef extern from "dispatch.h" nogil:
    enum: NATIM_BASELINE, NATIM_AVX2, NATIM_F32, NATIM_F64
    bint natim_has_avx2()

cdef int chosen = NATIM_BASELINE


def available():
    return ("baseline", "avx2") if natim_has_avx2() else ("baseline",)


def instruction_set():
    """Name the kernels in use: "avx2" (with FMA) or "baseline".

    The fastest that the processor runs, unless the environment variable NATIM_ISA names another.
    """
    return "avx2" if chosen == NATIM_AVX2 else "baseline"


def use(name):
    global chosen
    if name not in available():
        raise ValueError(f"NATIM_ISA must be one of {available()} on this processor, not {name!r}")
    chosen = NATIM_AVX2 if name == "avx2" else NATIM_BASELINE


use(os.environ.get("NATIM_ISA") or ("avx2" if natim_has_avx2() else "baseline"))


cdef int variant(Py_ssize_t real_bytes) noexcept nogil:
    return chosen + (NATIM_F32 if real_bytes == 4 else NATIM_F64)


cdef extern from "Python.h":
    bint PY_LITTLE_ENDIAN


cdef char kind_of(const char *code) except 0:
    # NumPy spells out the native order after a byte swap, as FITS data often has had.
    if code[0] == (c'<' if PY_LITTLE_ENDIAN else c'>'):
        code += 1
    if code[0] == b"Z":
        return b"c"
    if strchr(b"fd", code[0]):
        return b"f"
    if strchr(b"BHILQ", code[0]):
        return b"u"
    if strchr(b"bhilq", code[0]):
        return b"i"
    if code[0] == b"?":
        return b"b"
    raise TypeError(f"kernels take aligned native numbers, not the format {code.decode()!r}")


cdef Array describe(object array, int flags) except *:
    cdef Array a
    cdef Py_buffer buffer
    cdef int axis
    memset(&a, 0, sizeof(a))
    if array is None:
        return a
    PyObject_GetBuffer(array, &buffer, flags | PyBUF_FORMAT)
    try:
        if buffer.ndim > 6:
            raise ValueError("kernels take at most six axes")
        a.data, a.ndim, a.itemsize = buffer.buf, buffer.ndim, buffer.itemsize
        a.size = buffer.len // buffer.itemsize
        a.kind = kind_of(buffer.format)
        for axis in range(a.ndim):
            a.shape[axis] = buffer.shape[axis]
            a.step[axis] = buffer.strides[axis] // buffer.itemsize
    finally:
        PyBuffer_Release(&buffer)
    a.variant = variant(a.itemsize // 2 if a.kind == b"c" else a.itemsize if a.kind == b"f" else 8)
    return a


cdef Array view(object array) except *:
    return describe(array, PyBUF_C_CONTIGUOUS)


cdef Array view_rows(object array) except *:
    cdef Array a = describe(array, PyBUF_STRIDES)
    if a.ndim and a.shape[a.ndim - 1] > 1 and a.step[a.ndim - 1] != 1:
        raise ValueError("kernels need contiguous rows")
    return a
