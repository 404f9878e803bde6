"""Formats that are bare numbers after a short header, or none."""

import math
import re
from pathlib import Path

import numpy as np

from natim._colour import is_colour
from natim._files.picture import Picture, Request, without_alpha

_VAN_HATEREN_SHAPE = (1024, 1536)
_PNM_HEADER = re.compile(rb"P([2356])" + 3 * rb"(?:\s|#[^\r\n]*+)++(\d++)" + rb"(?:#[^\r\n]*+)?\s")


def read_npy(path: Path, request: Request) -> Picture:
    mapped = np.load(path, mmap_mode="r", allow_pickle=False)
    if mapped.ndim < 2 or mapped.dtype.kind not in "buif":
        raise ValueError(f"the array is no image: it is {mapped.dtype} of shape {mapped.shape}")
    if is_colour(mapped):
        mapped = without_alpha(mapped)
    request.admit(mapped.shape[:-1] if is_colour(mapped) else mapped.shape)
    return Picture(np.array(mapped), ".npy")


def read_van_hateren(path: Path, request: Request) -> Picture:
    request.admit(_VAN_HATEREN_SHAPE)
    size, expected = path.stat().st_size, 2 * math.prod(_VAN_HATEREN_SHAPE)
    if size != expected:
        raise ValueError(f"a van Hateren image has {expected:,} bytes, and this file has {size:,}")
    return Picture(np.fromfile(path, ">u2").reshape(_VAN_HATEREN_SHAPE), ".tif")


def read_pnm(path: Path, request: Request) -> Picture:
    """PGM and PPM. Pillow would rescale the values, and cut 16-bit colour to 8."""
    data = path.read_bytes()
    header = _PNM_HEADER.match(data)
    if not header or not 0 < int(header[4]) < 2**16:
        raise ValueError("the PGM or PPM header is damaged")
    kind, width, height, white = map(int, header.groups())
    request.admit((height, width))
    shape = (height, width, 3) if kind in (3, 6) else (height, width)
    count, dtype = math.prod(shape), np.dtype("u1" if white < 256 else ">u2")
    if kind in (2, 3):
        values = np.fromstring(re.sub(rb"#[^\r\n]*", b"", data[header.end() :]), int, sep=" ")
    else:
        held = (len(data) - header.end()) // dtype.itemsize
        values = np.frombuffer(data, dtype, held, header.end())
    if len(values) < count:
        raise ValueError(f"the file is cut short: it holds {len(values):,} of {count:,} values")
    values = values[:count].reshape(shape)
    if values.min() < 0 or values.max() > white:
        raise ValueError(f"the file holds values outside its stated range of 0 to {white}")
    return Picture(values.astype(dtype), ".png", "srgb" if white < 256 else None, white)
