/* Each lane works on a tile of its own, so the code reads as scalar code and needs no shuffles.
   A row of blocks shares its column transforms: 9 short transforms a block, in place of 16. */
#include "shrink.h"

#include "common/basics.h"
#include "dct8.h"

enum { SIDE = 8, RIM = SIDE - 1, BANDS = SIDE * SIDE };
enum { STEP = 2 }; /* from one block to the next */

/* A block's estimate is best at its centre. */
static const real WINDOW[SIDE] = {0.625, 0.8125, 0.9375, 1, 1, 0.9375, 0.8125, 0.625};
/* Where a block's columns lie among the transformed columns. */
static const ptrdiff_t COLUMNS[SIDE] = {0, 8, 16, 24, 32, 40, 48, 56};

/* Scratch memory. A row is `span` vectors: the tiles' width and their rims. */
typedef struct {
    ptrdiff_t span;
    vreal *noisy, *pilot, *out, *weights;         /* ring buffers of the last 8 rows */
    vreal *noisy_columns, *pilot_columns, *sums;  /* (span, 8): transforms down those rows */
    vreal *column_weights;                        /* (span) */
} rows;

enum { SCRATCH_ROWS = 7 * SIDE + 1 };

/* The threshold, or with `wiener` the Wiener gains. Returns the sum of the squared gains. */
INLINE vreal shrink_bands(const vreal *noisy, const vreal *pilot, int wiener, const real *variance,
                          vreal inverse_factor, vreal *kept)
{
    vreal squared_gains = splat(0), one = splat(1);
#pragma GCC unroll 8
    for (int u = 0; u < SIDE; u++) {
        vreal c[SIDE], p[SIDE], row = splat(0);
        dct8(noisy + u, COLUMNS, c);
        if (wiener) dct8(pilot + u, COLUMNS, p);
#pragma GCC unroll 8
        for (int v = 0; v < SIDE; v++) {
            int band = u * SIDE + v;
            vreal power = (wiener ? p[v] * p[v] : c[v] * c[v]) * inverse_factor;
            if (band == 0) {
                kept[0] = c[0];
                row += one;
            } else if (wiener) {
                vreal gain = power / (power + variance[band]);
                kept[band] = gain * c[v];
                row += gain * gain;
            } else {
                kept[band] = choose(power > variance[band], c[v], splat(0));
                row += choose(power > variance[band], one, splat(0));
            }
        }
        squared_gains += row;
    }
    return squared_gains;
}

/* Shrinks the block that starts at column x, whose variances are times `factor`, into the sums. */
static void block(const natim_shrink_job *job, const rows *r, ptrdiff_t x, vreal factor)
{
    const vreal *noisy = r->noisy_columns + x * SIDE, *pilot = r->pilot_columns + x * SIDE;
    vreal kept[BANDS], weight[SIDE / 2];
    vreal gains = job->pilot ? shrink_bands(noisy, pilot, 1, job->variance, 1 / factor, kept)
                             : shrink_bands(noisy, NULL, 0, job->variance, 1 / factor, kept);
    /* Blocks that keep fewer bands keep less noise, and count for more. */
    vreal trust = 1 / (gains * gains);
    for (int i = 0; i < SIDE / 2; i++) {
        weight[i] = WINDOW[i] * trust;
        r->column_weights[x + i] += weight[i];
        r->column_weights[x + RIM - i] += weight[i];
    }
    for (int u = 0; u < SIDE; u++)
        add_inverse_dct8(kept + u * SIDE, weight, r->sums + x * SIDE + u, COLUMNS);
}

/* Row y of each lane's tile, counted from the top of its rim. */
static void gather(const natim_shrink_job *job, const real *source, const natim_shrink_tile *at,
                   ptrdiff_t y, vreal *row)
{
    ptrdiff_t span = job->tile_width + 2 * RIM, width = job->width;
    for (int lane = 0; lane < LANES; lane++) {
        const real *in = source + natim_mirrored(at[lane].top + y - RIM, job->height) * width;
        ptrdiff_t left = at[lane].left - RIM, x = 0, inside = MIN(span, width - left);
        for (; x < -left; x++) row[x][lane] = in[natim_mirrored(left + x, width)];
#pragma GCC unroll 4
        for (; x < inside; x++) row[x][lane] = in[left + x];
        for (; x < span; x++) row[x][lane] = in[natim_mirrored(left + x, width)];
    }
}

/* Divides row y of the first `lanes` tiles by its weights, and writes it to the image. */
static void scatter(const natim_shrink_job *job, const natim_shrink_tile *at, int lanes,
                    ptrdiff_t y, vreal *row, const vreal *weights)
{
    for (ptrdiff_t x = 0; x < job->tile_width; x++) row[x] /= weights[x];
    for (int lane = 0; lane < lanes; lane++) {
        if (at[lane].top + y >= job->height) continue;
        real *out = (real *)job->out + (at[lane].top + y) * job->width + at[lane].left;
        ptrdiff_t count = MIN(job->tile_width, job->width - at[lane].left);
#pragma GCC unroll 4
        for (ptrdiff_t x = 0; x < count; x++) out[x] = row[x][lane];
    }
}

