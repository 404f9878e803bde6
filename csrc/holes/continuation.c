/* Each lane works on a block of its own. */
#include "continuation.h"

#include "common/basics.h"
#include "common/threads.h"
#include "common/transpose.h"
#include "restoration/dct8.h"

enum { SIDE = 8, BANDS = SIDE * SIDE, TASKS_PER_THREAD = 4 };
static const ptrdiff_t ALONG_ROW[SIDE] = {0, 1, 2, 3, 4, 5, 6, 7};
static const ptrdiff_t DOWN_COLUMN[SIDE] = {0, 8, 16, 24, 32, 40, 48, 56};

typedef struct {
    ptrdiff_t top, left; /* they may be negative */
    uint64_t missing;    /* bit 8 y + x */
} block;

typedef struct {
    const natim_continuation_job *job;
    const natim_round *round;
    char *scratch;
    ptrdiff_t tasks;
} round_context;

/* One channel of a block, less its first pixel and over its level. The differences are taken in
   the image's own type, so that an offset costs no digits. */
#define DEFINE_GATHER(name, stored)                                                              \
    INLINE void name(const natim_continuation_job *job, ptrdiff_t channel, const block *b,       \
                     stored scale, real *restrict out)                                           \
    {                                                                                            \
        const ptrdiff_t height = job->holes.height, width = job->holes.width;                    \
        const ptrdiff_t top = MAX(b->top, 0), rows = MIN(b->top + SIDE, height) - top;           \
        const ptrdiff_t left = MAX(b->left, 0), columns = MIN(b->left + SIDE, width) - left;     \
        const stored *in = (const stored *)job->image + (channel * height + top) * width + left; \
        const stored first = in[0];                                                              \
        if (rows == SIDE && columns == SIDE) {                                                   \
            for (int y = 0; y < SIDE; y++, in += width, out += SIDE)                             \
                _Pragma("GCC unroll 1") for (int x = 0; x < SIDE; x++)                           \
                    out[x] = (real)((in[x] - first) * scale);                                    \
            return;                                                                              \
        }                                                                                        \
        ptrdiff_t across[SIDE];                                                                  \
        for (int x = 0; x < SIDE; x++) across[x] = natim_mirrored(b->left + x - left, columns);  \
        for (int y = 0; y < SIDE; y++, out += SIDE) {                                            \
            const stored *row = in + natim_mirrored(b->top + y - top, rows) * width;             \
            for (int x = 0; x < SIDE; x++) out[x] = (real)((row[across[x]] - first) * scale);    \
        }                                                                                        \
    }
DEFINE_GATHER(gather_floats, float)
DEFINE_GATHER(gather_doubles, double)

/* Band (u, v) of one channel of LANES blocks goes to bands[8 v + u]. */
static void transform(const natim_continuation_job *job, ptrdiff_t channel, const block *blocks,
                      vreal *bands)
{
    _Alignas(CACHE_LINE) real pixels[LANES][BANDS];
    vreal rows[BANDS];
    const double scale = 1 / job->levels[channel];
    for (int lane = 0; lane < LANES; lane++)
        if (job->type == NATIM_FLOAT32)
            gather_floats(job, channel, blocks + lane, (float)scale, pixels[lane]);
        else
            gather_doubles(job, channel, blocks + lane, scale, pixels[lane]);
    for (int first = 0; first < BANDS; first += LANES) {
        vreal square[LANES];
        FOR_EACH_LANE square[lane] = load(pixels[lane] + first);
        transpose(square);
        FOR_EACH_LANE bands[first + lane] = square[lane];
    }
    for (int y = 0; y < SIDE; y++) dct8(bands + y * SIDE, ALONG_ROW, rows + y * SIDE);
    for (int v = 0; v < SIDE; v++) dct8(rows + v, DOWN_COLUMN, bands + v * SIDE);
    bands[0] = splat(0);
}

