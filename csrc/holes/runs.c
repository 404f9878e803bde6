#include "runs.h"

#include <string.h>

ptrdiff_t natim_find_runs(const uint8_t *valid, ptrdiff_t height, ptrdiff_t width, natim_run *runs,
                          ptrdiff_t capacity)
{
    ptrdiff_t count = 0;
    for (ptrdiff_t y = 0; y < height; y++) {
        const uint8_t *row = valid + y * width, *end = row + width, *at = row, *first;
        while (count < capacity && (first = memchr(at, 0, end - at))) {
            for (at = first + 1; at < end && !*at;) at++;
            runs[count++] = (natim_run){(int32_t)y, (int32_t)(first - row), (int32_t)(at - first)};
        }
    }
    return count;
}
