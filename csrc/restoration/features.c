/* The features of each 2 x 2 pixels, in deviations of the noise.

   The network sees only its neighbourhood, and cannot average a pattern's repeats. So one feature
   is a non-local mean: of the noisy cells nearby, weighted by how alike their drafts are. Each lane
   holds one horizontal offset of the search. */
#include "features.h"

enum {
    PIXELS = CELL * CELL,
    VECTORS = SEARCH_COLUMNS / LANES, /* in a row of the search */
    UP = SEARCH_ROWS / 2,
    LEFT = SEARCH_COLUMNS / 2,
    TOGETHER = 5, /* rows of the search that share their loads */
};

/* A match's weight is (1 - d / FARTHEST)^8, with d the mean squared difference of the drafts, in
   variances of the noise. The mean is over 3 x 3 cells, weighted (1, CENTRE, 1) along each axis. */
static const real FARTHEST = 3, CENTRE = 3;
/* The draft's own weight in the mean, which it takes over where nothing matches. */
static const real DRAFT_WEIGHT = 0.01;

/* Where each kind of feature starts, with one value for each of the four pixels: the noisy image
   and the non-local mean, less the draft; and the draft's steps to the right and down. The first
   step down follows from the other steps, so its place holds the sum of the matches' weights. */
enum { RESIDUAL = 0, MATCHED = 4, RIGHT = 8, DOWN = 12, SUPPORT = DOWN };
/* A feature x is passed on as GAIN x / (1 + |x| / KNEE), so that no contrast is out of range. */
static const real GAIN[FEATURES] = {1, 1, 1, 1, 3, 3, 3, 3, 2, 2, 2, 2, 0.25, 2, 2, 2};
static const real KNEE[FEATURES] = {16, 16, 16, 16, 2, 2, 2, 2, 4, 4, 4, 4, 4, 4, 4, 4};

/* The sum of squared differences between the cell at `draft` and each of its candidates. */
static void measure_cell(const real *draft, ptrdiff_t stride, vreal *distances)
{
    for (int part = 0; part < VECTORS; part++)
        for (int first = 0; first < SEARCH_ROWS; first += TOGETHER) {
            const real *others = draft + (first - UP) * stride + part * LANES - LEFT;
            vreal sums[TOGETHER] = {0};
            for (int x = 0; x < CELL; x++)
#pragma GCC unroll 4
                for (int y = 0; y < CELL; y++)
#pragma GCC unroll 5
                    for (int row = 0; row < TOGETHER; row++) {
                        vreal gap = load(others + (row + y) * stride + x) - draft[y * stride + x];
                        sums[row] += gap * gap;
                    }
            for (int row = 0; row < TOGETHER; row++)
                distances[(first + row) * VECTORS + part] = sums[row];
        }
}

/* Those of the nearest cell that is in the image. */
INLINE vreal *distances_of(const matcher *m, ptrdiff_t row, ptrdiff_t column)
{
    ptrdiff_t across = m->job->width / CELL;
    row = MAX(0, MIN(row, m->job->height / CELL - 1)), column = MAX(0, MIN(column, across - 1));
    return m->distances + (row % 3 * across + column) * (CANDIDATES / LANES);
}

/* Writes the weights of a cell's candidates, and returns their sum. */
static real weigh(const matcher *m, ptrdiff_t row, ptrdiff_t column, real deviation, vreal *weights)
{
    const vreal *near[3][3];
    for (int y = 0; y < 3; y++)
        for (int x = 0; x < 3; x++) near[y][x] = distances_of(m, row + y - 1, column + x - 1);
    real scale = 1 / (FARTHEST * PIXELS * (2 + CENTRE) * (2 + CENTRE) * deviation * deviation);
    /* A cell is no match for itself. */
    vreal all = splat(1), but_itself = all, sum = splat(0);
    but_itself[LEFT % LANES] = 0;
    for (int i = 0; i < CANDIDATES / LANES; i++) {
        vreal corners = (near[0][0][i] + near[0][2][i]) + (near[2][0][i] + near[2][2][i]);
        vreal sides = (near[0][1][i] + near[1][0][i]) + (near[1][2][i] + near[2][1][i]);
        vreal weight = 1 - scale * (corners + CENTRE * (sides + CENTRE * near[1][1][i]));
        /* Not quite zero, so that no eighth power is a subnormal number, which is slow. */
        weight = choose(weight > (real)0.01, weight, splat(0));
        weight *= weight, weight *= weight, weight *= weight;
        sum += weights[i] = weight * (i == UP * VECTORS + LEFT / LANES ? but_itself : all);
    }
    for (int width = LANES; width > 1; width /= 2) sum = evens(sum, sum) + odds(sum, sum);
    return sum[0];
}

