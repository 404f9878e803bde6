/* Many small Hermitian Toeplitz systems, solved by Gohberg and Semencul's formula.

   With p the first column of a matrix's inverse over the square root of its first entry, and
   q = (0, conj p[n - 1], ..., conj p[1]), the inverse is P P* - Q Q*. Here P and Q are the lower
   triangular Toeplitz matrices whose first columns are p and q. */
#ifndef NATIM_TOEPLITZ_H
#define NATIM_TOEPLITZ_H

#include "common/dispatch.h"

typedef struct {
    size_t (*scratch_bytes)(ptrdiff_t order);
    /* `p` and `sides` are (order, count) complex doubles, with one system in each column. Each
       right-hand side is replaced by its solution. */
    void (*solve)(const double *p, double *sides, ptrdiff_t order, ptrdiff_t count, void *scratch);
} natim_toeplitz_kernels;

NATIM_FAMILY_DOUBLE_ONLY(natim_toeplitz)

#endif
