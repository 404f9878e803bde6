#include "noise.h"

#include <math.h>

#include "common/basics.h"
#include "common/real.h"

enum { SIDE = 8, BANDS = 64, PARITIES = 4, STRATA = NATIM_NOISE_STRATA };
/* Bands (u, v) with 0 < u + v < this say how loud a block is. */
enum { LOUDNESS_RINGS = 8 };

/* One row of a block. */
typedef float line __attribute__((vector_size(SIDE * sizeof(float))));
typedef int32_t line_bits __attribute__((vector_size(sizeof(line))));

static void cosines(const void *image, ptrdiff_t height, ptrdiff_t width, ptrdiff_t step,
                    float *out, int32_t *repeats)
{
    line basis[SIDE]; /* by pixel, and then by band */
    for (int i = 0; i < SIDE; i++)
        for (int u = 0; u < SIDE; u++)
            basis[i][u] = (float)(u ? cos(PI / SIDE * u * (i + 0.5)) / 2 : sqrt(1.0 / SIDE));
    for (ptrdiff_t y = 0; y + SIDE <= height; y += step)
        for (ptrdiff_t x = 0; x + SIDE <= width; x += step, out += BANDS) {
            const real *block = (const real *)image + y * width + x;
            /* Without the first pixel's value, faint noise on a bright level keeps its digits. */
            float pixels[BANDS + 1] = {0};
            for (int i = 0; i < SIDE; i++)
#pragma GCC unroll 1
                for (int j = 0; j < SIDE; j++)
                    pixels[i * SIDE + j] = (float)(block[i * width + j] - block[0]);
            line across[SIDE] = {0}, both[SIDE] = {0};
            for (int j = 0; j < SIDE; j++)
                for (int i = 0; i < SIDE; i++) across[i] += pixels[i * SIDE + j] * basis[j];
            for (int i = 0; i < SIDE; i++)
                for (int u = 0; u < SIDE; u++) both[u] += basis[i][u] * across[i];
            memcpy(out, both, sizeof both);
            out[0] += (float)(SIDE * block[0]);
            int32_t equal = 0;
            for (int i = 0; i < BANDS; i++)
                equal += (i % SIDE < SIDE - 1) & (pixels[i] == pixels[i + 1]);
            *repeats++ = equal;
        }
}

INLINE int parity(int band) { return band / SIDE % 2 * 2 + band % 2; }

/* scores (PARITIES, count): each block's power in the low bands of the other parities, each band
   over its typical power. They are the top 16 bits of floats, which sort as the floats do. */
static void loudness(const natim_noise_blocks *blocks, int16_t *scores)
{
    float weight[BANDS] = {0};
    for (ptrdiff_t i = 0; i < blocks->count; i++) {
        const float *c = blocks->cosines + blocks->rows[i] * BANDS;
        float gain = blocks->gain[blocks->rows[i]];
        for (int band = 0; band < BANDS; band++) weight[band] += gain * fabsf(c[band]);
    }
    for (int band = 0; band < BANDS; band++) {
        int is_low = band && band / SIDE + band % SIDE < LOUDNESS_RINGS;
        weight[band] = is_low && weight[band] > 1e-30f ? 1 / weight[band] : 0;
    }
    line weights[SIDE];
    memcpy(weights, weight, sizeof weights);
    for (ptrdiff_t i = 0; i < blocks->count; i++) {
        line sums[2] = {0};
        for (int u = 0; u < SIDE; u++) {
            line c;
            memcpy(&c, blocks->cosines + blocks->rows[i] * BANDS + u * SIDE, sizeof c);
            c *= weights[u] * blocks->gain[blocks->rows[i]];
            sums[u % 2] += c * c;
        }
        float own[PARITIES];
        for (int p = 0; p < PARITIES; p++) {
            const line *row = &sums[p / 2];
            own[p] = ((*row)[p % 2] + (*row)[p % 2 + 2]) + ((*row)[p % 2 + 4] + (*row)[p % 2 + 6]);
        }
        for (int p = 0; p < PARITIES; p++) {
            float others = own[p ^ 1] + own[p ^ 2] + own[p ^ 3];
            uint32_t bits;
            memcpy(&bits, &others, sizeof bits);
            scores[p * blocks->count + i] = (int16_t)(bits >> 16 & INT16_MAX);
        }
    }
}

/* The score of this rank, bit by bit: counting is vectorised, and selection is not. */
static int16_t ranked(const int16_t *scores, ptrdiff_t count, int64_t rank)
{
    int16_t found = 0;
    for (int16_t bit = 1 << 14; bit; bit >>= 1) {
        int64_t below = 0;
        for (ptrdiff_t first = 0; first < count; first += UINT16_MAX) {
            uint16_t part = 0;
            for (ptrdiff_t i = first; i < MIN(count, first + UINT16_MAX); i++)
                part += scores[i] < (int16_t)(found | bit);
            below += part;
        }
        if (below <= rank) found |= bit;
    }
    return found;
}

/* Replaces each score with the number of its stratum. */
static void stratify(int16_t *scores, ptrdiff_t count, const int64_t *ends)
{
    int16_t limits[STRATA - 1];
    for (int s = 0; s < STRATA - 1; s++) limits[s] = ranked(scores, count, ends[s]);
    for (ptrdiff_t i = 0; i < count; i++) {
        int16_t stratum = 0;
        for (int s = 0; s < STRATA - 1; s++) stratum += scores[i] > limits[s];
        scores[i] = stratum;
    }
}