/* The weighted sum of the candidates of the cell at `noisy`, (CELL, CELL). */
static void sum_matches(const real *noisy, ptrdiff_t stride, const vreal *weights, real *out)
{
    vreal sums[PIXELS];
    for (int first = 0; first < CELL; first += 2) {
        vreal pair[CELL][2] = {0}; /* two columns at once keep the multipliers busy */
        for (int part = 0; part < VECTORS; part++) {
            const real *others = noisy - UP * stride + part * LANES - LEFT + first;
#pragma GCC unroll 15
            for (int row = 0; row < SEARCH_ROWS; row++)
#pragma GCC unroll 4
                for (int y = 0; y < CELL; y++) {
                    vreal weight = weights[row * VECTORS + part];
                    pair[y][0] += weight * load(others + (row + y) * stride);
                    pair[y][1] += weight * load(others + (row + y) * stride + 1);
                }
        }
        for (int y = 0; y < CELL; y++)
            sums[y * CELL + first] = pair[y][0], sums[y * CELL + first + 1] = pair[y][1];
    }
    /* Each round halves the lanes that a pixel's sum is spread over. */
    for (int count = PIXELS / 2; count >= PIXELS / LANES; count /= 2)
        for (int i = 0; i < count; i++)
            sums[i] = evens(sums[2 * i], sums[2 * i + 1]) + odds(sums[2 * i], sums[2 * i + 1]);
    memcpy(out, sums, PIXELS * sizeof(real));
}

static void describe_cell(const matcher *m, ptrdiff_t row, ptrdiff_t column, real *const out[2])
{
    const natim_refine_job *job = m->job;
    ptrdiff_t top = row * CELL, left = column * CELL, stride = job->width + 2 * NATIM_REFINE_RIM;
    const real *noisy = (const real *)job->noisy + within_rim(job, top, left);
    const real *draft = (const real *)job->draft + within_rim(job, top, left);
    real deviation = ((const real *)job->deviation)[row * (job->width / CELL) + column];
    vreal weights[CANDIDATES / LANES];
    real sums[PIXELS], support = weigh(m, row, column, deviation, weights);
    sum_matches(noisy, stride, weights, sums);
    real unit = 1 / deviation, match_unit = unit / (support + DRAFT_WEIGHT);
    for (int y = 0; y < CELL; y += 2)
        for (int x = 0; x < CELL; x += 2) {
            real *features = out[y / 2] + (left + x) / 2 * FEATURES;
            for (int i = 0; i < 4; i++) {
                ptrdiff_t down = y + i / 2, across = x + i % 2, at = down * stride + across;
                ptrdiff_t right = at + (left + across + 1 < job->width);
                ptrdiff_t below = at + (top + down + 1 < job->height ? stride : 0);
                real sum = sums[down * CELL + across];
                features[RESIDUAL + i] = (noisy[at] - draft[at]) * unit;
                features[MATCHED + i] = (sum - support * draft[at]) * match_unit;
                features[RIGHT + i] = (draft[right] - draft[at]) * unit;
                features[DOWN + i] = (draft[below] - draft[at]) * unit;
            }
            features[SUPPORT] = support;
        }
}

void VARIANT(natim_refine_features)(matcher *m, ptrdiff_t row, real *const out[2])
{
    const natim_refine_job *job = m->job;
    ptrdiff_t across = job->width / CELL, stride = job->width + 2 * NATIM_REFINE_RIM;
    const real *draft = job->draft;
    m->measured = MAX(m->measured, row - 1);
    for (; m->measured < MIN(row + 2, job->height / CELL); m->measured++)
        for (ptrdiff_t column = 0; column < across; column++)
            measure_cell(draft + within_rim(job, m->measured * CELL, column * CELL), stride,
                         distances_of(m, m->measured, column));
    for (ptrdiff_t column = 0; column < across; column++) describe_cell(m, row, column, out);
    for (int y = 0; y < 2; y++)
        for (real *pixel = out[y]; pixel < out[y] + 2 * across * FEATURES; pixel += FEATURES)
            for (int i = 0; i < FEATURES; i += LANES) {
                vreal x = load(pixel + i), knee = load(KNEE + i);
                store(pixel + i, load(GAIN + i) * knee * x / (knee + choose(x < 0, -x, x)));
            }
}
