"""Print how well `shift_slope` and `set_slope` move the slope that `spectral_slope` reads."""

import numpy as np
import skimage.data

import natim

NAMES = "astronaut brick camera grass gravel moon"


def moved(images, delta, isotropic):
    shifted = natim.shift_slope(images, delta, isotropic=isotropic)
    return np.mean(natim.spectral_slope(shifted).beta - natim.spectral_slope(images).beta)


def main():
    photos = np.array([natim.luminance(getattr(skimage.data, name)()) for name in NAMES.split()])
    print(
        "| Side | delta = −0.9 | +0.9 | −0.9, isotropic | +0.9, isotropic |\n" + "| --- " * 5 + "|"
    )
    for side in (512, 256, 128, 64, 32):
        n = 512 // side
        reduced = photos.reshape(-1, side, n, side, n).mean(axis=(2, 4))
        cells = [f"{moved(reduced, d, flag):+.2f}" for flag in (False, True) for d in (-0.9, 0.9)]
        print("|", " | ".join([str(side), *cells]), "|")
    errors = [natim.spectral_slope(natim.set_slope(photos, b)).beta - b for b in range(6)]
    print(f"\nset_slope, β from 0 to 5: largest error {np.abs(errors).max():.4f}")


if __name__ == "__main__":
    main()
