/* How callers find the variant of a kernel family that suits their data and processor. */
#ifndef NATIM_DISPATCH_H
#define NATIM_DISPATCH_H

#include <stddef.h>
#include <stdint.h>

/* A variant's number is its instruction set plus its float type. */
enum { NATIM_BASELINE = 0, NATIM_AVX2 = 2 };
enum { NATIM_F32 = 0, NATIM_F64 = 1 };

#ifdef NATIM_HAVE_AVX2
#define NATIM_FASTEST(name, type) name##_##type##_avx2
static inline int natim_has_avx2(void)
{
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
}
#else
#define NATIM_FASTEST(name, type) name##_##type##_baseline
static inline int natim_has_avx2(void) { return 0; }
#endif

/* Declares the tables of `name##_kernels`, and `name(variant)` to pick one. */
#define NATIM_FAMILY(name)                                                    \
    extern const name##_kernels name##_f32_baseline, name##_f64_baseline;     \
    extern const name##_kernels name##_f32_avx2, name##_f64_avx2;             \
    static inline const name##_kernels *name(int variant)                     \
    {                                                                         \
        const name##_kernels *tables[] = {                                    \
            &name##_f32_baseline, &name##_f64_baseline,                       \
            &NATIM_FASTEST(name, f32), &NATIM_FASTEST(name, f64)};            \
        return tables[variant];                                               \
    }

#endif
