"""Statistics of natural images: model evidence, spectra, stimuli, observers and priors."""

import importlib.util
from typing import Any

from natim._kernels.core import instruction_set

__version__ = "0.1.0"
__all__ = ["instruction_set"]

_PARTS = (
    "_d4", "_colour", "_models", "_spectra", "_stimuli", "_spline", "_psychophysics",
    "_observers", "_restoration", "_files", "_dask",
)  # fmt: skip


def __getattr__(name: str) -> Any:
    if not name.startswith("_"):
        for part in _PARTS:
            if importlib.util.find_spec(f"natim.{part}"):
                module = importlib.import_module(f"natim.{part}")
                if name in module.__all__:
                    globals()[name] = getattr(module, name)
                    return globals()[name]
    raise AttributeError(f"module 'natim' has no attribute {name!r}")
