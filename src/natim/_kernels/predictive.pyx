import numpy as np

from libc.stdint cimport int64_t

from natim._kernels.core cimport Array, view

cdef extern from "predictive.h" nogil:
    enum: NATIM_NEIGHBOURS, NATIM_WEST, NATIM_CLASSES, NATIM_FEATURES

    ctypedef struct natim_residual_law:
        double top, outliers
        int whole, dof

    ctypedef struct natim_predictor:
        natim_residual_law law
        double contrast
        const void *weights
        const void *scale

    ctypedef struct natim_evidence:
        double *products
        void *examples
        Py_ssize_t capacity, stride, count

    ctypedef struct natim_predictive_kernels:
        Py_ssize_t (*scratch_size)(Py_ssize_t) nogil
        double (*scan)(const natim_predictor *, const void *, Py_ssize_t, const int64_t *, Py_ssize_t, natim_evidence *, void *) nogil
        void (*sample)(const natim_predictor *, void *, Py_ssize_t, Py_ssize_t, const void *, const void *, void *) nogil
        double (*score)(const natim_residual_law *, Py_ssize_t, const void *, const void *, const void *, void *, void *) nogil

    const natim_predictive_kernels *natim_predictive(int variant)

# The weight of the uniform distribution mixed into every pixel's: it bounds a hot pixel's cost.
OUTLIERS = 2.0**-18


cdef class Predictor:
    """The model at given parameters, for images of one dtype. Threads may share it."""

    cdef natim_predictor model
    cdef const natim_predictive_kernels *kernels
    cdef object weights, scale

    def __init__(self, top, bint whole, dof, contrast, weights, scale, dtype):
        self.weights = np.zeros((NATIM_CLASSES, NATIM_NEIGHBOURS), dtype)
        self.weights[:, :NATIM_WEST] = weights[..., :NATIM_WEST]
        self.weights[:, NATIM_WEST + 1 :] = weights[..., NATIM_WEST:]
        self.scale = np.array(scale, dtype).reshape(NATIM_FEATURES)
        cdef Array w = view(self.weights)
        self.model.law = natim_residual_law(top, OUTLIERS, whole, dof)
        self.model.contrast = contrast
        self.model.weights, self.model.scale = w.data, view(self.scale).data
        self.kernels = natim_predictive(w.variant)

    cdef scratch(self, image):
        return np.empty(self.kernels.scratch_size(image.shape[1]), self.scale.dtype)

    cdef double scan(self, image, rows, natim_evidence *evidence) except *:
        scratch = self.scratch(image)
        cdef Array x = view(image), y = view(rows), own = view(scratch)
        with nogil:
            return self.kernels.scan(&self.model, x.data, x.shape[1], <int64_t *> y.data, y.size, evidence, own.data)

    def log_likelihood(self, image, rows):
        return self.scan(image, rows, NULL)

    def evidence(self, image, rows, Py_ssize_t stride):
        products = np.zeros((NATIM_CLASSES, NATIM_NEIGHBOURS, NATIM_NEIGHBOURS))
        capacity = len(rows) * image.shape[1] // stride + 1
        examples = np.empty((NATIM_FEATURES + 2, capacity), self.scale.dtype)
        cdef natim_evidence found = natim_evidence(<double *> view(products).data, view(examples).data, capacity, stride, 0)
        self.scan(image, rows, &found)
        return products, examples[:, : found.count]

    def sample(self, image, noise, dither):
        scratch = self.scratch(image)
        cdef Array x = view(image), t = view(noise), u = view(dither), own = view(scratch)
        with nogil:
            self.kernels.sample(&self.model, x.data, x.shape[0], x.shape[1], t.data, u.data, own.data)


def score(top, bint whole, dof, value, prediction, log_scale):
    derivatives = np.empty((2, len(value)), value.dtype)
    cdef natim_residual_law law = natim_residual_law(top, OUTLIERS, whole, dof)
    cdef Array x = view(value), mean = view(prediction), scale = view(log_scale)
    cdef Array first = view(derivatives[0]), second = view(derivatives[1])
    cdef double total
    with nogil:
        total = natim_predictive(x.variant).score(&law, x.size, x.data, mean.data, scale.data, first.data, second.data)
    return total, derivatives[0], derivatives[1]
