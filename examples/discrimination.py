"""Run Thomson and Foster's experiment on nine photographs, with their four model observers."""

import argparse

import numpy as np
import skimage.data

import natim

NAMES = "astronaut brick camera chelsea coffee grass gravel rocket stereo_motorcycle"


def photograph(name: str, side: int) -> np.ndarray:
    """The central square, in linear light."""
    pixels = getattr(skimage.data, name)()
    image = natim.luminance(pixels[0] if isinstance(pixels, tuple) else pixels, gamma="srgb")
    side = min(side, *image.shape)
    top, left = ((n - side) // 2 for n in image.shape)
    return image[top : top + side, left : left + side]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", type=int, default=512, help="the largest crop, in pixels")
    parser.add_argument("--isotropic", action="store_true", help="filter all orientations alike")
    args = parser.parse_args()

    images = [photograph(name, args.side) for name in NAMES.split()]
    slopes = [natim.spectral_slope(image).beta for image in images]
    print(f"Nine photographs, with β from {min(slopes):.2f} to {max(slopes):.2f}\n")
    result = natim.discrimination_experiment(images, isotropic=args.isotropic, rng=0, workers=-1)
    print(result)

    print("\nPhotographs whose own curve rises at every step, and whose peak is within 0.3 of 0")
    for p, phase in enumerate(result.phases):
        for o, observer in enumerate(result.observers):
            curves = result.thresholds[:, p, o]
            curves = curves[~np.isnan(curves).any(axis=1)]
            rising = np.sum(np.all(np.diff(curves) > 0, axis=1))
            peaked = np.sum(abs(result.deltas[curves.argmax(axis=1)]) <= 0.3)
            print(f"{phase + ', ' + observer:24}{rising} rise, {peaked} peak, of {len(curves)}")


if __name__ == "__main__":
    main()
