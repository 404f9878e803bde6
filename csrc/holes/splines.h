/* Quadratic B-splines on a grid of half the size, for the multilevel preconditioner.

   Along each axis, fine point j is 3/4 of coarse point j / 2 and 1/4 of the next nearest. Past its
   ends the coarse grid is periodic, or else repeats its last point. */
#ifndef NATIM_SPLINES_H
#define NATIM_SPLINES_H

#include "common/dispatch.h"

typedef struct {
    void *fine, *coarse;     /* contiguous; each coarse side is half the fine one, rounded up */
    ptrdiff_t height, width; /* of `fine` */
    int periodic;
    void *line; /* scratch for a coarse row and two more reals */
} natim_grids;

typedef struct {
    /* Adds the splines with the coefficients `coarse` to `fine`. */
    void (*prolong)(const natim_grids *grids);
    /* The adjoint: sets `coarse` to each spline's product with `fine`. */
    void (*project)(const natim_grids *grids);
} natim_splines_kernels;

NATIM_FAMILY(natim_splines)

#endif
