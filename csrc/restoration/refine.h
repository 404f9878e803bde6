/* The learned pass: a small convolutional network that corrects a draft of a noisy image.

   features.c    what the network sees: the draft, the noise that it left, and similar patches
   layers.c      the network's kinds of layer
   refine.c      its shape, and the order in which rows flow through it

   tools/restoration/ trains it, and tests/reference/restoration.py has the exact definitions. */
#ifndef NATIM_REFINE_H
#define NATIM_REFINE_H

#include "common/dispatch.h"

enum {
    NATIM_REFINE_CELL = 4,      /* the side of the cells that are matched, in pixels */
    NATIM_REFINE_RIM = 8,       /* pixels round the images, which the search for matches reads */
    NATIM_REFINE_FEATURES = 16, /* for each 2 x 2 pixels */
    NATIM_REFINE_OUTPUTS = 16,  /* the last layer is padded to this many */
    NATIM_REFINE_BAND = 8,      /* image rows are done in runs of this many */
};

typedef struct {
    /* (height + 2 RIM, width + 2 RIM). The draft's rim is far from all of its values, so that
       nothing there is a match. The noisy image's is finite. */
    const void *noisy, *draft;
    const void *deviation;   /* of the noise in each cell, positive */
    const void *weights;     /* the layers' in order, as layers.h lays them out */
    const void *biases;      /* the layers' in order */
    void *out;               /* (height, width) */
    ptrdiff_t height, width; /* multiples of CELL */
} natim_refine_job;

typedef struct {
    ptrdiff_t weights, biases; /* how many of each the network has */
    size_t (*scratch_bytes)(const natim_refine_job *job);
    /* Writes rows [first, last) of `out`; `first` is a multiple of BAND, and `last` of CELL. A
       row's bits do not depend on the run that it is in. */
    void (*rows)(const natim_refine_job *job, ptrdiff_t first, ptrdiff_t last, void *scratch);
    /* For training: writes the network's input to `out`, as (height / 2, width / 2, FEATURES). */
    void (*features)(const natim_refine_job *job, void *scratch);
} natim_refine_kernels;

NATIM_FAMILY(natim_refine)

#endif
