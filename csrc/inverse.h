/* The inverse of a small positive definite matrix. */
#ifndef NATIM_INVERSE_H
#define NATIM_INVERSE_H

#include <math.h>

#include "real.h"

enum { MAX_INVERSE = 32 };

/* In place, by Gauss-Jordan. Returns the log determinant, or NaN unless it is positive definite. */
INLINE double invert_in_place(double *matrix, int size, int pitch)
{
    double determinant = 1, log_rest = 0;
    for (int p = 0; p < size; p++) {
        double *lead = matrix + p * pitch, pivot = lead[p];
        if (!(pivot > 0)) return NAN;
        if (determinant > 1e100 || determinant < 1e-100) log_rest += log(determinant), determinant = 1;
        determinant *= pivot, lead[p] = 1;
        for (int k = 0; k < size; k++) lead[k] /= pivot;
        double column[MAX_INVERSE];
        for (int j = 0; j < size; j++) column[j] = matrix[j * pitch + p];
        for (int j = 0; j < size; j++)
            if (j != p) matrix[j * pitch + p] = 0;
        for (int j = 0; j < size; j++) {
            if (j == p) continue;
            double *restrict row = matrix + j * pitch;
            const double *restrict other = lead;
            for (int k = 0; k < size; k++) row[k] -= column[j] * other[k];
        }
    }
    return log_rest + log(determinant);
}

#endif
