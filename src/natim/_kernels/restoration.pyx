"""Checked wrappers of csrc/restoration. restoration.pyi documents them."""

import math

import numpy as np

from libc.stdint cimport int32_t, int64_t

from natim._kernels.core cimport (
    C64, C128, F32, F64, I32, I64, OPTIONAL, REAL, RECORD, U8, Array, require, variant, view,
    view_out,
)


cdef extern from "restoration/shrink.h" nogil:
    enum: NATIM_SHRINK_CELL

    ctypedef struct natim_shrink_job:
        const void *noisy
        const void *pilot
        const void *variance
        const void *variance_map
        void *out
        Py_ssize_t height, width, tile_height, tile_width
        int row, column

    ctypedef struct natim_shrink_tile:
        int64_t top, left

    ctypedef struct natim_shrink_kernels:
        int lanes
        size_t (*scratch_bytes)(const natim_shrink_job *) noexcept nogil
        void (*tiles)(
            const natim_shrink_job *, const natim_shrink_tile *, Py_ssize_t, void *
        ) noexcept nogil

    const natim_shrink_kernels *natim_shrink(int)


CELL = NATIM_SHRINK_CELL


def lanes(Py_ssize_t itemsize):
    return natim_shrink(variant(itemsize)).lanes


def shrink(noisy, variance, out, corners, tile_shape, *, grid, pilot, variance_map):
    cdef Array image = view(noisy, REAL), places = view(corners, I64)
    require(image.ndim == 2 and image.size > 0, "noisy must be one image")
    require(places.ndim == 2 and places.shape[1] == 2, "corners must have the shape (tiles, 2)")
    cdef natim_shrink_job job
    job.height, job.width = image.shape[0], image.shape[1]
    cdef Py_ssize_t i, cells = math.ceil(job.height / CELL) * math.ceil(job.width / CELL)
    job.noisy = image.data
    job.pilot = view(pilot, image.type | OPTIONAL, image.size).data
    job.variance = view(variance, image.type, 64).data
    job.variance_map = view(variance_map, image.type | OPTIONAL, cells).data
    job.out = view_out(out, image.type, image.size).data
    job.tile_height, job.tile_width = tile_shape
    job.row, job.column = grid
    require(min(job.row, job.column) >= 0, "the grid is not valid")
    require(min(job.tile_height, job.tile_width) > 0, "tiles must not be empty")
    cdef const natim_shrink_tile *tiles = <natim_shrink_tile *>places.data
    for i in range(places.shape[0]):
        require(
            0 <= tiles[i].top < job.height and 0 <= tiles[i].left < job.width,
            "tiles must start inside the image",
        )
    cdef const natim_shrink_kernels *kernels = natim_shrink(image.variant)
    memory = np.empty(kernels.scratch_bytes(&job), np.uint8)
    cdef void *scratch = view_out(memory, U8).data
    with nogil:
        kernels.tiles(&job, tiles, places.shape[0], scratch)


cdef extern from "restoration/refine.h" nogil:
    enum: NATIM_REFINE_CELL, NATIM_REFINE_RIM, NATIM_REFINE_BAND
    enum: NATIM_REFINE_FEATURES, NATIM_REFINE_OUTPUTS

    ctypedef struct natim_refine_job:
        const void *noisy
        const void *draft
        const void *deviation
        const void *weights
        const void *biases
        void *out
        Py_ssize_t height, width

    ctypedef struct natim_refine_kernels:
        Py_ssize_t weights, biases
        size_t (*scratch_bytes)(const natim_refine_job *) noexcept nogil
        void (*rows)(const natim_refine_job *, Py_ssize_t, Py_ssize_t, void *) noexcept nogil
        void (*features)(const natim_refine_job *, void *) noexcept nogil

    const natim_refine_kernels *natim_refine(int)


RIM = NATIM_REFINE_RIM
BAND = NATIM_REFINE_BAND
OUTPUTS = NATIM_REFINE_OUTPUTS


