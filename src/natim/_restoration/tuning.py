"""Restoration's tuned constants, each with what it was tuned on.

Deviations are in units of the image's span. "The grid" is benchmarks/restoration_harm.py, run on
crops of the twelve odd-numbered Kodak photographs and on scikit-image's grass and gravel.
The checks for JPEG, ringing and correlated noise were then adjusted on Set12 and the grid's images.
"""

from typing import NamedTuple


class Shrinkage(NamedTuple):
    threshold: float  # of the first pass, in deviations of the noise
    wiener_factor: float = 1.0  # on the noise's variance, in the second pass
    prior_factor: float = 1.0  # on the power law's variance, where a blur is inverted first


# The passes before the learned one: by mean PSNR on Set12. Retrain the network after any change.
DENOISE = Shrinkage(threshold=2.6, wiener_factor=0.7)
DEBLUR = Shrinkage(threshold=3.3, prior_factor=20.0), Shrinkage(threshold=3.0, prior_factor=1.5)
MERGE_FREQUENCY = 0.55  # a halved copy has half the weight at this share of its highest frequency
TRAINED_LEVELS = 2  # the learned pass has seen drafts with up to this many halvings
NOISY_SCALE = 0.08  # a halved copy is used where the noise has this share of the law's variance
SPARSE_KURTOSIS = 100  # or always, above this kurtosis, which star fields have

# Filling holes: by mean PSNR on 256² crops of Set12 and of the odd Kodak photographs, sharp and
# blurred, under scratches, dust and random pixels.
FILL_ROUNDS = 24
FILL_THRESHOLDS = 5.3, 0.39  # the first and the last, in the law's deviations
FILL_STEPS = 2.6, 1.3  # the first and the last factor on a round's change
FILL_POOLING = 0.2  # the weight of each adjacent band's power in a band's own
FILL_NOISE = 2.0  # the least threshold, in deviations of the noise
FEW_HOLES = 0.15  # up to this share of missing pixels, a fill biases the law's fit little
NARROW_DEPTH = 6  # in deeper holes, interpolation along the axes leaves streaks
STENCIL_TENSION = 0.7  # the squared frequency at which a stencil has its law's slope
STENCIL_OVERSHOOT = 1.75  # over-relaxation
FIRST_M = 1.5  # of the stencil, before any fit
SETTLED_M = 0.3  # a law that is steeper than the stencil by more than this gets its own
SWEEPS, SWEEPS_PER_DEPTH = 0.12, 5.0  # relaxation takes SWEEPS × (SWEEPS_PER_DEPTH × depth)^m
MOST_SWEEPS = 1000  # past this, conjugate gradients on the whole image are faster

# Conjugate gradients: on Gaussian fields, against dense solutions. A tolerance is a squared error,
# in posterior variances.
ROUGH_TOLERANCE, FINE_TOLERANCE = 0.02, 0.003
BLURRED_TOLERANCE = 0.05  # for a rough solve under blur: by PSNR on the grid's saturated images
MODE_ERROR = 30  # how many times the tolerance one smooth mode of a wide hole may be off
COVARIANCE_CAP = 60  # in a preconditioner, over the variance of one pixel given all the others
BLURRED_COVARIANCE_CAP = 300  # the same under blur: by PSNR on saturated crops of Set12
STEEP_COVARIANCE = (
    3  # the mean of that capped covariance, in that unit, at which it repays its cost
)
COVERED_SHARE = 0.25  # of the cap, up to which splines add nothing to it
RESIDUAL_STEPS = 30  # for a correction that is shrunk afterwards
STEPS, PATIENT_STEPS = 400, 2000  # for a solve that has a fallback: a rough one, and a close one
MAX_STEPS = 10_000  # for one that has none; a disc of radius 40 at m = 4 takes about 6,000
STIFF_NOISE = 1e-3  # under this, a blurred solve that stalls is given more noise
SINGLE_PRECISION_NOISE = 3e-4  # above this, the rounding of float32 does not show

