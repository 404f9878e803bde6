"""Memory over many calls, growth to large sizes, and indices past 2³¹. Linux; 20 GB of memory."""

import argparse
import resource
import time
import tracemalloc
from pathlib import Path

import numpy as np
import scipy.fft
from numpy.testing import assert_allclose

import natim
from benchmarks.harness import make_input
from tests.jobs import JOBS


def resident_mb():
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() / 2**20


def many_calls():
    photo, rng, jobs = make_input("512x512 f64"), np.random.default_rng(0), list(JOBS.values())
    print("| Calls on changing shapes | Resident MB |\n| --- | --- |")
    for call in range(1, 10_001):
        height, width = rng.integers(32, 130, 2)
        jobs[call % len(jobs)](photo[-height:, -width:].astype(rng.choice(["u1", "f4", "f8"])))
        if call % 2000 == 0:
            print(f"| {call} | {resident_mb():.0f} |", flush=True)


def growth():
    jobs = {"rfft2": scipy.fft.rfft2, "compare": natim.compare}
    jobs["fit PR"] = lambda image: natim.fit(image, "PR")
    names = ["d4", "spectral_slope", "scramble_phase", "shift_slope", "band_moments", "denoise"]
    jobs |= {name: JOBS[name] for name in names}
    images = [make_input(f"{side}x{side} f32") for side in (4096, 16384)]
    print(
        "| float32 | ns a pixel, 4096² | 16384² | Memory, 4096² | 16384² |\n" + "| --- " * 5 + "|"
    )
    for name, job in jobs.items():
        times, memory = [], []
        for image in images:
            job(image)  # so that the system has the pages at hand
            tracemalloc.start()
            start = time.perf_counter()
            job(image)
            times.append(f"{1e9 * (time.perf_counter() - start) / image.size:.1f}")
            memory.append(f"{tracemalloc.get_traced_memory()[1] / image.nbytes:.1f}×")
            tracemalloc.stop()
        print("|", " | ".join([name, *times, *memory]), "|", flush=True)


def large_indices():
    """Only the last rows hold anything, so an index that wrapped round would lose them."""
    side = 46400
    image = np.zeros((side, side), np.float32)
    image[-64:] = np.random.default_rng(0).random((64, side), np.float32)
    total, squares = (np.sum(image[-64:] ** power, dtype=float) for power in (1, 2))

    def energy(array):
        return sum(np.sum(row**2, dtype=float) for row in array)

    assert_allclose(natim.fit(image, "GD").params["mu"], total / image.size, 1e-6)
    rings = natim.radial_mean(image, corners=True)
    assert_allclose(rings.power.astype(float) @ rings.count, total, 1e-5)
    rings = natim.radial_spectrum(image, window=None, corners=True)
    assert_allclose(rings.power.astype(float) @ rings.count, squares - total**2 / image.size, 1e-4)
    moments = natim.band_moments(image, order=2, levels=14).second
    assert 0 < moments.sum() < squares / image.size
    assert_allclose(energy(natim.d4(image)), squares, 1e-5)
    print(f"Sums over {image.size:,} pixels are right.")


if __name__ == "__main__":
    checks = {check.__name__: check for check in (many_calls, growth, large_indices)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", nargs="?", choices=checks)
    chosen = parser.parse_args().check
    for name in [chosen] if chosen else checks:
        checks[name]()
        print()
