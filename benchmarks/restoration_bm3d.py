"""PSNR of natim's denoising beside BM3D's. BM3D is told the noise level, and natim is not.

    python -m benchmarks.restoration_bm3d [FOLDER]

With no folder, the photographs are scikit-image's. It needs `pip install bm3d`, whose licence is
for non-commercial use only.
"""

import argparse
import time
from pathlib import Path

import bm3d
import numpy as np

import natim
from benchmarks.restoration_quality import photographs, psnr


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", nargs="?", type=Path, help="a folder of PNG files")
    images = photographs(parser.parse_args().folder)
    print("| Noise | natim | BM3D | Lead on each image | BM3D's CPU time over natim's |")
    print("| --- | --- | --- | --- | --- |")
    for noise in 15, 25, 50:
        rng, scores, seconds = np.random.default_rng(0), [], []
        for image in images:
            data = image + noise * rng.standard_normal(image.shape)
            start = time.process_time()
            ours = natim.denoise(data).image
            middle = time.process_time()
            theirs = bm3d.bm3d(data / 255, noise / 255) * 255
            seconds.append((middle - start, time.process_time() - middle))
            scores.append((psnr(image, ours), psnr(image, theirs)))
        means, totals = np.mean(scores, axis=0), np.sum(seconds, axis=0)
        leads = " ".join(f"{ours - theirs:+.2f}" for ours, theirs in scores)
        cells = noise, f"{means[0]:.2f}", f"{means[1]:.2f}", leads, f"{totals[1] / totals[0]:.0f}"
        print("| " + " | ".join(map(str, cells)) + " |", flush=True)


if __name__ == "__main__":
    main()