# Checks of the Gaussian fit: on Gaussian fields and on the grid.
GAUSSIAN_KURTOSIS = 3.05
MAX_RING_MISFIT = 0.1  # of a half octave's power, beyond its sampling error
CLEAR_SCENE = 1.5  # over correlated noise, the law is fitted to cells with this times its power
STEEP_M = 1.7  # from here, the kinks at mirrored edges begin to rival the scene

# Reading the noise from blocks: on the grid, and on eight photographs of the RNI sets. Retrain
# noise/weights.npz after any large change.
NOISE_BLOCKS = 4000  # about this many are sampled
FULLEST_BLOCKS = 0.6  # among holes, blocks are used from this quantile of their valid pixels up
FEWEST_BLOCKS = 16  # for any estimate
LEAST_BLOCKS = 200  # for each shade, and for a map of places
CHROMA = 0.3  # a principal component with under this share of the first's variance is chroma
SURE, NEGLIGIBLE = 0.55, 0.01  # cautious over upper variance: for a known level, and for no noise
MOST_OVER_FLOOR = 10  # a variance, over the strongest band's power in the quiet blocks
LEAST_BAND = 1e-4  # of the mean variance, in any band
LEAST_FACTOR = 1e-3  # on the noise's variance anywhere

# Noise that varies with brightness: the same.
SHADES = 8  # groups of blocks
EVEN_SHADE = 1.5  # shades are compared if some places differ by this factor on the variance
SHADE_RATIO = 2.0  # a known level must pass some shade's upper variance by this factor
PHOTON_MISFIT = 0.25  # the most by which a shade may miss the line of photon noise

# Noise that varies from place to place: the same, and on the Bolocam map of the Galactic centre.
LEAST_PLACE = 0.02  # the share of the blocks that must differ from the rest:
EVEN_PLACE = 2.2  # by this factor on the variance,
PLACE_CHANCE = 3.3  # and in the quick test by this many standard errors too
STRONG_PLACES = 15  # the range of a map's factors past which the noise is read again without them
BARE_COARSENESS = 1.3  # a bare place's coarse bands rise by at most this much more than its fine
PLACE_STEP = 7  # the most pixels between the blocks of the map

# Blur: on the grid.
MILD_BLUR = 0.01  # the least transfer power of a blur that leaves the noise hidden
WELL_PASSED, NEARLY_BLOCKED = 0.05, 0.01  # transfer powers
SCENE_MARGIN = 3.0  # a scene may have this times the power that its law extrapolates to
CORRELATED_EXCESS = 2.0  # the variance of correlated noise in band (1, 1) over the white noise's
FLAT_M = 0.5  # a scene whose law is flatter than this is mostly fine, random detail
BLUR_LIKENESS = 0.4  # the scatter of log power about the blur's within which a floor may be scene
EVIDENCE_SHARE = 0.9  # under mild blur, the noise is at least this share of the best fit's
BLOCK_NOISE = 0.9  # a JPEG's error variance, over the excess squared step across its seams
LARGEST_SEAM = 0.08  # steps count only up to this
UNEVEN_NOISE = 0.3  # local variances are followed if they scatter by more, at full bandwidth
LEAST_BLURRED_FACTOR = 0.1  # on the noise's variance there
OUTLIER_PRIOR = 3.0  # the factor on the law for the residuals in which unblurred pixels are sought
OUTLIER = 12.0  # their local power over its upper quartile
OUTLIER_SHARE = 0.1  # of all that power, for them to matter
OUTLIER_NOISE = 0.95  # the fitted noise must fall to this share without them
RINGING, RINGING_WINDOW = 0.15, 7  # how far an estimate must overshoot, within this many pixels

# Clipping and borders: on the grid.
LEAST_CLIPPED = 8  # pixels at one end of the range
LEAST_LEVELS = 32  # steps in the range, for a pile at its end to be clipping
DRAWING_LEVELS = 8  # the most in any channel of a drawing
MOST_CLIPPED = 0.7  # the share of a block's pixels past which it shows no noise
MOST_REPEATS = 0.83  # the share of its pixels that equal their neighbours, past which it shows none
LEAST_KINK = 0.005  # the RMS step out of clipped areas, for the clipping to upset deblurring
BAR_FLATNESS = 0.015  # a bar's mean departure from its level
BAR_STEP = 2.0  # the step at its end, over the next one inwards