cdef class Refiner:
    cdef readonly object shape, dtype
    cdef object arrays  # that `job` points into
    cdef natim_refine_job job
    cdef const natim_refine_kernels *kernels
    cdef int type

    def __cinit__(self, noisy, draft, deviation):
        cdef Array cells = view(deviation, REAL)
        require(cells.ndim == 2 and cells.size > 0, "deviation must have rows and columns of cells")
        self.shape = cells.shape[0] * NATIM_REFINE_CELL, cells.shape[1] * NATIM_REFINE_CELL
        self.job.height, self.job.width = self.shape
        cdef Py_ssize_t size = (self.job.height + 2 * RIM) * (self.job.width + 2 * RIM)
        self.job.noisy = view(noisy, cells.type, size).data
        self.job.draft = view(draft, cells.type, size).data
        self.job.deviation = cells.data
        self.arrays, self.dtype, self.type = (noisy, draft, deviation), deviation.dtype, cells.type
        self.kernels = natim_refine(cells.variant)

    def rows(self, weights, biases, out, Py_ssize_t first, Py_ssize_t last):
        cdef natim_refine_job job = self.job
        require(0 <= first <= last <= job.height, "the rows must be in the image")
        require(first % BAND == last % CELL == 0, "the rows must start a band and end a cell")
        job.weights = view(weights, self.type, self.kernels.weights).data
        job.biases = view(biases, self.type, self.kernels.biases).data
        job.out = view_out(out, self.type, job.height * job.width).data
        memory = np.empty(self.kernels.scratch_bytes(&job), np.uint8)
        cdef void *scratch = view_out(memory, U8).data
        with nogil:
            self.kernels.rows(&job, first, last, scratch)

    def features(self):
        cdef natim_refine_job job = self.job
        out = np.empty((job.height // 2, job.width // 2, NATIM_REFINE_FEATURES), self.dtype)
        job.out = view_out(out, self.type).data
        memory = np.empty(self.kernels.scratch_bytes(&job), np.uint8)
        cdef void *scratch = view_out(memory, U8).data
        with nogil:
            self.kernels.features(&job, scratch)
        return out


cdef extern from "restoration/blurred_cells.h" nogil:
    enum: NATIM_CELLS_OCTAVES, NATIM_CELLS_RINGS, NATIM_CELLS_GAINS

    ctypedef struct natim_cells_plane:
        Py_ssize_t height, width
        const void *y2
        const void *x2
        const void *multiplicity
        const void *transfer_power

    ctypedef struct natim_cell_sums:
        pass

    ctypedef struct natim_cells_kernels:
        Py_ssize_t (*cells)(
            const natim_cells_plane *, Py_ssize_t, int32_t *, int32_t *, natim_cell_sums *
        ) noexcept nogil
        void (*power)(
            const natim_cells_plane *, const int32_t *, const void *, int, const void *, double *
        ) noexcept nogil
        void (*law)(const natim_cells_plane *, double, double, double, void *) noexcept nogil

    const natim_cells_kernels *natim_cells(int)


CELL_SUMS = np.dtype([("count", float), ("squared_frequency", float), ("transfer_power", float)])


cdef class Frequencies:
    cdef readonly object y2, x2, multiplicity
    cdef natim_cells_plane plane
    cdef int type
    cdef Py_ssize_t itemsize, size

    def __cinit__(self, y2, x2, multiplicity):
        cdef Array down = view(y2, REAL), across = view(x2, down.type)
        require(min(down.size, across.size) > 1, "each axis needs two frequencies")
        self.y2, self.x2, self.multiplicity = y2, x2, multiplicity
        self.type, self.itemsize, self.size = down.type, down.itemsize, down.size * across.size
        self.plane.height, self.plane.width = down.size, across.size
        self.plane.y2, self.plane.x2, self.plane.transfer_power = down.data, across.data, NULL
        self.plane.multiplicity = view(multiplicity, down.type, across.size).data

    @property
    def nbytes(self):
        return self.y2.nbytes + 2 * self.x2.nbytes

    def cells(self, transfer_power):
        cdef const natim_cells_kernels *kernels = natim_cells(variant(self.itemsize))
        cdef natim_cells_plane plane = self.plane
        plane.transfer_power = view(transfer_power, self.type | OPTIONAL, self.size).data
        # From 2^5 down to two octaves under the lowest squared frequency.
        octaves = 7 - math.floor(math.log2(min(self.y2[1], self.x2[1], 1)))
        cdef Py_ssize_t used, rings = NATIM_CELLS_RINGS * octaves
        size = rings * (1 if transfer_power is None else NATIM_CELLS_OCTAVES * NATIM_CELLS_GAINS)
        lookup, cell = np.zeros(size, np.int32), np.empty((plane.height, plane.width), np.int32)
        sums = np.empty(min(size + 1, self.size), CELL_SUMS)
        cdef Array table = view_out(lookup, I32), numbers = view_out(cell, I32)
        cdef Array out = view_out(sums, RECORD)
        require(out.itemsize == sizeof(natim_cell_sums), "CELL_SUMS must match natim_cell_sums")
        with nogil:
            used = kernels.cells(
                &plane, rings, <int32_t *>table.data, <int32_t *>numbers.data,
                <natim_cell_sums *>out.data,
            )
        return Cells.of(self, cell, sums[1:used])

    def law(self, double m, double log_c, double ceiling):
        cdef const natim_cells_kernels *kernels = natim_cells(variant(self.itemsize))
        variance = np.empty((self.plane.height, self.plane.width), self.y2.dtype)
        cdef void *out = view_out(variance, self.type).data
        with nogil:
            kernels.law(&self.plane, m, log_c, ceiling, out)
        return variance


cdef class Cells:
    cdef readonly object number, count, log_k, transfer_power
    cdef Frequencies frequencies

    @staticmethod
    cdef Cells of(Frequencies frequencies, number, sums):
        cdef Cells cells = Cells.__new__(Cells)
        cells.frequencies, cells.number, cells.count = frequencies, number, sums["count"].copy()
        cells.log_k = np.log(sums["squared_frequency"] / cells.count) / 2
        cells.transfer_power = np.maximum(sums["transfer_power"] / cells.count, 1e-30)
        for table in number, cells.count, cells.log_k, cells.transfer_power:
            table.flags.writeable = False  # `power` trusts them as indices
        return cells

    @property
    def nbytes(self):
        return self.number.nbytes + 3 * self.count.nbytes

    def power(self, spectra, variance=None):
        cdef const int32_t *number = <int32_t *>view(self.number, I32).data
        cdef Frequencies grid = self.frequencies
        cdef const natim_cells_kernels *kernels = natim_cells(variant(grid.itemsize))
        cdef Array c = view(spectra, grid.type | (C64 if grid.type == F32 else C128))
        require(c.size % grid.size == 0, "spectra must have the shape of the frequencies")
        cdef const void *divisor = view(variance, grid.type | OPTIONAL, grid.size).data
        sums = np.zeros(len(self.count) + 1)
        cdef double *out = <double *>view_out(sums, F64).data
        cdef Py_ssize_t i
        with nogil:
            for i in range(c.size // grid.size):
                kernels.power(
                    &grid.plane, number, <char *>c.data + i * grid.size * c.itemsize,
                    c.type != grid.type, divisor, out,
                )
        return sums[1:]
