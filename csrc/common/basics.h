/* Constants and helpers that need no float type, so that any source may include them. */
#ifndef NATIM_BASICS_H
#define NATIM_BASICS_H

#include <stddef.h>
#include <stdint.h>

#define PI 3.14159265358979323846

/* In bytes. It is also the size of the widest vector. */
enum { CACHE_LINE = 64 };

/* The first address in `memory` that starts a cache line. It skips under CACHE_LINE bytes. */
static inline void *align_to_line(void *memory)
{
    return (char *)memory + -(uintptr_t)memory % CACHE_LINE;
}

/* Where index i falls on a line that is mirrored at both ends. */
static inline ptrdiff_t natim_mirrored(ptrdiff_t i, ptrdiff_t length)
{
    while (i < 0 || i >= length) i = i < 0 ? -1 - i : 2 * length - 1 - i;
    return i;
}

#endif
