/* Convolutions are by Winograd's F(4 x 4, 3 x 3) algorithm, which takes 36 products for each 16
   pixels in place of 144. All the layers come down to one product of matrices. */
#include "layers.h"

/* Rows of a product that are summed at once: with 3 vectors each, they fill most registers. */
enum { ROWS = VECTOR_BYTES == 64 ? 8 : 4, MOST_VECTORS = 3, POINTS = SPAN * SPAN };

/* out = start + left weights, for `weights` of (depth, width). Steps are from row to row. */
typedef struct {
    const real *left, *weights, *start;
    real *out;
    ptrdiff_t left_step, start_step, out_step;
    int depth, width;
} product;

INLINE void multiply_block(const product *p, ptrdiff_t row, int column, int rows, int vectors)
{
    vreal sums[ROWS][MOST_VECTORS];
#pragma GCC unroll 8
    for (int r = 0; r < rows; r++)
#pragma GCC unroll 3
        for (int v = 0; v < vectors; v++)
            sums[r][v] = load(p->start + (row + r) * p->start_step + column + v * LANES);
    const real *left = p->left + row * p->left_step, *weights = p->weights + column;
    for (int i = 0; i < p->depth; i++, weights += p->width)
#pragma GCC unroll 8
        for (int r = 0; r < rows; r++)
#pragma GCC unroll 3
            for (int v = 0; v < vectors; v++)
                sums[r][v] += left[r * p->left_step + i] * load(weights + v * LANES);
    real *out = p->out + row * p->out_step + column;
    ptrdiff_t step = p->out_step;
#pragma GCC unroll 8
    for (int r = 0; r < rows; r++)
#pragma GCC unroll 3
        for (int v = 0; v < vectors; v++) store(out + r * step + v * LANES, sums[r][v]);
}

INLINE void multiply_by(const product *p, ptrdiff_t rows, int vectors)
{
    for (int column = 0; column < p->width; column += vectors * LANES) {
        ptrdiff_t row = 0;
        for (; row + ROWS <= rows; row += ROWS) multiply_block(p, row, column, ROWS, vectors);
        if ((int)ROWS > TILE && row < rows) multiply_block(p, row, column, TILE, vectors);
    }
}

/* `rows` is a multiple of TILE. */
static void multiply(const product *p, ptrdiff_t rows)
{
    if (p->width % (3 * LANES) == 0) multiply_by(p, rows, 3);
    else if (p->width % (2 * LANES) == 0) multiply_by(p, rows, 2);
    else multiply_by(p, rows, 1);
}

/* Winograd's B^T, for the points 0, 1, -1, 2, -2 and infinity. */
INLINE void to_points(const vreal x[SPAN], vreal *out, ptrdiff_t step)
{
    vreal even_1 = x[4] - 4 * x[2], odd_1 = x[3] - 4 * x[1];
    vreal even_2 = x[4] - x[2], odd_2 = x[3] - x[1];
    out[0] = 4 * (x[0] - x[2]) + even_2;
    out[step] = even_1 + odd_1;
    out[2 * step] = even_1 - odd_1;
    out[3 * step] = even_2 + 2 * odd_2;
    out[4 * step] = even_2 - 2 * odd_2;
    out[5 * step] = (x[5] - x[3]) - 4 * odd_2;
}

/* Winograd's A^T. */
INLINE void from_points(const vreal *x, ptrdiff_t step, vreal out[TILE])
{
    vreal even_1 = x[step] + x[2 * step], odd_1 = x[step] - x[2 * step];
    vreal even_2 = x[3 * step] + x[4 * step], odd_2 = x[3 * step] - x[4 * step];
    out[0] = x[0] + even_1 + even_2;
    out[1] = odd_1 + 2 * odd_2;
    out[2] = even_1 + 4 * even_2;
    out[3] = odd_1 + 8 * odd_2 + x[5 * step];
}

/* From one point's (CHUNK, channels) to the next's. The spare row spreads them over the cache. */
enum { POINT_STEP = (CHUNK + 1) * MOST_CHANNELS, POINT_VECTORS = POINT_STEP / LANES };

