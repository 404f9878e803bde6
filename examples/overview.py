"""Draw the README's picture. Usage: python examples/overview.py [FILE]"""

import sys
from pathlib import Path

import numpy as np
import skimage.data
from matplotlib.figure import Figure
from PIL import Image

import natim
from natim import plot

photo = skimage.data.camera()
light = natim.luminance(photo, gamma="srgb")
noisy = photo + np.random.default_rng(0).normal(0, 30, photo.shape)

figure = Figure((11, 6.4), dpi=84, layout="constrained")
top, bottom = figure.subfigures(2, height_ratios=(1, 1.05))
pictures = {
    "A photograph": photo,
    "Its slope steepened by 1": natim.shift_slope(photo, 1, isotropic=True),
    "Its phases scrambled": natim.scramble_phase(photo, rng=3),
    "With noise | denoised": np.where(np.arange(512) < 256, noisy, natim.denoise(noisy).image),
}
for ax, (title, picture) in zip(top.subplots(1, 4), pictures.items(), strict=True):
    ax.imshow(picture, cmap="gray", vmin=0, vmax=255)
    ax.set_title(title, size="medium")
    ax.set_axis_off()

left, right = bottom.subplots(1, 2)
plot.spectrum(natim.spectral_slope(light), ax=left)
left.set_title("Its spectral slope", size="medium")
left.set_xlabel("cycles per pixel")
plot.evidence(natim.compare(photo, models=["RB", "FF", "GD", "LGD", "FP", "WP", "PR"]), ax=right)
right.set_title("The evidence for seven models of it", size="medium")
for ax in (left, right):
    ax.spines[["top", "right"]].set_visible(False)

path = Path(sys.argv[1] if len(sys.argv) > 1 else "overview.png")
figure.savefig(path)
# A palette halves the file.
Image.open(path).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE).save(path, optimize=True)
print(f"wrote {path}")
