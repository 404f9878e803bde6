/* Each lane solves a system of its own. */
#include "toeplitz.h"

#include "common/basics.h"
#include "common/convert.h"

typedef struct {
    vreal re, im;
} vcomplex;

/* The first `count` of LANES complex numbers, and then zeros. */
INLINE vcomplex load_complex(const real *from, ptrdiff_t count)
{
    const vreal low = load_first(from, MIN(2 * count, LANES));
    const vreal high = 2 * count > LANES ? load_first(from + LANES, 2 * count - LANES) : splat(0);
    return (vcomplex){evens(low, high), odds(low, high)};
}

INLINE void store_complex(real *to, vcomplex z, ptrdiff_t count)
{
    store_first(to, SHUFFLE(z.re, z.im, LOW_PAIRS), MIN(2 * count, LANES));
    if (2 * count > LANES)
        store_first(to + LANES, SHUFFLE(z.re, z.im, HIGH_PAIRS), 2 * count - LANES);
}

/* The sum of a[i] * b[i * step] over i < n, with `a` conjugated if `sign` is -1. */
INLINE vcomplex dot(const vcomplex *a, real sign, const vcomplex *b, ptrdiff_t step, ptrdiff_t n)
{
    vreal rr = splat(0), ii = rr, ri = rr, ir = rr;
    for (const vcomplex *end = a + n; a < end; a++, b += step)
        rr += a->re * b->re, ii += a->im * b->im, ri += a->re * b->im, ir += a->im * b->re;
    return (vcomplex){rr - sign * ii, ri + sign * ir};
}

static size_t scratch_bytes(ptrdiff_t order) { return CACHE_LINE + 5 * order * sizeof(vcomplex); }

static void solve(const double *columns, double *sides, ptrdiff_t n, ptrdiff_t count, void *scratch)
{
    vcomplex *p = align_to_line(scratch), *q = p + n, *side = q + n, *by_p = side + n;
    vcomplex *by_q = by_p + n;
    for (ptrdiff_t first = 0; first < count; first += LANES) {
        const ptrdiff_t lanes = MIN(LANES, count - first);
        for (ptrdiff_t i = 0; i < n; i++) {
            p[i] = load_complex(columns + 2 * (i * count + first), lanes);
            side[i] = load_complex(sides + 2 * (i * count + first), lanes);
        }
        q[0] = (vcomplex){splat(0), splat(0)};
        for (ptrdiff_t i = 1; i < n; i++) q[i] = (vcomplex){p[n - i].re, -p[n - i].im};
        for (ptrdiff_t i = 0; i < n; i++) {
            by_p[i] = dot(p, -1, side + i, 1, n - i);
            by_q[i] = dot(q, -1, side + i, 1, n - i);
        }
        for (ptrdiff_t i = 0; i < n; i++) {
            const vcomplex a = dot(p, 1, by_p + i, -1, i + 1), b = dot(q, 1, by_q + i, -1, i + 1);
            const vcomplex solution = {a.re - b.re, a.im - b.im};
            store_complex(sides + 2 * (i * count + first), solution, lanes);
        }
    }
}

NATIM_TABLE(natim_toeplitz) = {scratch_bytes, solve};
