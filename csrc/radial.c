#include "radial.h"

#include <math.h>

#include "real.h"

INLINE double square(double x) { return x * x; }

/* Adds a line of values to their slots. Returns how many lay within the rings, which is a good
 * `reach` to start the next line's search from. */
INLINE ptrdiff_t scatter(const natim_rings *p, ptrdiff_t row, double *restrict line,
                         ptrdiff_t reach, double *restrict sums)
{
    const ptrdiff_t columns = p->columns, beyond = p->slots - 1;
    const uint16_t *slot = p->index + row * columns;
    while (reach < columns && slot[reach] != beyond) reach++;
    while (reach > 0 && slot[reach - 1] == beyond) reach--;
    if (row == 0) {
        sums[beyond] += line[0];
        line[0] = 0;
    }
    /* Neighbours often share a slot and would wait for each other; far-apart columns do not. */
    const ptrdiff_t part = reach / 4;
    ptrdiff_t x;
    for (x = 0; x < part; x++)
        for (int i = 0; i < 4; i++) sums[slot[x + i * part]] += line[x + i * part];
    for (x = 4 * part; x < reach; x++) sums[slot[x]] += line[x];

    vdouble rest = {0};
    for (; x + DOUBLE_LANES <= columns; x += DOUBLE_LANES) rest += load_d(line + x);
    double last = total_d(rest);
    for (; x < columns; x++) last += line[x];
    sums[beyond] += last;
    return reach;
}

/* Frequency number i along an axis of length n, without its sign, in quarters. */
INLINE ptrdiff_t quarters(const natim_rings *p, ptrdiff_t i, ptrdiff_t n)
{
    const ptrdiff_t k = MIN(i, n - i);
    return 4 * k - (p->grid == NATIM_COSINES) * ((k > 0) + (2 * k == n));
}

/* A table row's frequency along depth and height, in quarters. */
typedef struct {
    ptrdiff_t z, y;
} place;

static void radii(const natim_rings *p, place k, const double step[3], double *restrict line)
{
    const double fz = k.z * step[0] / 4, fy = k.y * step[1] / 4, dx = step[2] / 4;
    const double across = fz * fz + fy * fy;
    vdouble kx;
    for (int i = 0; i < DOUBLE_LANES; i++) kx[i] = 4 * (i + 1) - (p->grid == NATIM_COSINES);
    line[0] = across;
    ptrdiff_t x = 1;
    for (; x + DOUBLE_LANES < p->columns; x += DOUBLE_LANES, kx += 4 * DOUBLE_LANES)
        store_d(line + x, across + (kx * dx) * (kx * dx));
    for (; x < p->columns; x++) line[x] = across + square(quarters(p, x, p->width) * dx);
    for (x = 0; x < p->columns; x++) line[x] = sqrt(line[x]);
}

/* Whether a frequency lies under ring j's inner edge, in whole numbers. */
static int inside(const natim_rings *p, place k, ptrdiff_t x, ptrdiff_t j)
{
    __extension__ typedef unsigned __int128 wide;
    const wide d = p->depth, h = p->height, w = p->width, unit = natim_shortest_side(p);
    const wide fz = k.z * h * w, fy = k.y * d * w, fx = quarters(p, x, p->width) * d * h;
    const wide edge = (4 * j - 2) * d * h * w;
    return unit * unit * (fz * fz + fy * fy + fx * fx) < edge * edge;
}

static void number_rings(const natim_rings *p, place k, const double *restrict line,
                         uint16_t *restrict slot)
{
    const double doubt = 1e-9; /* far above the rounding of any radius */
    const int32_t beyond = (int32_t)p->slots - 1;
    int32_t ties = 0;
    for (ptrdiff_t x = 0; x < p->columns; x++) {
        int32_t up = (int32_t)(line[x] + (0.5 + doubt)), down = (int32_t)(line[x] + (0.5 - doubt));
        ties |= up ^ down;
        slot[x] = (uint16_t)MIN(up, beyond);
    }
    for (ptrdiff_t x = 0; ties && x < p->columns; x++)
        if (line[x] < slot[x] - (0.5 - doubt)) slot[x] -= inside(p, k, x, slot[x]);
}

static void survey(const natim_rings *p, const double step[3], int number, double *count,
                   double *radius, double *scratch)
{
    double *line = scratch, *copies = scratch + p->columns;
    ptrdiff_t reach = 0;
    memset(count, 0, p->slots * sizeof *count);
    memset(radius, 0, p->slots * sizeof *radius);
    for (ptrdiff_t row = 0; row < p->rows; row++) {
        const ptrdiff_t per_plane = p->rows / p->depth, y = row % per_plane;
        const place k = {quarters(p, row / per_plane, p->depth), quarters(p, y, p->height)};
        radii(p, k, step, line);
        if (number) number_rings(p, k, line, p->index + row * p->columns);

        const double rows = p->grid != NATIM_HALF_PLANE && y && 2 * y != p->height ? 2 : 1;
        for (ptrdiff_t x = 0; x < p->columns; x++) copies[x] = 2 * rows;
        copies[0] = rows;
        if (p->width % 2 == 0) copies[p->columns - 1] = rows;
        for (ptrdiff_t x = 0; x < p->columns; x++) line[x] *= copies[x];
        reach = scatter(p, row, copies, reach, count);
        scatter(p, row, line, reach, radius);
    }
}

