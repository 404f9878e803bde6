from natim._arrays import Array

def tilt(
    spectra: Array,
    out: Array,
    width: int,
    deltas: Array,
    log_frequency: Array,
    direction: Array,
    sectors: int,
    steps: int,
    isotropic: bool,
) -> Array: ...
