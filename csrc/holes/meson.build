every_variant += files('continuation.c', 'smooth_fill.c', 'splines.c')
double_only += files('toeplitz.c')
once += files('runs.c')
