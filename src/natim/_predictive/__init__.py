"""The predictive model on one image: each pixel given the pixels before it."""
