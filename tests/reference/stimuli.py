"""The stimuli, from their definitions, on full complex spectra."""

import numpy as np


def frequencies(shape):
    return np.meshgrid(np.fft.fftfreq(shape[0]), np.fft.fftfreq(shape[1]), indexing="ij")


def sector_weights(shape, sectors=36, steps=None):
    """Each frequency's share in each sector, (sectors, H, W); `steps` rounds its direction."""
    fy, fx = frequencies(shape)
    turn = np.arctan2(abs(fy), abs(fx)) * sectors / np.pi
    if steps:
        turn = np.floor(turn * steps + 0.5) / steps
    # At the Nyquist frequency the sign is ambiguous, and counts as positive.
    turn = np.where((fy * fx < 0) & (fy > -0.5) & (fx > -0.5), sectors - turn, turn)
    distance = abs(turn - np.arange(sectors)[:, None, None])
    return np.maximum(1 - np.minimum(distance, sectors - distance), 0)


def power(image):
    return abs(np.fft.fft2(image - image.mean(axis=(-2, -1), keepdims=True))) ** 2


def sector_powers(image):
    return np.tensordot(sector_weights(image.shape), power(image))


def shift_slope(image, delta, sectors, steps, isotropic):
    image = np.asarray(image, float)
    f = np.hypot(*frequencies(image.shape))
    f[0, 0] = 1
    gain, before = f**-delta, power(image)
    weights = np.ones((1, f.size)) if isotropic else sector_weights(image.shape, sectors, steps)
    weights = weights.reshape(len(weights), -1)
    weights = weights[weights[:, 1:].any(axis=1)]
    wanted, tilted = weights @ before.ravel(), (before * gain).ravel()
    logs = np.log(wanted / (weights @ tilted))
    for _ in range(60):
        after = tilted * np.exp(logs @ weights)
        jacobian = (weights * after) @ weights.T / wanted[:, None]
        step = np.linalg.lstsq(jacobian, 1 - weights @ after / wanted, rcond=1e-12)[0]
        logs += step / max(1, abs(step).max())
        if abs(step).max() < 1e-11:
            break
    gain *= np.exp(logs @ weights).reshape(f.shape)
    gain[0, 0] = 1
    return np.fft.ifft2(np.fft.fft2(image) * np.sqrt(gain)).real


def random_angles(key, count):
    """SplitMix64, each of whose outputs gives two angles."""
    z = np.uint64(key) + np.arange(1, count // 2 + 2, dtype="u8") * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ z >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ z >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return (z ^ z >> np.uint64(31)).astype("<u8").view("<i4")[:count] * (np.pi / 2**31)


def scramble_phase(image, amount, rng):
    height, width = image.shape
    spectrum = np.fft.rfft2(np.asarray(image, float))
    key = np.random.default_rng(rng).integers(2**64, dtype="u8")
    angles = amount * random_angles(key, spectrum.size).reshape(spectrum.shape)
    for x in {0, width // 2 * (1 - width % 2)}:
        for y in range(height // 2 + 1):
            if y == -y % height:
                angles[y, x] = np.pi * (abs(angles[y, x]) > np.pi / 2)
            else:
                angles[-y, x] = -angles[y, x]
    angles[0, 0] = 0
    return np.fft.irfft2(spectrum * np.exp(1j * angles), image.shape)


def vignette(image, taper=0.25, background=None):
    image = np.asarray(image, float)
    y, x = (np.arange(n) - (n - 1) / 2 for n in image.shape[-2:])
    radius = np.hypot(y[:, None], x) / min(y[-1], x[-1])
    weight = 0.5 - 0.5 * np.cos(np.pi * np.clip((1 - radius) / taper, 0, 1))
    background = image.mean() if background is None else background
    return background + weight * (image - background)


def match_spectrum(images, mode):
    spectra = np.fft.fft2(np.asarray(images, float))
    amplitudes = abs(spectra)
    if mode == "radial":
        height, width = shape = spectra.shape[1:]
        fy, fx = frequencies(shape)
        ring = np.floor(np.hypot(fy, fx) * min(height, width) + 0.5 + 1e-12).astype(int) + 1
        ring[0, 0] = 0
        amplitudes = np.sqrt([np.bincount(ring.ravel(), a.ravel() ** 2)[ring] for a in amplitudes])
    gain = amplitudes.mean(axis=0) / amplitudes
    gain[:, 0, 0] = 1
    return np.fft.ifft2(spectra * gain).real
