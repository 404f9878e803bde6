/* The layers of the learned pass, on rows of (pixels, channels). For kernel sources only.
   Channel counts are multiples of 16, so that a pixel is whole vectors. */
#ifndef NATIM_LAYERS_H
#define NATIM_LAYERS_H

#include "common/real.h"

enum {
    TILE = 4,           /* a convolution makes TILE x TILE pixels at a time, */
    SPAN = TILE + 2,    /* from SPAN x SPAN */
    CHUNK = 16,         /* tiles that share a pass over the weights */
    MOST_CHANNELS = 48,
    LAYER_SCRATCH = 2 * SPAN * SPAN * (CHUNK + 1) * MOST_CHANNELS, /* reals, zero at first */
};

typedef struct {
    const real *weights, *biases;
    int inputs, outputs; /* channels */
} filters;

/* A 3 x 3 convolution of TILE rows, of `tiles` * TILE pixels each. `in` holds a row more above and
   below, and a pixel more at each end. The weights are (SPAN, SPAN, inputs, outputs): G w G^T, with
   Winograd's matrix G. A residual layer gives x + convolution(max(x, 0)). */
void VARIANT(natim_convolve)(const filters *f, int is_residual, const real *const in[SPAN],
                             real *const out[TILE], ptrdiff_t tiles, real *scratch);

/* Makes one pixel of each 2 x 2, for a row of `tiles` * TILE. The weights are
   (2, 2, inputs, outputs). */
void VARIANT(natim_halve)(const filters *f, const real *const in[2], real *out, ptrdiff_t tiles);

/* Makes two pixels of each of `tiles` * TILE, and adds `skipped` to them. The weights are
   (2, 2, inputs, outputs), and `parity` is that of the row that is made. */
void VARIANT(natim_double)(const filters *f, int parity, const real *in, const real *skipped,
                           real *out, ptrdiff_t tiles);

/* A 1 x 1 convolution of a row of `tiles` * TILE pixels. The weights are (inputs, outputs). */
void VARIANT(natim_mix)(const filters *f, const real *in, real *out, ptrdiff_t tiles);

#endif