/* The share of each band that is weak. */
static void weak_shares(const round_context *c, const vreal *bands, vreal *restrict shares)
{
    const ptrdiff_t channels = c->job->channels;
    const real own = (real)(1 / (c->round->threshold * channels));
    const real adjacent = own * (real)c->job->pooling;
    vreal power[BANDS];
    for (int i = 0; i < BANDS; i++) power[i] = bands[i] * bands[i];
    for (const vreal *more = bands + BANDS; more < bands + channels * BANDS; more += BANDS)
        for (int i = 0; i < BANDS; i++) power[i] += more[i] * more[i];
    for (int v = 0; v < SIDE; v++) {
        const vreal *here = power + v * SIDE;
        const vreal *before = here + (v ? -SIDE : SIDE), *after = here + (v < 7 ? SIDE : -SIDE);
#pragma GCC unroll 8
        for (int u = 0; u < SIDE; u++) {
            vreal around = (before[u] + after[u]) + (here[u ? u - 1 : 1] + here[u < 7 ? u + 1 : 6]);
            vreal q = own * here[u] + adjacent * around;
            shares[v * SIDE + u] = 1 / (1 + q * q);
        }
    }
}

/* The inverse transform of the bands' weak shares, times `step`. */
static void weak_part(const vreal *bands, const vreal *shares, vreal step, vreal *restrict pixels)
{
    const vreal ones[] = {splat(1), splat(1), splat(1), splat(1)};
    const vreal steps[] = {step, step, step, step};
    vreal rows[BANDS];
    for (int pass = 0; pass < 2; pass++)
        for (int i = 0; i < SIDE; i++) {
            vreal in[SIDE], out[SIDE] = {0};
            for (int j = 0; j < SIDE; j++)
                in[j] = pass ? rows[j * SIDE + i] : bands[i * SIDE + j] * shares[i * SIDE + j];
            add_inverse_dct8(in, pass ? steps : ones, out, ALONG_ROW);
            for (int j = 0; j < SIDE; j++) (pass ? pixels : rows)[i * SIDE + j] = out[j];
        }
}

/* The squared share of the block's quarters in the image that hold a valid pixel. */
INLINE real support(const natim_holes *holes, const block *b)
{
    const uint64_t all = UINT64_MAX, each_row = all / 0xff, quarter = 0x0f0f0f0f;
    const ptrdiff_t below = b->top + SIDE - holes->height, past = b->left + SIDE - holes->width;
    const uint64_t rows = all << SIDE * MAX(-b->top, 0) & all >> SIDE * MAX(below, 0);
    const uint64_t inside = rows & each_row * (0xff << MAX(-b->left, 0) & 0xff >> MAX(past, 0));
    int present = 0, seen = 0;
    for (int i = 0; i < 4; i++) {
        const uint64_t pixels = inside & quarter << (i / 2 * 32 + i % 2 * 4);
        present += pixels != 0, seen += (pixels & ~b->missing) != 0;
    }
    return (real)(seen * seen) / (real)(present * present);
}

/* Updates the missing pixels of up to LANES blocks. `bands` is scratch for all their channels. */
static void shrink_blocks(const round_context *c, block *blocks, int count, vreal *bands)
{
    const natim_continuation_job *job = c->job;
    const ptrdiff_t height = job->holes.height, width = job->holes.width;
    vreal shares[BANDS], weak[BANDS], step = splat(0);
    for (int lane = 0; lane < count; lane++)
        step[lane] = (real)c->round->step * support(&job->holes, blocks + lane);
    for (int lane = count; lane < LANES; lane++) blocks[lane] = blocks[0];
    for (ptrdiff_t channel = 0; channel < job->channels; channel++)
        transform(job, channel, blocks, bands + channel * BANDS);
    weak_shares(c, bands, shares);
    for (ptrdiff_t channel = 0; channel < job->channels; channel++) {
        const double level = job->levels[channel];
        weak_part(bands + channel * BANDS, shares, step, weak);
        for (int lane = 0; lane < count; lane++) {
            const block *b = blocks + lane;
            const ptrdiff_t corner = (channel * height + b->top) * width + b->left;
            for (uint64_t bits = b->missing; bits; bits &= bits - 1) {
                const unsigned i = __builtin_ctzll(bits);
                const ptrdiff_t at = corner + i / SIDE * width + i % SIDE;
                if (job->type == NATIM_FLOAT32)
                    ((float *)job->image)[at] -= (float)level * (float)weak[i][lane];
                else
                    ((double *)job->image)[at] -= level * weak[i][lane];
            }
        }
    }
}

