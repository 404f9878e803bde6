/* Continues edges and textures into holes, by rounds of shrinkage in 8 x 8 cosine blocks.

   A round cuts the image into disjoint blocks, and takes only those with a missing pixel. One that
   overhangs the image is completed by mirroring its own part. With C a block's coefficients over
   their channel's level, each band has
     P = the mean over the channels of C^2, and 0 for the block's mean
     Q = (P + pooling * the sum of P in the four adjacent bands, mirrored at the ends) / threshold
   The weak part of the block has the coefficients C / (1 + Q^2), and no mean. `step` times that
   is taken from the missing pixels, and less where the block lies deep in a hole and knows little:
   the step is times the squared share of its 4 x 4 quarters in the image that hold a valid pixel.
   tests/reference/holes.py has the same in NumPy. */
#ifndef NATIM_CONTINUATION_H
#define NATIM_CONTINUATION_H

#include "runs.h"

typedef struct {
    int32_t row, column; /* from 0 to 7: blocks start here, modulo 8 */
    double threshold, step;
} natim_round;

typedef struct {
    natim_holes holes;
    void *image;     /* (channels, height, width) */
    natim_type type; /* float32 or float64, whichever variant does the sums */
    ptrdiff_t channels;
    const double *levels; /* one for each channel */
    double pooling;
} natim_continuation_job;

typedef struct {
    size_t (*scratch_bytes)(const natim_continuation_job *job, int threads);
    void (*round)(const natim_continuation_job *job, const natim_round *round, void *scratch,
                  int threads);
} natim_continuation_kernels;

NATIM_FAMILY(natim_continuation)

#endif