INLINE ptrdiff_t cell_of(ptrdiff_t i, ptrdiff_t length)
{
    return MAX(0, MIN(length - 1, i)) / NATIM_SHRINK_CELL;
}

/* The variance map at the centre of each lane's block; (y, x) counts from the rim's corner. */
static vreal factors(const natim_shrink_job *job, const natim_shrink_tile *at, ptrdiff_t y,
                     ptrdiff_t x)
{
    const real *map = job->variance_map;
    ptrdiff_t across = cell_of(job->width, job->width) + 1, centre = SIDE / 2 - RIM;
    vreal factor = splat(1);
    for (int lane = 0; map && lane < LANES; lane++)
        factor[lane] = map[cell_of(at[lane].top + y + centre, job->height) * across +
                           cell_of(at[lane].left + x + centre, job->width)];
    return factor;
}

/* Adds the row of blocks that starts at row `top` to the output's ring buffer. */
static void block_row(const natim_shrink_job *job, const rows *r, const natim_shrink_tile *at,
                      ptrdiff_t top)
{
    ptrdiff_t span = r->span, ring[SIDE];
    vreal window[SIDE / 2];
    for (int i = 0; i < SIDE; i++) ring[i] = (top + i) % SIDE * span;
    for (int i = 0; i < SIDE / 2; i++) window[i] = splat(WINDOW[i]);
    for (ptrdiff_t x = 0; x < span; x++) {
        dct8(r->noisy + x, ring, r->noisy_columns + x * SIDE);
        if (job->pilot) dct8(r->pilot + x, ring, r->pilot_columns + x * SIDE);
    }
    memset(r->sums, 0, SIDE * span * sizeof(vreal));
    memset(r->column_weights, 0, span * sizeof(vreal));
    for (ptrdiff_t x = (job->column + RIM) % STEP; x < span - RIM; x += STEP)
        block(job, r, x, job->variance_map ? factors(job, at, top, x) : splat(1));
    for (ptrdiff_t x = RIM; x < span - RIM; x++) {
        add_inverse_dct8(r->sums + x * SIDE, window, r->out + x, ring);
        for (int i = 0; i < SIDE; i++) r->weights[ring[i] + x] += WINDOW[i] * r->column_weights[x];
    }
}

static void one_tile_a_lane(const natim_shrink_job *job, const rows *r, const natim_shrink_tile *at,
                            int lanes)
{
    for (ptrdiff_t y = 0; y < job->tile_height + 2 * RIM; y++) {
        ptrdiff_t newest = y % SIDE * r->span, top = y - RIM;
        gather(job, job->noisy, at, y, r->noisy + newest);
        if (job->pilot) gather(job, job->pilot, at, y, r->pilot + newest);
        memset(r->out + newest, 0, r->span * sizeof(vreal));
        memset(r->weights + newest, 0, r->span * sizeof(vreal));
        if (top >= 0 && top % STEP == (job->row + RIM) % STEP)
            block_row(job, r, at, top);
        if (top >= RIM) {
            ptrdiff_t oldest = top % SIDE * r->span + RIM;
            scatter(job, at, lanes, top - RIM, r->out + oldest, r->weights + oldest);
        }
    }
}

static size_t scratch_bytes(const natim_shrink_job *job)
{
    return (size_t)(SCRATCH_ROWS * (job->tile_width + 2 * RIM)) * sizeof(vreal) + CACHE_LINE;
}

static void tiles(const natim_shrink_job *job, const natim_shrink_tile *all, ptrdiff_t count,
                  void *scratch)
{
    vreal *start = align_to_line(scratch);
    ptrdiff_t span = job->tile_width + 2 * RIM, size = SIDE * span;
    rows r = {
        .span = span,
        .noisy = start,
        .pilot = start + size,
        .out = start + 2 * size,
        .weights = start + 3 * size,
        .noisy_columns = start + 4 * size,
        .pilot_columns = start + 5 * size,
        .sums = start + 6 * size,
        .column_weights = start + 7 * size,
    };
    for (ptrdiff_t first = 0; first < count; first += LANES) {
        natim_shrink_tile at[LANES]; /* idle lanes repeat the last tile */
        for (int lane = 0; lane < LANES; lane++) at[lane] = all[MIN(first + lane, count - 1)];
        one_tile_a_lane(job, &r, at, (int)MIN(LANES, count - first));
    }
}

NATIM_TABLE(natim_shrink) = {LANES, scratch_bytes, tiles};
