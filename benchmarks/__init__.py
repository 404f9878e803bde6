"""Timings of natim beside its peers: `python -m benchmarks`, and the asv suite."""
