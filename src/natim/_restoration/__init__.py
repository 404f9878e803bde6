"""Denoising, deblurring and gap filling, with priors whose strength the evidence sets."""

from natim._restoration.api import deblur, denoise, inpaint, restore
from natim._restoration.prior import PowerLawPrior
from natim._restoration.result import Restoration

__all__ = ["PowerLawPrior", "Restoration", "deblur", "denoise", "inpaint", "restore"]
