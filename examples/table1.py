"""Barnett and MacKay's Table 1, rebuilt on fresh draws of their images and on photographs."""

import numpy as np
import skimage.data

import natim

COLUMNS = ["e_RB", "e_RB/e_FF", "e_RB/e_GD", "e_RB/e_LGD", "R_F", "m_F", "R_W", "m_W"]
PUBLISHED = {
    "A": [-363409, 1.003, 0.969, 0.931, 1.000, -0.001, 0.999, -0.001],
    "B": [-363409, 1.248, 1.255, 1.249, 1.001, -0.002, 1.000, -0.004],
    "C": [-363409, 1.202, 1.204, 1.189, 1.796, 1.488, 1.635, 1.453],
}


def figures(image):
    result = natim.compare(image)
    slopes = {"m_F": result["FP"].params["m"], "m_W": result["WP"].params["m"]}
    values = {"e_RB": result["RB"].log_evidence, **result.ratios, **slopes}
    return [values[column] for column in COLUMNS]


def show(name, values):
    print(f"{name:14}{values[0]:11.0f}" + "".join(f"{value:11.3f}" for value in values[1:]))


rng, shape = np.random.default_rng(0), (256, 256)
drawn = {
    "A": natim.sample("RB", shape, rng=rng),
    "B": natim.sample("GD", shape, mu=128, sigma=20, rng=rng),
    "C": natim.sample("FP", shape, m=1.5, c=10, rng=rng),
}
print(f"{'image':14}" + "".join(f"{column:>11}" for column in COLUMNS))
for name, image in drawn.items():
    show(f"{name}, published", PUBLISHED[name])
    show(f"{name}, natim", figures(np.floor(image).clip(0, 255)))
for name in ("camera", "moon", "brick", "grass", "gravel", "coins"):
    show(name, figures(getattr(skimage.data, name)()))
print("\nC's variance lies in a few low frequencies, so its ratios vary from draw to draw.")
