/* A U-Net of two levels, which streams down the image: a layer keeps only a ring of its latest
   rows, and makes the next band of TILE when the layer after it asks. Past the edges it is zero. */
#include "common/basics.h"
#include "features.h"
#include "layers.h"

/* Channels. The first four outputs correct 2 x 2 pixels, and the rest are padding. */
enum { FINE = 32, COARSE = 48, OUTPUTS = NATIM_REFINE_OUTPUTS };
enum { ENCODERS = 1, MIDDLES = 4, DECODERS = 2 }; /* residual layers */
/* The layers in order, without the residual ones between them. */
enum {
    INPUT,
    HEAD,
    HALVE = HEAD + ENCODERS + 1,
    DOUBLE = HALVE + MIDDLES + 1,
    TAIL = DOUBLE + DECODERS + 1,
    LAYERS,
    SKIPPED = HALVE - 1, /* the layer that DOUBLE adds to its own result */
};
enum {
    POINTS = SPAN * SPAN,
    CONVOLVED = (FEATURES + (ENCODERS + DECODERS) * FINE) * FINE + MIDDLES * COARSE * COARSE,
    WEIGHTS = POINTS * CONVOLVED + 2 * 4 * FINE * COARSE + FINE * OUTPUTS,
    BIASES = (1 + ENCODERS + DECODERS) * FINE + (1 + MIDDLES) * COARSE + OUTPUTS,
};

typedef struct {
    filters filters;
    real *ring;
    ptrdiff_t height, width; /* in its own pixels */
    ptrdiff_t ring_rows, stride;
    ptrdiff_t next; /* the first row that it has not made */
} layer;

typedef struct {
    layer layers[LAYERS];
    matcher matcher;
    real *zeros, *scratch;
} network;

INLINE ptrdiff_t tiles_in(ptrdiff_t pixels) { return (pixels + TILE - 1) / TILE; }
INLINE int is_coarse(int index) { return index >= HALVE && index < DOUBLE; }

/* Sets all but the pointers, and returns the reals that the rings need. */
static ptrdiff_t shape(const natim_refine_job *job, layer *layers)
{
    ptrdiff_t reals = 0;
    for (int i = 0; i < LAYERS; i++) {
        int channels = i == INPUT ? FEATURES : i == TAIL ? OUTPUTS : is_coarse(i) ? COARSE : FINE;
        int scale = is_coarse(i) ? 4 : 2;
        layer *l = layers + i;
        l->filters.inputs = i == INPUT ? 0 : layers[i - 1].filters.outputs;
        l->filters.outputs = channels;
        l->height = job->height / scale, l->width = job->width / scale;
        /* Whole coarse tiles, and a pixel of zeros at each end. */
        l->stride = (tiles_in(job->width / 4) * TILE * 4 / scale + 2) * channels;
        /* A convolution reads a row of each band beside its own. The skipped rows wait for the
           coarse layers, each of which runs a band ahead of the next. */
        l->ring_rows = i == SKIPPED ? 2 * TILE * (MIDDLES + 1) : 2 * TILE + 1;
        if (i >= TAIL - 1) l->ring_rows = TILE;
        l->ring_rows = MIN(l->ring_rows, TILE * tiles_in(l->height));
        reals += l->ring_rows * l->stride;
    }
    return reals;
}

/* Pixel 0 of row y, to write. */
INLINE real *slot(const layer *l, ptrdiff_t y)
{
    return l->ring + y % l->ring_rows * l->stride + l->filters.outputs;
}

/* The same, to read. */
INLINE const real *row(const network *n, const layer *l, ptrdiff_t y)
{
    return y < 0 || y >= l->height ? n->zeros + MOST_CHANNELS : slot(l, y);
}

typedef struct {
    ptrdiff_t first, last;
} row_range;

/* The rows of the layer before that the band at `top` of layer `index` reads. */
INLINE row_range rows_read(int index, ptrdiff_t top)
{
    switch (index) {
    case HALVE: return (row_range){2 * top, 2 * (top + TILE) - 1};
    case DOUBLE: return (row_range){top / 2, (top + TILE) / 2 - 1};
    case TAIL: return (row_range){top, top + TILE - 1};
    default: return (row_range){top - 1, top + TILE};
    }
}

static void make_band(network *n, int index)
{
    layer *l = n->layers + index, *before = l - (index != INPUT);
    ptrdiff_t top = l->next, tiles = tiles_in(l->width), rows = MIN(TILE, l->height - top);
    ptrdiff_t needed = MIN(rows_read(index, top).last, before->height - 1);
    while (index != INPUT && before->next <= needed) make_band(n, index - 1);
    real *out[TILE];
    for (int y = 0; y < TILE; y++) out[y] = slot(l, top + y);
    if (index == INPUT) {
        for (int y = 0; y < rows; y += 2)
            VARIANT(natim_refine_features)(&n->matcher, (top + y) / 2, out + y);
    } else if (index == HALVE) {
        for (int y = 0; y < rows; y++) {
            const real *in[2] = {row(n, before, 2 * (top + y)), row(n, before, 2 * (top + y) + 1)};
            VARIANT(natim_halve)(&l->filters, in, out[y], tiles);
        }
    } else if (index == DOUBLE) {
        for (int y = 0; y < rows; y++)
            VARIANT(natim_double)(&l->filters, y % 2, row(n, before, (top + y) / 2),
                                  row(n, n->layers + SKIPPED, top + y), out[y],
                                  tiles_in(before->width));
    } else if (index == TAIL) {
        for (int y = 0; y < rows; y++)
            VARIANT(natim_mix)(&l->filters, row(n, before, top + y), out[y], tiles);
    } else {
        const real *in[SPAN];
        for (int y = 0; y < SPAN; y++) in[y] = row(n, before, top + y - 1);
        VARIANT(natim_convolve)(&l->filters, index != HEAD, in, out, tiles, n->scratch);
    }
    ptrdiff_t channels = l->filters.outputs, used = l->width * channels;
    for (int y = 0; y < rows; y++) {
        memset(out[y] - channels, 0, channels * sizeof(real));
        memset(out[y] + used, 0, (l->stride - channels - used) * sizeof(real));
    }
    l->next += TILE;
}

