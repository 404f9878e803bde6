"""Statistics of more images than one machine holds."""

from natim._dask.mapping import map_images

__all__ = ["map_images"]
