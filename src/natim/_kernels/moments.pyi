from natim._arrays import Array

SUM: int
MAGNITUDES: int
CUBES: int
FOURTH_POWERS: int

def sums(term: int, stack: Array) -> Array: ...
