"""natim's kernels for other projects' Cython code: see cython_api.pxd."""

from libc.math cimport isfinite
from libc.stdint cimport uint16_t

from natim._kernels.core cimport variant
from natim._kernels.d4 cimport natim_d4, natim_d4_kernels, natim_d4_plan
from natim._kernels.newton cimport NATIM_PLAIN, natim_newton, natim_nodes, natim_solution
from natim._kernels.radial cimport (
    NATIM_CENTRED, NATIM_COMPLEX, NATIM_FULL, NATIM_HALF, NATIM_QUADRANT,
    natim_radial, natim_rings, natim_rings_init,
)
from natim._kernels.spline cimport natim_spline, natim_spline_bank, natim_spline_size


cdef int depth(Py_ssize_t side, int levels) noexcept nogil:
    if levels != ALL_LEVELS:
        return levels
    levels = 0
    while side >> levels > 1:
        levels += 1
    return levels


cdef natim_d4_plan d4_plan(
    Py_ssize_t height, Py_ssize_t width, D4Layout layout, int levels, bint inverse
) noexcept nogil:
    cdef int down = depth(height, levels), across = depth(width, levels)
    if layout == PYRAMID:
        down = across = min(down, across)
    elif layout != STANDARD:
        down = -1
    return natim_d4_plan(height, width, down, across, layout == PYRAMID, inverse)


cdef Py_ssize_t d4_work_size(
    Py_ssize_t height, Py_ssize_t width, D4Layout layout, int levels
) noexcept nogil:
    cdef natim_d4_plan plan
    cdef const natim_d4_kernels *kernels
    cdef Py_ssize_t most = 0, shared
    cdef int job
    for job in range(4):  # either direction, in either type
        plan = d4_plan(height, width, layout, levels, job % 2)
        kernels = natim_d4(variant(4 if job < 2 else 8))
        shared = kernels.shared_size(&plan)
        if shared < 0:
            return BAD_ARGUMENT
        most = max(most, shared + kernels.scratch_size(&plan))
    return most


cdef int run_d4(natim_d4_plan plan, const real *source, real *target, real *work) noexcept nogil:
    cdef const natim_d4_kernels *kernels = natim_d4(variant(sizeof(real)))
    cdef Py_ssize_t shared = kernels.shared_size(&plan), size = plan.height * plan.width
    if shared < 0 or (source < target + size and target < source + size):
        return BAD_ARGUMENT
    kernels.transform(&plan, 1, source, target, work, work + shared)
    return OK


cdef int d4(
    const real *image, real *coefficients,
    Py_ssize_t height, Py_ssize_t width, D4Layout layout, int levels, real *work
) noexcept nogil:
    return run_d4(d4_plan(height, width, layout, levels, False), image, coefficients, work)


cdef int inverse_d4(
    const real *coefficients, real *image,
    Py_ssize_t height, Py_ssize_t width, D4Layout layout, int levels, real *work
) noexcept nogil:
    return run_d4(d4_plan(height, width, layout, levels, True), coefficients, image, work)


# `rings` holds the plan, then each slot's count, then the table.
cdef double *slot_counts(const void *rings) noexcept nogil:
    return <double *>(<natim_rings *>rings + 1)


cdef Py_ssize_t rings_bytes(Py_ssize_t height, Py_ssize_t width) noexcept nogil:
    cdef natim_rings plan
    if natim_rings_init(&plan, 1, height, width, NATIM_QUADRANT, False):
        return BAD_ARGUMENT
    return sizeof(plan) + plan.slots * sizeof(double) + plan.rows * plan.columns * sizeof(uint16_t)


cdef Py_ssize_t radial_work_size(Py_ssize_t height, Py_ssize_t width) noexcept nogil:
    cdef natim_rings plan
    if natim_rings_init(&plan, 1, height, width, NATIM_QUADRANT, False):
        return BAD_ARGUMENT
    return plan.slots + 2 * plan.columns


