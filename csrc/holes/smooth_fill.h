/* Smooth fills of narrow holes, in place. Images are (height, width), and contiguous. */
#ifndef NATIM_SMOOTH_FILL_H
#define NATIM_SMOOTH_FILL_H

#include "runs.h"

/* One of a stencil's weights, which it has at both (dy, dx) and (-dy, -dx). */
typedef struct {
    int32_t dy, dx;
    double weight;
} natim_tap;

typedef struct {
    /* Each missing pixel becomes the mean of the nearest valid ones to its left, right, top and
       bottom, weighted by their inverse squared distances; or 0 if it has none. Returns the holes'
       depth: the fourth root of the mean fourth power of the distance to the nearest of the four.
       `scratch` has room for 2 * width indices. */
    double (*interpolate)(const natim_holes *holes, void *image, ptrdiff_t *scratch);
    /* One sweep of successive over-relaxation, with mirrored edges. In reading order, each missing
       pixel gains the weighted sum of its neighbours' differences from it. */
    void (*sweep)(const natim_holes *holes, void *image, const natim_tap *taps, ptrdiff_t count);
} natim_smooth_fill_kernels;

NATIM_FAMILY(natim_smooth_fill)

#endif
