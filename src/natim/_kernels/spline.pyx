"""The spline filter bank. `bank` is a natim._spline.bank.Bank, and the arrays are stacks."""

from natim._kernels.core cimport Array, view


cdef natim_spline_bank unpack(bank) except *:
    return natim_spline_bank(bank.height, bank.width, bank.levels, view(bank.gains).data)


cdef check(int status):
    if status:
        raise ValueError("the band or its grid does not fit the filter bank")


def reach(length, band):
    return natim_spline_reach(length, band)


def size(height, width, levels):
    return natim_spline_size(height, width, levels)


def prepare(bank):
    cdef natim_spline_bank b = unpack(bank)
    cdef int kind = view(bank.gains).variant, status
    with nogil:
        status = natim_spline(kind).prepare(&b)
    check(status)


def filter(bank, int band, spectra, grids):
    cdef natim_spline_bank b = unpack(bank)
    cdef Array s = view(spectra), g = view(grids)
    cdef int status
    with nogil:
        status = natim_spline(s.variant).filter(&b, band, s.data, s.shape[0], g.data, g.shape[1], g.shape[2])
    check(status)


def gather(bank, int band, grids, spectra):
    cdef natim_spline_bank b = unpack(bank)
    cdef Array s = view(spectra), g = view(grids)
    cdef int status
    with nogil:
        status = natim_spline(s.variant).gather(&b, band, g.data, g.shape[1], g.shape[2], s.data, s.shape[0])
    check(status)


def energies(bank, spectra, out):
    cdef natim_spline_bank b = unpack(bank)
    cdef Array s = view(spectra), o = view(out)
    cdef int status
    with nogil:
        status = natim_spline(s.variant).energies(&b, s.data, s.shape[0], <double *>o.data)
    check(status)
