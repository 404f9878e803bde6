every_variant += files('blurred_cells.c', 'features.c', 'layers.c', 'refine.c', 'shrink.c')
