"""Time `natim slope` on a folder of JPEGs as a whole process, and watch its peak memory."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks import plain_files
from benchmarks.cases.files import write_jpegs
from benchmarks.harness import make_input

DISTINCT = 50


def fill(folder, originals, count):
    folder.mkdir()
    for index in range(count):
        os.link(originals[index % len(originals)], folder / f"{index:06}.jpg")
    return folder


def run(*arguments):
    """Seconds, and peak resident megabytes. Needs Linux, where the process's own peak is kept."""
    start, peak = time.perf_counter(), 0
    with subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            for line in Path(f"/proc/{process.pid}/status").read_text().splitlines():
                peak = int(line.split()[1]) if line.startswith("VmHWM") else peak
            time.sleep(0.01)
    if process.returncode:
        sys.exit(f"{arguments} failed")
    return time.perf_counter() - start, peak / 1024


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.folder", description=__doc__)
    parser.add_argument("--size", default="512x768")
    parser.add_argument("--files", type=int, nargs="+", default=[100, 1000, 5000])
    args = parser.parse_args()
    print(
        "| JPEGs | natim slope | Peak memory | Pillow and NumPy | Speed-up |\n" + "| --- " * 5 + "|"
    )
    with tempfile.TemporaryDirectory() as root:
        originals = write_jpegs(Path(root), make_input(f"{DISTINCT}x{args.size} u8"))
        for count in args.files:
            folder = fill(Path(root, str(count)), originals, count)
            ours, memory = run("-m", "natim", "slope", folder, "--format", "csv")
            cells = [f"{count} of {args.size}", f"{ours:.2f} s", f"{memory:.0f} MB", "", ""]
            if count == 1000:
                theirs, _ = run(plain_files.__file__, folder)
                cells[3:] = f"{theirs:.2f} s", f"{theirs / ours:.1f}× (≥3)"
            print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
