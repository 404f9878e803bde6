"""Image files: one reader for each kind, and safe writing."""

from natim._files.read import read_image

__all__ = ["read_image"]
