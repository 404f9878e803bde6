from natim._arrays import Array

def window(height: int, taper: float, weights: Array) -> None: ...
def extremes(values: Array) -> tuple[float, float]: ...
def show(
    stack: Array,
    out: Array,
    first: int,
    height: int,
    weights: Array | None,
    scale: float,
    offsets: Array,
    backgrounds: Array,
    rounded: bool,
) -> None: ...
