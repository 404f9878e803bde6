cdef extern from "d4.h" nogil:
    ctypedef struct natim_d4_plan:
        Py_ssize_t height, width
        int levels_y, levels_x, pyramid, inverse

    ctypedef struct natim_d4_kernels:
        Py_ssize_t shared_size(const natim_d4_plan *)
        Py_ssize_t scratch_size(const natim_d4_plan *)
        void transform(const natim_d4_plan *, Py_ssize_t, const void *, void *, void *, void *)
        int stage_count(const natim_d4_plan *)
        Py_ssize_t stage_pixels(const natim_d4_plan *, int)
        void stage(const natim_d4_plan *, int, int, int, const void *, void *, void *, void *)

    const natim_d4_kernels *natim_d4(int variant)
