"""The table in docs/performance.md: the main jobs, each beside its fastest peer."""

import dataclasses
import re
from pathlib import Path

from benchmarks.harness import all_cases
from benchmarks.timing import measure, milliseconds, table_head, table_row

PAGE = Path(__file__).parents[1] / "docs" / "performance.md"

# No constant was tuned on these sizes. Keep it so: tune on the cases' own.
ROWS = [
    ("spectral_slope", "900x1600 u8"),
    ("spectral_slope", "2160x3840 f32"),
    ("spectral_slope", "10000x32x32 f32"),
    ("radial_spectrum", "900x1600 f32"),
    ("radial_mean", "900x1600 f32"),
    ("fit FP", "900x1600 f32"),
    ("compare", "900x1600 u8"),
    ("d4 standard", "900x1600 f32"),
    ("d4 pyramid", "900x1600 f64"),
    ("spline_bands", "900x1600 f32"),
    ("band_moments", "900x1600 f32"),
    ("shift_slope", "900x1600 f32"),
    ("scramble_phase", "900x1600 f32"),
    ("denoise", "450x800 f32"),
    ("deblur", "450x800 f32"),
    ("inpaint, half missing", "450x800 f32"),
    ("inpaint, scratches", "450x800 f32"),
    ("natim slope", "100x450x800 u8"),
]


def row(job, spec, budget):
    case = next(case for case in all_cases() if case.job == job)
    measured = measure(dataclasses.replace(case, spec=spec), budget)
    names = [peer.name for peer in measured.timing.peers]
    speedups = [seconds / measured.natim for seconds in measured.peers]
    fastest = min(range(len(names)), key=speedups.__getitem__)
    plain = [f"{s:.1f}×" for name, s in zip(names, speedups, strict=True) if name == "NumPy"]
    return [
        job,
        spec.replace("x", "×"),
        milliseconds(measured.natim),
        milliseconds(measured.first_call),
        names[fastest],
        f"{speedups[fastest]:.1f}×",
        "".join(plain),
        f"{measured.memory:.1f}×",
    ]


def publish(budget):
    names = ["Job", "Input", "ms", "First call", "Fastest peer", "Speed-up", "Over NumPy", "Memory"]
    lines = [table_head(names), *(table_row(row(job, spec, budget)) for job, spec in ROWS)]
    table = "\n".join(lines) + "\n"
    page = re.sub(r"(^\|.*\n)+", lambda _: table, PAGE.read_text("utf-8"), count=1, flags=re.M)
    PAGE.write_text(page, "utf-8")
    print(table)
