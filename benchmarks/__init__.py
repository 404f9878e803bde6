"""Timings of natim beside its peers: `python -m benchmarks`, and the asv suite."""

import sys
from pathlib import Path

# asv imports this folder alone, and some cases time the tests' NumPy twins.
sys.path.append(str(Path(__file__).parents[1]))