/* A correction is at most this times the mean distance from its cell's draft to its data. Real
   noise seldom meets the bound. It keeps the network from adding anything where there is none. */
static const real MOST_CORRECTION = 8;

/* Adds the last layer's corrections to the draft, in the row of cells that starts at row `top`. */
static void correct(const natim_refine_job *job, ptrdiff_t top, const layer *tail)
{
    ptrdiff_t stride = job->width + 2 * NATIM_REFINE_RIM;
    const real *deviations = (const real *)job->deviation + top / CELL * (job->width / CELL);
    const real *outputs[] = {slot(tail, top / 2), slot(tail, top / 2 + 1)};
    for (ptrdiff_t left = 0; left < job->width; left += CELL) {
        const real *noisy = (const real *)job->noisy + within_rim(job, top, left);
        const real *draft = (const real *)job->draft + within_rim(job, top, left);
        real sums[CELL] = {0}, deviation = deviations[left / CELL];
        for (int y = 0; y < CELL; y++)
            for (int x = 0; x < CELL; x++) {
                real gap = noisy[y * stride + x] - draft[y * stride + x];
                sums[x] += MAX(gap, -gap);
            }
        real most = MOST_CORRECTION / (CELL * CELL) * ((sums[0] + sums[1]) + (sums[2] + sums[3]));
        for (int y = 0; y < CELL; y++) {
            const real *pairs = outputs[y / 2] + left / 2 * OUTPUTS + y % 2 * 2;
            real line[CELL] = {pairs[0], pairs[1], pairs[OUTPUTS], pairs[OUTPUTS + 1]};
            for (int x = 0; x < CELL; x++) {
                real change = MIN(deviation * line[x], most);
                line[x] = draft[y * stride + x] + MAX(change, -most);
            }
            memcpy((real *)job->out + (top + y) * job->width + left, line, sizeof line);
        }
    }
}

INLINE ptrdiff_t zero_reals(const layer *layers) { return layers[HEAD].stride + 2 * MOST_CHANNELS; }

static size_t scratch_bytes(const natim_refine_job *job)
{
    layer layers[LAYERS];
    ptrdiff_t rings = shape(job, layers);
    ptrdiff_t reals = rings + zero_reals(layers) + LAYER_SCRATCH + matcher_reals(job);
    return reals * sizeof(real) + CACHE_LINE;
}

static void rows(const natim_refine_job *job, ptrdiff_t first, ptrdiff_t last, void *scratch)
{
    network n;
    shape(job, n.layers);
    n.scratch = align_to_line(scratch), n.zeros = n.scratch + LAYER_SCRATCH;
    real *unused = n.zeros + zero_reals(n.layers);
    memset(n.scratch, 0, (unused - n.scratch) * sizeof(real));
    n.matcher = (matcher){.job = job, .distances = (vreal *)unused};
    unused += matcher_reals(job);
    const real *weights = job->weights, *biases = job->biases;
    for (int i = 0; i < LAYERS; i++) {
        layer *l = n.layers + i;
        l->ring = unused, unused += l->ring_rows * l->stride;
        l->filters.weights = weights, l->filters.biases = biases;
        int matrices = i == TAIL ? 1 : i == HALVE || i == DOUBLE ? 4 : POINTS;
        weights += matrices * l->filters.inputs * l->filters.outputs;
        biases += i == INPUT || i == DOUBLE ? 0 : l->filters.outputs;
    }
    /* Bands start at multiples of TILE in every run, so that they round alike. */
    layer *tail = n.layers + TAIL;
    tail->next = first / 2;
    for (int i = TAIL; i > INPUT; i--)
        n.layers[i - 1].next = MAX(0, rows_read(i, n.layers[i].next).first) / TILE * TILE;
    for (ptrdiff_t y = first; y < last; y += CELL) {
        if (tail->next <= y / 2) make_band(&n, TAIL);
        correct(job, y, tail);
    }
}

static void features(const natim_refine_job *job, void *scratch)
{
    matcher m = {.job = job, .distances = align_to_line(scratch)};
    ptrdiff_t stride = job->width / 2 * FEATURES;
    for (ptrdiff_t y = 0; y < job->height / CELL; y++) {
        real *top = (real *)job->out + 2 * y * stride;
        VARIANT(natim_refine_features)(&m, y, (real *const[]){top, top + stride});
    }
}

NATIM_TABLE(natim_refine) = {WEIGHTS, BIASES, scratch_bytes, rows, features};