static void index_rings(const natim_rings *p, double *count, double *radius, double *scratch)
{
    const double unit = natim_shortest_side(p);
    const double step[3] = {unit / p->depth, unit / p->height, unit / p->width};
    survey(p, step, 1, count, radius, scratch);
}

static void tally(const natim_rings *p, const double step[3], double *count, double *radius,
                  double *scratch)
{
    survey(p, step, 0, count, radius, scratch);
}

INLINE double entry(int layout, const real *row, ptrdiff_t x)
{
    return layout == NATIM_COMPLEX ? square(row[2 * x]) + square(row[2 * x + 1]) : row[x];
}

/* One line from the rows of +ky and -ky. A row that stands alone is passed twice, at half weight. */
INLINE void fold_half(int layout, const real *a, const real *b, ptrdiff_t width, double weight,
                      double *restrict line)
{
    for (ptrdiff_t x = 0; x <= width / 2; x++)
        line[x] = 2 * weight * (entry(layout, a, x) + entry(layout, b, x));
    line[0] /= 2;
    if (width % 2 == 0) line[width / 2] /= 2;
}

/* The same with both signs of kx: a and b run to the right from kx = 0, c and d to the left. */
INLINE void fold_full(const real *a, const real *b, const real *c, const real *d, ptrdiff_t width,
                      double weight, double *restrict line)
{
    line[0] = weight * ((double)a[0] + b[0]);
    for (ptrdiff_t x = 1; x < (width + 1) / 2; x++)
        line[x] = weight * (((double)a[x] + b[x]) + ((double)c[-x] + d[-x]));
    if (width % 2 == 0) line[width / 2] = weight * ((double)c[-width / 2] + d[-width / 2]);
}

/* The same from two rows of a DCT. */
INLINE void fold_cosines(const real *a, const real *b, ptrdiff_t width, double weight,
                         double *restrict line)
{
    line[0] = weight * (square(a[0]) + square(b[0]));
    for (ptrdiff_t x = 0; x < (width - 1) / 2; x++)
        line[x + 1] = weight * (entry(NATIM_COMPLEX, a + 1, x) + entry(NATIM_COMPLEX, b + 1, x));
    if (width % 2 == 0) line[width / 2] = weight * (square(a[width - 1]) + square(b[width - 1]));
}

INLINE ptrdiff_t wrap(ptrdiff_t i, ptrdiff_t n) { return i < 0 ? i + n : i >= n ? i - n : i; }

INLINE void sum_rows(const natim_rings *p, int layout, const real *data, ptrdiff_t stride,
                     ptrdiff_t start, ptrdiff_t stop, double *sums, double *restrict line)
{
    const ptrdiff_t h = p->height, w = p->width, per_plane = p->rows / p->depth;
    const int centred = layout == NATIM_CENTRED, quadrant = p->grid == NATIM_QUADRANT;
    const ptrdiff_t z0 = centred * (p->depth / 2), y0 = centred * (h / 2), x0 = centred * (w / 2);
    ptrdiff_t z = start / per_plane, y = start % per_plane, reach = p->columns;
    for (ptrdiff_t row = start; row < stop; row++) {
        const real *plane = data + wrap(z0 + z, p->depth) * h * stride;
        const real *up = plane + wrap(y0 + y, h) * stride, *down = plane + wrap(y0 - y, h) * stride;
        const real *twin = quadrant ? down : up;
        const double weight = twin == up ? 0.5 : 1;
        if (layout == NATIM_DCT) {
            plane = data + (2 * z > p->depth ? 2 * (p->depth - z) : MAX(2 * z - 1, 0)) * h * stride;
            up = plane + MAX(2 * y - 1, 0) * stride, down = plane + MIN(2 * y, h - 1) * stride;
            fold_cosines(up, down, w, up == down ? 0.5 : 1, line);
        } else if (layout == NATIM_HALF || layout == NATIM_COMPLEX) {
            fold_half(layout, up, twin, w, weight, line);
        } else {
            const ptrdiff_t end = centred ? x0 : w;
            fold_full(up + x0, twin + x0, down + end, (quadrant ? up : down) + end, w, weight, line);
            /* Nyquist's column is its own mirror image, and counts as +kx in every layout. */
            if (!quadrant && w % 2 == 0) line[w / 2] = up[end - w / 2];
        }
        reach = scatter(p, row, line, reach, sums);
        if (++y == per_plane) y = 0, z++;
    }
}

static int sum(const natim_rings *p, int layout, const void *spectrum, ptrdiff_t stride,
               ptrdiff_t start, ptrdiff_t stop, double *sums, double *scratch)
{
    if ((layout == NATIM_DCT) != (p->grid == NATIM_COSINES)) return NATIM_RINGS_BAD_LAYOUT;
    if (start < 0 || stop > p->rows) return NATIM_RINGS_BAD_SHAPE;
    memset(sums, 0, p->slots * sizeof *sums);
#define LAYOUT(name)                                                          \
    case name: sum_rows(p, name, spectrum, stride, start, stop, sums, scratch); return 0
    switch (layout) {
        LAYOUT(NATIM_FULL);
        LAYOUT(NATIM_CENTRED);
        LAYOUT(NATIM_HALF);
        LAYOUT(NATIM_COMPLEX);
        LAYOUT(NATIM_DCT);
    }
    return NATIM_RINGS_BAD_LAYOUT;
}

NATIM_TABLE(natim_radial) = {index_rings, tally, sum};
