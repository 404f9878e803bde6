from typing import Any

from natim._arrays import Array

def solve(
    power: Array, nodes: Any, resolution: float, bounds: Array | None
) -> tuple[Array, Array]: ...
def evaluate(power: Array, nodes: Any, which: Array, theta: Array) -> Array: ...
