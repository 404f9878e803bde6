/* Shrinkage in the undecimated 8 x 8 cosine filter bank, with mirrored edges. Each block is
   transformed, shrunk by one of two rules and transformed back; overlapping blocks are averaged.

   With C a band's coefficient in the noisy image, P the pilot's, and V the band's variance:
     no pilot      C if C^2 > V, and else 0
     a pilot       C P^2 / (P^2 + V)
   tests/reference/restoration.py has the exact rules. */
#ifndef NATIM_SHRINK_H
#define NATIM_SHRINK_H

#include "common/dispatch.h"

enum { NATIM_SHRINK_CELL = 4 }; /* the side of a cell of the variance map, in pixels */

typedef struct {
    const void *noisy;        /* (height, width) */
    const void *pilot;        /* like `noisy`: an earlier estimate, or NULL */
    const void *variance;     /* (8, 8), positive */
    const void *variance_map; /* a positive factor on `variance` for each cell, or NULL */
    void *out;                /* like `noisy`, and apart from it and from `pilot` */
    ptrdiff_t height, width;
    ptrdiff_t tile_height, tile_width; /* even */
    int row, column; /* use the blocks whose first rows and columns have these parities */
} natim_shrink_job;

/* A tile's first pixel, which is inside the image and at an even row and column. */
typedef struct {
    int64_t top, left;
} natim_shrink_tile;

typedef struct {
    int lanes; /* runs of tiles are cheapest in multiples of this */
    size_t (*scratch_bytes)(const natim_shrink_job *job);
    /* Writes these tiles of `out`, and no other pixel. */
    void (*tiles)(const natim_shrink_job *job, const natim_shrink_tile *tiles, ptrdiff_t count,
                  void *scratch);
} natim_shrink_kernels;

NATIM_FAMILY(natim_shrink)

#endif
