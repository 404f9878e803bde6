from typing import Any

from natim._arrays import Array

OUTLIERS: float

class Predictor:
    def __init__(
        self,
        top: float,
        whole: bool,
        dof: int,
        contrast: float,
        weights: Array,
        scale: Array,
        dtype: Any,
    ) -> None: ...
    def log_likelihood(self, image: Array, rows: Array) -> float: ...
    def evidence(self, image: Array, rows: Array, stride: int) -> tuple[Array, Array]: ...
    def sample(self, image: Array, noise: Array, dither: Array | None) -> None: ...

def score(
    top: float, whole: bool, dof: int, value: Array, prediction: Array, log_scale: Array
) -> tuple[float, Array, Array]: ...
