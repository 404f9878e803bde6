"""Bits per pixel of every model beside lossless JPEG-LS and JPEG XL, as a Markdown table."""

import argparse
import time
from pathlib import Path

import imagecodecs
import numpy as np
import skimage.data

import natim

# Every photograph and micrograph over 100,000 pixels, and under a million, that scikit-image ships.
PHOTOGRAPHS = (
    "astronaut brick camera cell chelsea clock coffee coins grass gravel hubble_deep_field "
    "immunohistochemistry moon rocket"
)


def grey(image):
    if image.ndim == 2:
        return np.ascontiguousarray(image)
    return np.rint(natim.luminance(image)).astype(image.dtype)


def clocked(job, *args, **options):
    start = time.perf_counter()
    return job(*args, **options), time.perf_counter() - start


def measure(image):
    """Bits per pixel by model or codec, and the seconds that PR and JPEG XL took."""
    fits = natim.compare(image, models="all")
    _, ours = clocked(natim.fit, image, "PR")
    xl, theirs = clocked(imagecodecs.jpegxl_encode, image, lossless=True, effort=9, numthreads=1)
    files = {"JPEG-LS": imagecodecs.jpegls_encode(image), "JPEG XL": xl}
    bits = {name: fit.bits_per_pixel for name, fit in fits.items()}
    return bits | {name: 8 * len(file) / image.size for name, file in files.items()}, ours, theirs


def print_row(name, bits):
    change = bits["PR"] / bits["JPEG XL"] - 1
    print(f"| {name} |", *(f"{value:.3f} |" for value in bits.values()), f"{change:+.1%} |")


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.code_lengths", description=__doc__)
    parser.add_argument(
        "folder", nargs="?", type=Path, help="of 8- or 16-bit images; by default scikit-image's"
    )
    folder = parser.parse_args().folder
    if folder is None:
        images = ((name, getattr(skimage.data, name)()) for name in PHOTOGRAPHS.split())
    elif folder.is_dir() and (paths := sorted(p for p in folder.glob("[!.]*") if p.is_file())):
        images = ((path.name, natim.read_image(path)) for path in paths)
    else:
        parser.error(f"{folder} is not a folder of images")
    rows, seconds = [], np.zeros(2)
    for name, image in images:
        bits, *times = measure(grey(image))
        if not rows:
            print("| Image |", *(f"{column} |" for column in bits), "PR over JPEG XL |")
            print("| --- " * (len(bits) + 2) + "|")
        print_row(name, bits)
        rows.append(bits)
        seconds += times
    print_row("mean", {column: np.mean([row[column] for row in rows]) for column in rows[0]})
    print(f"\nPR took {seconds[0]:.2f} s to fit, and JPEG XL {seconds[1]:.2f} s to encode.")


if __name__ == "__main__":
    main()
