from natim._arrays import Array

SECTORS: int

def tilt(
    spectra: Array,
    out: Array,
    width: int,
    deltas: Array,
    log_frequency: Array,
    direction: Array,
    steps: int,
    isotropic: bool,
) -> Array: ...
