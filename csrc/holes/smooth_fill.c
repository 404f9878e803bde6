#include "smooth_fill.h"

#include <math.h>
#include <stdlib.h>

#include "common/real.h"

/* A running weighted mean. Each weight is at most 1/4, so that the sum cannot overflow. */
typedef struct {
    double sum, weight;
    ptrdiff_t nearest;
} blend;

INLINE void add(blend *b, real value, ptrdiff_t distance)
{
    const double weight = 0.25 / ((double)distance * distance);
    b->sum += weight * value, b->weight += weight, b->nearest = MIN(b->nearest, distance);
}

static double interpolate(const natim_holes *holes, void *pixels, ptrdiff_t *scratch)
{
    const ptrdiff_t height = holes->height, width = holes->width;
    real *image = pixels;
    /* For each column, the rows just above and just below its latest hole. */
    ptrdiff_t *above = scratch, *below = scratch + width, count = 0;
    double depths = 0;
    for (ptrdiff_t x = 0; x < width; x++) below[x] = -1;
    for (const natim_run *run = holes->runs; run < holes->runs + holes->count; run++) {
        const ptrdiff_t y = run->y, left = run->x - 1, right = run->x + run->length;
        real *row = image + y * width;
        for (ptrdiff_t x = left + 1; x < right; x++) {
            if (below[x] < y) {
                ptrdiff_t end = y + 1;
                while (end < height && !holes->valid[end * width + x]) end++;
                above[x] = y - 1, below[x] = end;
            }
            blend b = {.nearest = MAX(height, width)};
            if (left >= 0) add(&b, row[left], x - left);
            if (right < width) add(&b, row[right], right - x);
            if (above[x] >= 0) add(&b, image[above[x] * width + x], y - above[x]);
            if (below[x] < height) add(&b, image[below[x] * width + x], below[x] - y);
            row[x] = b.weight > 0 ? (real)(b.sum / b.weight) : 0;
            const double square = (double)b.nearest * b.nearest;
            depths += square * square, count++;
        }
    }
    return count ? sqrt(sqrt(depths / count)) : 0;
}

INLINE real mirrored_pixel(const natim_holes *holes, const real *image, ptrdiff_t y, ptrdiff_t x)
{
    return image[natim_mirrored(y, holes->height) * holes->width + natim_mirrored(x, holes->width)];
}

INLINE void sweep_with(const natim_holes *holes, real *restrict image,
                       const natim_tap *restrict taps, ptrdiff_t count)
{
    const ptrdiff_t height = holes->height, width = holes->width;
    ptrdiff_t reach = 0;
    for (ptrdiff_t i = 0; i < count; i++) reach = MAX(reach, MAX(abs(taps[i].dy), abs(taps[i].dx)));
    for (const natim_run *run = holes->runs; run < holes->runs + holes->count; run++) {
        const ptrdiff_t y = run->y;
        const int inner_row = y >= reach && y < height - reach;
        for (ptrdiff_t x = run->x; x < run->x + run->length; x++) {
            real *at = image + y * width + x, change = 0;
            const real here = *at;
            if (inner_row && x >= reach && x < width - reach)
                for (ptrdiff_t i = 0; i < count; i++) {
                    const ptrdiff_t step = taps[i].dy * width + taps[i].dx;
                    change += (real)taps[i].weight * ((at[step] - here) + (at[-step] - here));
                }
            else
                for (const natim_tap *t = taps; t < taps + count; t++)
                    change += (real)t->weight *
                              ((mirrored_pixel(holes, image, y + t->dy, x + t->dx) - here) +
                               (mirrored_pixel(holes, image, y - t->dy, x - t->dx) - here));
            *at = here + change;
        }
    }
}

static void sweep(const natim_holes *holes, void *image, const natim_tap *taps, ptrdiff_t count)
{
    enum { BIHARMONIC_TAPS = 6 }; /* a photograph's stencil, whose loop is worth unrolling */
    if (count == BIHARMONIC_TAPS) sweep_with(holes, image, taps, BIHARMONIC_TAPS);
    else sweep_with(holes, image, taps, count);
}

NATIM_TABLE(natim_smooth_fill) = {interpolate, sweep};