/* One vector of channels of the tile whose first pixel is at `at` in its rows. */
INLINE void transform_tile(const real *const in[SPAN], ptrdiff_t at, int channels, int rectify,
                           vreal *points)
{
    vreal half[SPAN][SPAN], line[SPAN];
#pragma GCC unroll 6
    for (int y = 0; y < SPAN; y++) {
#pragma GCC unroll 6
        for (int x = 0; x < SPAN; x++) {
            line[x] = load(in[y] + at + (x - 1) * channels);
            if (rectify) line[x] = choose(line[x] > 0, line[x], splat(0));
        }
        to_points(line, &half[0][y], SPAN);
    }
#pragma GCC unroll 6
    for (int x = 0; x < SPAN; x++)
        to_points(half[x], points + x * POINT_VECTORS, SPAN * POINT_VECTORS);
}

/* The way back, which adds `bias`, and any rows `kept`. */
INLINE void finish_tile(const vreal *points, vreal bias, const real *const *kept,
                        real *const out[TILE], ptrdiff_t at, int channels)
{
    vreal half[SPAN][TILE], line[TILE];
#pragma GCC unroll 6
    for (int x = 0; x < SPAN; x++)
        from_points(points + x * POINT_VECTORS, SPAN * POINT_VECTORS, half[x]);
#pragma GCC unroll 4
    for (int y = 0; y < TILE; y++) {
        from_points(&half[0][y], TILE, line);
        real *row = out[y] + at;
#pragma GCC unroll 4
        for (int x = 0; x < TILE; x++)
            line[x] += kept ? bias + load(kept[y] + at + x * channels) : bias;
#pragma GCC unroll 4
        for (int x = 0; x < TILE; x++) store(row + x * channels, line[x]);
    }
}

void VARIANT(natim_convolve)(const filters *f, int is_residual, const real *const in[SPAN],
                             real *const out[TILE], ptrdiff_t tiles, real *scratch)
{
    static const real ZEROS[MOST_CHANNELS];
    int inputs = f->inputs, outputs = f->outputs;
    real *before = scratch, *after = scratch + POINTS * POINT_STEP;
    for (ptrdiff_t first = 0; first < tiles; first += CHUNK) {
        ptrdiff_t count = MIN(CHUNK, tiles - first);
        for (ptrdiff_t t = 0; t < count; t++)
            for (int c = 0; c < inputs; c += LANES)
                transform_tile(in, (first + t) * TILE * inputs + c, inputs, is_residual,
                               (vreal *)(before + t * inputs + c));
        for (int point = 0; point < POINTS; point++) {
            product p = {
                .left = before + point * POINT_STEP, .left_step = inputs,
                .weights = f->weights + point * inputs * outputs, .depth = inputs, .width = outputs,
                .start = ZEROS,
                .out = after + point * POINT_STEP, .out_step = outputs,
            };
            multiply(&p, (count + TILE - 1) / TILE * TILE);
        }
        for (ptrdiff_t t = 0; t < count; t++)
            for (int c = 0; c < outputs; c += LANES)
                finish_tile((vreal *)(after + t * outputs + c), load(f->biases + c),
                            is_residual ? in + 1 : NULL, out, (first + t) * TILE * outputs + c,
                            outputs);
    }
}

void VARIANT(natim_halve)(const filters *f, const real *const in[2], real *out, ptrdiff_t tiles)
{
    int depth = 2 * f->inputs, width = f->outputs;
    for (int y = 0; y < 2; y++) {
        product p = {
            .left = in[y], .left_step = depth,
            .weights = f->weights + y * depth * width, .depth = depth, .width = width,
            .start = y ? out : f->biases, .start_step = y ? width : 0,
            .out = out, .out_step = width,
        };
        multiply(&p, tiles * TILE);
    }
}

void VARIANT(natim_double)(const filters *f, int parity, const real *in, const real *skipped,
                           real *out, ptrdiff_t tiles)
{
    int depth = f->inputs, width = f->outputs;
    for (int x = 0; x < 2; x++) {
        product p = {
            .left = in, .left_step = depth,
            .weights = f->weights + (2 * parity + x) * depth * width,
            .depth = depth, .width = width,
            .start = skipped + x * width, .start_step = 2 * width,
            .out = out + x * width, .out_step = 2 * width,
        };
        multiply(&p, tiles * TILE);
    }
}

void VARIANT(natim_mix)(const filters *f, const real *in, real *out, ptrdiff_t tiles)
{
    product p = {
        .left = in, .left_step = f->inputs,
        .weights = f->weights, .depth = f->inputs, .width = f->outputs,
        .start = f->biases,
        .out = out, .out_step = f->outputs,
    };
    multiply(&p, tiles * TILE);
}