static void strata(const natim_noise_blocks *blocks, const int64_t *ends, int16_t *scores,
                   float *out)
{
    ptrdiff_t count = blocks->count;
    loudness(blocks, scores);
    for (int p = 0; p < PARITIES; p++) stratify(scores + p * count, count, ends);
    /* Each parity sums whole rows of bands; the half that is not its own is dropped below. */
    line sums[PARITIES][STRATA][2][SIDE / 2] = {0};
    ptrdiff_t members[PARITIES][STRATA] = {0};
    for (ptrdiff_t i = 0; i < count; i++) {
        const float *c = blocks->cosines + blocks->rows[i] * BANDS;
        float gain = blocks->gain[blocks->rows[i]];
        for (int p = 0; p < PARITIES; p++) {
            int stratum = scores[p * count + i];
            members[p][stratum]++;
            for (int k = 0; k < SIDE / 2; k++) {
                line_bits bits;
                memcpy(&bits, c + (2 * k + p / 2) * SIDE, sizeof bits);
                line size = gain * (line)(bits & INT32_MAX);
                sums[p][stratum][0][k] += size * size;
                sums[p][stratum][1][k] += size;
            }
        }
    }
    for (int moment = 0; moment < 2; moment++)
        for (int s = 0; s < STRATA; s++)
            for (int band = 0; band < BANDS; band++, out++) {
                int p = parity(band), k = band / (2 * SIDE), v = band % SIDE;
                /* Ties can empty any stratum but the first. */
                *out = members[p][s] ? sums[p][s][moment][k][v] / members[p][s] : out[-BANDS];
            }
}

static void band_sums(const float *cosines, ptrdiff_t count, const float *weights, ptrdiff_t sums,
                      float *out)
{
    for (ptrdiff_t k = 0; k < sums; k++)
        for (ptrdiff_t i = 0; i < count; i++) {
            line sum = {0}, c, weight;
            for (int u = 0; u < SIDE; u++) {
                memcpy(&c, cosines + i * BANDS + u * SIDE, sizeof c);
                memcpy(&weight, weights + k * BANDS + u * SIDE, sizeof weight);
                sum += weight * c * c;
            }
            float left = (sum[0] + sum[1]) + (sum[2] + sum[3]);
            *out++ = left + ((sum[4] + sum[5]) + (sum[6] + sum[7]));
        }
}

/* Adds the number of valid steps from `from` to `to`, and the sums of their first, second and
   fourth powers about `mean`. In double precision, lest the fourth powers underflow. */
INLINE void add_steps(const real *from, const real *to, const uint8_t *valid, ptrdiff_t offset,
                      ptrdiff_t length, double mean, vdouble *sums)
{
    for (ptrdiff_t x = 0; x < length; x += DOUBLE_LANES) {
        vdouble step = splat_d(0), use = splat_d(1);
        if (x + DOUBLE_LANES <= length && !valid)
            step = load_wide(to + x) - load_wide(from + x) - mean;
        else
            for (int i = 0; i < DOUBLE_LANES; i++) {
                ptrdiff_t at = x + i;
                int is_valid = at < length && (!valid || (valid[at] && valid[at + offset]));
                use[i] = is_valid;
                if (is_valid) step[i] = (double)to[at] - from[at] - mean;
            }
        vdouble square = step * step;
        sums[0] += use, sums[1] += step, sums[2] += square, sums[3] += square * square;
    }
}

static void steps(const void *image, const uint8_t *valid, ptrdiff_t height, ptrdiff_t width,
                  double *out)
{
    for (int across = 0; across < 2; across++, out += 3) {
        ptrdiff_t offset = across ? 1 : width;
        double mean = 0;
        for (int pass = 0; pass < 2; pass++) {
            vdouble sums[4] = {0};
            for (ptrdiff_t y = 0; y < height - !across; y++) {
                const real *row = (const real *)image + y * width;
                add_steps(row, row + offset, valid ? valid + y * width : NULL, offset,
                          width - across, mean, sums);
            }
            out[0] = total_d(sums[0]), out[1] = total_d(sums[2]), out[2] = total_d(sums[3]);
            mean = total_d(sums[1]) / MAX(out[0], 1);
            /* A mean that is this small against the deviation changes nothing that matters. */
            if (mean * mean * out[0] <= 1e-4 * out[1]) break;
        }
    }
}

static void layer(const float *restrict in, const float *restrict weights, ptrdiff_t rows,
                  ptrdiff_t inputs, ptrdiff_t outputs, float least, float *restrict out)
{
    enum { EACH = VECTOR_BYTES / sizeof(float), WIDTH = NATIM_NOISE_GROUP / EACH };
    for (ptrdiff_t row = 0; row < rows; row++, in += inputs)
        for (ptrdiff_t first = 0; first < outputs; first += NATIM_NOISE_GROUP) {
            vfloat sums[WIDTH];
            for (int k = 0; k < WIDTH; k++) sums[k] = load_f(weights + first + k * EACH);
            for (ptrdiff_t i = 0; i < inputs; i++)
                for (int k = 0; k < WIDTH; k++)
                    sums[k] += in[i] * load_f(weights + (1 + i) * outputs + first + k * EACH);
            for (int k = 0; k < WIDTH; k++, out += EACH)
                store_f(out, choose_f(sums[k] > least, sums[k], splat_f(least)));
        }
}

NATIM_TABLE(natim_noise) = {cosines, strata, band_sums, steps, layer};
