/* The input of the learned pass. For kernel sources only. */
#ifndef NATIM_FEATURES_H
#define NATIM_FEATURES_H

#include "common/real.h"
#include "refine.h"

enum {
    CELL = NATIM_REFINE_CELL,
    FEATURES = NATIM_REFINE_FEATURES,
    /* A cell is compared with those up to 7 pixels up, down and right of it, and 8 to its left. */
    SEARCH_ROWS = 15,
    SEARCH_COLUMNS = 16,
    CANDIDATES = SEARCH_ROWS * SEARCH_COLUMNS,
};

/* A pass down the image, one row of cells at a time. */
typedef struct {
    const natim_refine_job *job;
    vreal *distances;   /* a ring buffer: (3 rows, cells, CANDIDATES) reals */
    ptrdiff_t measured; /* the next row of cells whose distances are to be measured; at first 0 */
} matcher;

INLINE ptrdiff_t matcher_reals(const natim_refine_job *job)
{
    return 3 * (job->width / CELL) * CANDIDATES;
}

/* Where pixel (y, x) is in the job's `noisy` and `draft`. */
INLINE ptrdiff_t within_rim(const natim_refine_job *job, ptrdiff_t y, ptrdiff_t x)
{
    return (y + NATIM_REFINE_RIM) * (job->width + 2 * NATIM_REFINE_RIM) + x + NATIM_REFINE_RIM;
}

/* Writes the two rows of (width / 2, FEATURES) that a row of cells makes. Rows must rise. */
void VARIANT(natim_refine_features)(matcher *m, ptrdiff_t cell_row, real *const out[2]);

#endif
