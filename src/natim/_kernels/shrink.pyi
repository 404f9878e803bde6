from natim._arrays import Array

GROUP: int

def tiles(
    noisy: Array,
    pilot: Array | None,
    variance: Array,
    growth: float,
    out: Array,
    tile_shape: tuple[int, int],
    grid: tuple[int, int, int],
    first: int,
    last: int,
) -> None: ...
