from typing import Any

from natim._arrays import Array

CELL_NODES: int

def fold(planes: Array, y: Any, x: Any, sides: int, rows: slice) -> Array: ...
