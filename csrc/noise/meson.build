every_variant += files('noise.c')