static ptrdiff_t blocks_across(const natim_continuation_job *job)
{
    return job->holes.width / SIDE + 2;
}

/* A thread has the bands of all channels, then two tables with an entry for each block of a row. */
static size_t thread_bytes(const natim_continuation_job *job)
{
    return CACHE_LINE + job->channels * BANDS * sizeof(vreal) +
           (2 * blocks_across(job) + 1) * sizeof(uint64_t);
}

static size_t scratch_bytes(const natim_continuation_job *job, int threads)
{
    return threads * thread_bytes(job);
}

/* Rows and columns are counted from the first block's corner, which is at or before the image's. */
INLINE ptrdiff_t overhang(int start) { return (SIDE - start) % SIDE; }

/* Tasks have about as many runs each, and whole rows of blocks. */
static const natim_run *first_run(const round_context *c, ptrdiff_t task)
{
    const natim_holes *holes = &c->job->holes;
    const natim_run *run = holes->runs + holes->count * task / c->tasks;
    const ptrdiff_t above = overhang(c->round->row);
    while (run > holes->runs && run < holes->runs + holes->count &&
           (run->y + above) / SIDE == (run[-1].y + above) / SIDE)
        run++;
    return run;
}

static void shrink_rows(void *context, ptrdiff_t task, int thread)
{
    const round_context *c = context;
    const ptrdiff_t above = overhang(c->round->row), beside = overhang(c->round->column);
    vreal *bands = align_to_line(c->scratch + thread * thread_bytes(c->job));
    uint64_t *missing = (uint64_t *)(bands + c->job->channels * BANDS);
    uint64_t *touched = missing + blocks_across(c->job); /* the columns that have any missing */
    memset(missing, 0, blocks_across(c->job) * sizeof *missing);
    block blocks[LANES];
    int waiting = 0;
    for (const natim_run *run = first_run(c, task), *end = first_run(c, task + 1); run < end;) {
        const ptrdiff_t top = (run->y + above) / SIDE * SIDE - above;
        ptrdiff_t found = 0;
        for (; run < end && run->y < top + SIDE; run++) {
            const size_t start = run->x + beside, stop = start + run->length;
            for (size_t x = start, column = x / SIDE; x < stop; x = ++column * SIDE) {
                const uint64_t bits = ((1u << MIN(stop - x, SIDE)) - 1) << x % SIDE & 0xff;
                touched[found] = column;
                found += !missing[column];
                missing[column] |= bits << (run->y - top) * SIDE;
            }
        }
        for (const uint64_t *column = touched; column < touched + found; column++) {
            blocks[waiting] = (block){top, (ptrdiff_t)*column * SIDE - beside, missing[*column]};
            waiting += missing[*column] != UINT64_MAX; /* else it has no support */
            missing[*column] = 0;
            if (waiting == LANES) shrink_blocks(c, blocks, LANES, bands), waiting = 0;
        }
    }
    if (waiting) shrink_blocks(c, blocks, waiting, bands);
}

static void one_round(const natim_continuation_job *job, const natim_round *round, void *scratch,
                      int threads)
{
    round_context c = {job, round, scratch, threads > 1 ? TASKS_PER_THREAD * threads : 1};
    natim_parallel_for(threads, c.tasks, shrink_rows, &c);
}

NATIM_TABLE(natim_continuation) = {scratch_bytes, one_round};
