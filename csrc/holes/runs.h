/* An image's holes as a list, so that work on them does not grow with the image. */
#ifndef NATIM_RUNS_H
#define NATIM_RUNS_H

#include "common/basics.h"
#include "common/dispatch.h"

/* Missing pixels side by side, with a valid pixel or the image's edge at each end. */
typedef struct {
    int32_t y, x, length;
} natim_run;

typedef struct {
    ptrdiff_t height, width;
    const uint8_t *valid;  /* (height, width): 0 in the holes */
    const natim_run *runs; /* in reading order */
    ptrdiff_t count;
} natim_holes;

/* Lists the runs of `valid`, and returns their number. It stops at `capacity`. */
NATIM_API ptrdiff_t natim_find_runs(const uint8_t *valid, ptrdiff_t height, ptrdiff_t width,
                                    natim_run *runs, ptrdiff_t capacity);

#endif
