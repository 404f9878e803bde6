"""The Cython layer: each module picks a C variant by dtype and calls it without the GIL."""
