every_variant += files('continuation.c', 'smooth_fill.c')
once += files('runs.c')
