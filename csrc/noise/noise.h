/* The statistics from which an image's noise is inferred. Images are reals; all that comes from
   their blocks is in single precision. tests/reference/noise.py has the exact definitions. */
#ifndef NATIM_NOISE_H
#define NATIM_NOISE_H

#include "common/dispatch.h"

enum { NATIM_NOISE_STRATA = 6, NATIM_NOISE_GROUP = 48 };

/* Some of the blocks of one image. */
typedef struct {
    const float *cosines; /* (any number, 64) */
    const float *gain;    /* a factor on each block's cosines */
    const int64_t *rows;  /* the blocks to use */
    ptrdiff_t count;      /* of `rows`, at least 1 */
} natim_noise_blocks;

typedef struct {
    /* For each 8 x 8 block that starts at multiples of `step`: its 64 orthonormal cosine
       coefficients, and how many of its 56 pairs of neighbours in a row are equal. */
    void (*cosines)(const void *image, ptrdiff_t height, ptrdiff_t width, ptrdiff_t step,
                    float *cosines, int32_t *repeats);
    /* Sorts the blocks into strata, from the quietest to the loudest, and writes each band's mean
       square and mean magnitude in each to `out` (2, STRATA, 64). `ends` has the rank of each
       stratum's last block. A band's strata are chosen by the bands of other parities, so that the
       choice does not bias it. `scratch` holds 4 * count numbers. */
    void (*strata)(const natim_noise_blocks *, const int64_t *ends, int16_t *scratch, float *out);
    /* out (sums, count) = weights (sums, 64) times the squares of cosines (count, 64) */
    void (*band_sums)(const float *cosines, ptrdiff_t count, const float *weights, ptrdiff_t sums,
                      float *out);
    /* For the steps to the next pixel down, and then across: the number of valid ones, and the sums
       of their second and fourth powers about their mean. `valid` may be NULL. */
    void (*steps)(const void *image, const uint8_t *valid, ptrdiff_t height, ptrdiff_t width,
                  double *sums);
    /* out (rows, outputs) = weights[0] + in (rows, inputs) @ weights[1:], and at least `least`.
       `outputs` is a multiple of GROUP. */
    void (*layer)(const float *in, const float *weights, ptrdiff_t rows, ptrdiff_t inputs,
                  ptrdiff_t outputs, float least, float *out);
} natim_noise_kernels;

NATIM_FAMILY(natim_noise)

#endif
