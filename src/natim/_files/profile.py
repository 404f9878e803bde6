"""The tone curve of an embedded colour profile."""

import functools
import io
import math

from PIL import Image, ImageCms

from natim._colour import Gamma, luminance


@functools.lru_cache(8)
def profile_gamma(profile: bytes) -> Gamma:
    """ "srgb", or else the power that takes mid-grey where the ICC profile does."""
    grey = Image.new("L" if profile[16:20] == b"GRAY" else "RGB", (1, 1), "#808080")
    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        shown = ImageCms.profileToProfile(
            grey, source, ImageCms.createProfile("sRGB"), outputMode="RGB"
        )
    except (OSError, ImageCms.PyCMSError):
        return "srgb"  # a printer's profile, or a damaged one: viewers assume the same
    level = shown.tobytes()[1] if shown else 128
    if level == 128 or not 0 < level < 255:
        return "srgb"
    light = luminance([[level / 255]], gamma="srgb").item()
    gamma = round(math.log(light) / math.log(128 / 255), 1)
    return None if gamma == 1 else gamma
