#include "splines.h"

#include "common/real.h"

static const real NEAREST = 0.75, NEXT = 0.25;

/* The coarse point that is second nearest to fine point j of `length`. */
INLINE ptrdiff_t next_nearest(ptrdiff_t j, ptrdiff_t length, int periodic)
{
    const ptrdiff_t i = j / 2 + (j % 2 ? 1 : -1), last = (length - 1) / 2;
    return i < 0 ? (periodic ? last : 0) : i > last ? (periodic ? 0 : last) : i;
}

static void prolong(const natim_grids *g)
{
    const ptrdiff_t width = g->width, half = (width + 1) / 2;
    real *restrict line = (real *)g->line + 1;
    for (ptrdiff_t y = 0; y < g->height; y++) {
        const real *nearest = (real *)g->coarse + y / 2 * half;
        const real *next = (real *)g->coarse + next_nearest(y, g->height, g->periodic) * half;
        real *restrict row = (real *)g->fine + y * width;
        for (ptrdiff_t i = 0; i < half; i++) line[i] = NEAREST * nearest[i] + NEXT * next[i];
        line[-1] = line[next_nearest(0, width, g->periodic)];
        line[half] = line[next_nearest(2 * half - 1, width, g->periodic)];
        for (ptrdiff_t i = 0; i < width / 2; i++) {
            row[2 * i] += NEAREST * line[i] + NEXT * line[i - 1];
            row[2 * i + 1] += NEAREST * line[i] + NEXT * line[i + 1];
        }
        if (width % 2) row[width - 1] += NEAREST * line[half - 1] + NEXT * line[half - 2];
    }
}

static void project_row(const real *row, ptrdiff_t width, int periodic, real *restrict line)
{
    const ptrdiff_t last = (width - 1) / 2;
    for (ptrdiff_t i = 1; i < last; i++)
        line[i] = NEAREST * (row[2 * i] + row[2 * i + 1]) +
                  NEXT * (row[2 * i - 1] + row[2 * i + 2]);
    /* The two ends, from the few fine points that can reach them. */
    line[0] = line[last] = 0;
    for (ptrdiff_t j = 0; j < width; j = j == 2 ? MAX(3, 2 * last - 1) : j + 1) {
        const ptrdiff_t nearest = j / 2, next = next_nearest(j, width, periodic);
        if (nearest == 0 || nearest == last) line[nearest] += NEAREST * row[j];
        if (next == 0 || next == last) line[next] += NEXT * row[j];
    }
}

static void project(const natim_grids *g)
{
    const ptrdiff_t half = (g->width + 1) / 2;
    real *coarse = g->coarse, *restrict line = g->line;
    memset(coarse, 0, (g->height + 1) / 2 * half * sizeof(real));
    for (ptrdiff_t y = 0; y < g->height; y++) {
        real *nearest = coarse + y / 2 * half;
        real *next = coarse + next_nearest(y, g->height, g->periodic) * half;
        project_row((real *)g->fine + y * g->width, g->width, g->periodic, line);
        for (ptrdiff_t i = 0; i < half; i++) nearest[i] += NEAREST * line[i];
        for (ptrdiff_t i = 0; i < half; i++) next[i] += NEXT * line[i];
    }
}

NATIM_TABLE(natim_splines) = {prolong, project};
