/* The predictive image model: each pixel is a Student t around a weighted sum of earlier ones.
 * Pixel values are in cells, from 0 to `top`. docs/predictive-model.md has the definitions. */
#ifndef NATIM_PREDICTIVE_H
#define NATIM_PREDICTIVE_H

#include "dispatch.h"

enum {
    NATIM_NEIGHBOURS = 24,
    NATIM_WEST = 3, /* the neighbour to the left, from which the others are measured */
    NATIM_CLASSES = 51,
    NATIM_FEATURES = 12,
    NATIM_MAX_DOF = 32,
};

typedef struct {
    double top;
    double outliers; /* the weight of the uniform distribution that is mixed in */
    int whole;       /* whole numbers, with the tails folded into 0 and `top`; else a density */
    int dof;         /* even, from 2 to NATIM_MAX_DOF */
} natim_residual_law;

typedef struct {
    natim_residual_law law;
    double contrast;
    const void *weights; /* (NATIM_CLASSES, NATIM_NEIGHBOURS) */
    const void *scale;   /* NATIM_FEATURES coefficients of the log scale */
} natim_predictor;

/* What a scan collects for fitting. */
typedef struct {
    /* (NATIM_CLASSES, NATIM_NEIGHBOURS, NATIM_NEIGHBOURS), added to: the upper triangle of the
     * weighted products of the neighbours, with the pixel itself in place of NATIM_WEST. */
    double *products;
    /* (NATIM_FEATURES + 2, capacity): features, prediction and value of every `stride`th pixel. */
    void *examples;
    ptrdiff_t capacity, stride, count;
} natim_evidence;

/* Images are contiguous, and scratch sizes count reals. */
typedef struct {
    ptrdiff_t (*scratch_size)(ptrdiff_t width);
    /* Visits the `count` ascending `rows`. Fills `evidence`, or if that is NULL returns their log
     * likelihood. The image's first pixel, which has no neighbours, is left out of both. */
    double (*scan)(const natim_predictor *, const void *image, ptrdiff_t width,
                   const int64_t *rows, ptrdiff_t count, natim_evidence *, void *scratch);
    /* Draws the pixels that are NaN in `image`, as prediction + scale * noise + dither.
     * The first pixel must be given; `dither` is unused for whole numbers. */
    void (*sample)(const natim_predictor *, void *image, ptrdiff_t height, ptrdiff_t width,
                   const void *noise, const void *dither, void *scratch);
    /* The log likelihood of `count` pixels, with each one's slope and curvature in log scale. */
    double (*score)(const natim_residual_law *, ptrdiff_t count, const void *value,
                    const void *prediction, const void *log_scale, void *slope, void *curvature);
} natim_predictive_kernels;

NATIM_FAMILY(natim_predictive)

#endif