cdef int prepare_rings(
    void *rings, Py_ssize_t height, Py_ssize_t width, double *frequency, double *count, double *work
) noexcept nogil:
    cdef natim_rings *plan = <natim_rings *>rings
    cdef double *members = slot_counts(rings)
    cdef Py_ssize_t ring
    if natim_rings_init(plan, 1, height, width, NATIM_QUADRANT, False):
        return BAD_ARGUMENT
    plan.index = <uint16_t *>(members + plan.slots)
    natim_radial(variant(8)).index(plan, members, work, work + plan.slots)
    for ring in range(1, plan.slots - 1):
        count[ring - 1] = members[ring]
        frequency[ring - 1] = work[ring] / members[ring] / min(height, width)
    return OK


cdef int radial_mean(
    const void *rings, const real *spectrum, SpectrumLayout layout, double *mean, double *work
) noexcept nogil:
    cdef natim_rings plan = (<const natim_rings *>rings)[0]
    cdef double *members = slot_counts(rings)
    cdef int[4] codes = [NATIM_FULL, NATIM_CENTRED, NATIM_HALF, NATIM_COMPLEX]
    cdef Py_ssize_t[4] strides = [plan.width, plan.width, plan.columns, 2 * plan.columns]
    cdef Py_ssize_t ring
    if not 0 <= <int>layout < 4:
        return BAD_ARGUMENT
    plan.index = <uint16_t *>(members + plan.slots)  # the caller may have moved `rings`
    natim_radial(variant(sizeof(real))).sum(
        &plan, codes[<int>layout], spectrum, strides[<int>layout], 0, plan.rows,
        work, work + plan.slots,
    )
    for ring in range(1, plan.slots - 1):
        mean[ring - 1] = work[ring] / members[ring]
    return OK


cdef Py_ssize_t spline_gains_size(Py_ssize_t height, Py_ssize_t width, int levels) noexcept nogil:
    return natim_spline_size(height, width, levels)


cdef int prepare_spline(real *gains, Py_ssize_t height, Py_ssize_t width, int levels) noexcept nogil:
    cdef natim_spline_bank bank = natim_spline_bank(height, width, levels, gains)
    return natim_spline(variant(sizeof(real))).prepare(&bank)


cdef int spline_filter(
    const real *gains, Py_ssize_t height, Py_ssize_t width, int levels, int band,
    const real *spectrum, real *filtered
) noexcept nogil:
    cdef natim_spline_bank bank = natim_spline_bank(height, width, levels, <void *>gains)
    return natim_spline(variant(sizeof(real))).filter(
        &bank, band, spectrum, 1, filtered, height, width // 2 + 1
    )


cdef int spline_energies(
    const real *gains, Py_ssize_t height, Py_ssize_t width, int levels, const real *spectrum,
    double *energies
) noexcept nogil:
    cdef natim_spline_bank bank = natim_spline_bank(height, width, levels, <void *>gains)
    return natim_spline(variant(sizeof(real))).energies(&bank, spectrum, 1, energies)


cdef int fit_power_law(
    const double *squares, const double *log_k, const double *count, Py_ssize_t size, PowerLaw *fit
) noexcept nogil:
    cdef natim_nodes nodes
    cdef natim_solution best
    cdef Py_ssize_t i
    for i in range(size):
        if squares[i] < 0 or count[i] < 0 or not isfinite(squares[i] + count[i] + log_k[i]):
            return BAD_ARGUMENT
    nodes.law, nodes.size, nodes.count, nodes.log_k = NATIM_PLAIN, size, count, log_k
    nodes.u = nodes.v = NULL
    natim_newton(variant(8)).prepare(&nodes)
    if natim_newton(variant(8)).solve(&nodes, squares, 0, NULL, &best):
        return NO_FIT
    fit.m, fit.log_c = best.theta[0], best.theta[1]
    fit.log_likelihood, fit.log_occam = best.log_likelihood, best.log_occam
    for i in range(4):
        fit.covariance[i // 2][i % 2] = best.covariance[i // 2][i % 2]
    return OK
