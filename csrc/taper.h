/* What surrounds the transform in an estimate of a spectrum. */
#ifndef NATIM_TAPER_H
#define NATIM_TAPER_H

#include "dispatch.h"

/* An image or a volume. Rows are numbered through all the planes, `stride` reals apart. */
typedef struct {
    void *data;
    ptrdiff_t depth, height, width, stride;
} natim_rows;

/* Each works on rows `start` to `stop`. A separable table is passed as `down`, one real a row,
 * and `along`, one real a column. */
typedef struct {
    /* The sum of the pixels' differences from the very first: exactly 0 for a constant image. */
    double (*excess)(natim_rows image, ptrdiff_t start, ptrdiff_t stop);
    /* out = (image - mean) * down * along, where mean = first + excess. May work in place. */
    void (*taper)(natim_rows image, natim_rows out, double first, double excess, const void *down,
                  const void *along, ptrdiff_t start, ptrdiff_t stop);
    /* out = down * along * the second differences, summed with a weight for each of the three
     * axes; 0 on the border. */
    void (*laplacian)(natim_rows image, natim_rows out, const double weight[3], const void *down,
                      const void *along, ptrdiff_t start, ptrdiff_t stop);
    /* image /= down + along. */
    void (*divide)(natim_rows image, const void *down, const void *along, ptrdiff_t start,
                   ptrdiff_t stop);
    /* One step towards Laplace's equation: row by row, each pixel whose byte in `valid` is 0
     * becomes the mean of its neighbours. `line` is scratch for a row. */
    void (*relax)(natim_rows image, const uint8_t *valid, void *line);
    /* The means of the valid pixels in blocks of 2 along each axis; valid where there are any.
     * `lines` is scratch for two rows, each one longer than the image's. */
    void (*coarsen)(natim_rows image, const uint8_t *valid, natim_rows coarse,
                    uint8_t *coarse_valid, void *lines);
    /* Gives each pixel that is not valid its block's value. */
    void (*refine)(natim_rows coarse, natim_rows image, const uint8_t *valid);
} natim_taper_kernels;

NATIM_FAMILY(natim_taper)

#endif
