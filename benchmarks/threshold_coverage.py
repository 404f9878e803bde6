"""How often the 95% interval holds a simulated observer's true threshold."""

import numpy as np

import natim
from tests.reference.psychophysics import INCREMENTS, respond

EXPERIMENTS = 1000
OBSERVERS = {
    "7.5 δβ": (lambda x: 7.5 * x, 0.2),
    "2 δβ + 16 δβ²": (lambda x: 2 * x + 16 * x**2, 0.25),
    "15 δβ": (lambda x: 15 * x, 0.1),
}


def main():
    print("| True d′ | Trials per increment | Threshold | Mean estimate | Coverage |")
    print("| --- " * 5 + "|")
    rng = np.random.default_rng(0)
    for name, (sensitivity, truth) in OBSERVERS.items():
        for images in (1, 9):
            x = natim.trial_list(0, INCREMENTS, images=images, rng=rng).increment
            answers = (respond(x, sensitivity, rng) for _ in range(EXPERIMENTS))
            fits = [natim.fit_threshold(x, said, draws=1000, rng=rng) for said in answers]
            mean = np.mean([fit.threshold for fit in fits if fit.reached])
            covered = np.mean([fit.interval[0] <= truth <= fit.interval[1] for fit in fits])
            print(f"| {name} | {16 * images} | {truth} | {mean:.3f} | {covered:.1%} |")


if __name__ == "__main__":
    main()
