"""Data that break the model, as real files do: restoration must still help, and never harm."""

import io

import numpy as np
import pytest
import scipy.ndimage
import skimage.data
import skimage.restoration
from PIL import Image

import natim
from natim._restoration import tuning
from tests.test_restore import PRIORS, STREAK, gaussian, noisy, psnr

PHOTO = skimage.data.camera()[40:296, 120:376].astype(float)


def grain(shape, width):
    noise = scipy.ndimage.gaussian_filter(noisy(np.zeros(shape), 1), width)
    return noise / noise.std()


def eight_bits(image):
    return np.rint(image).clip(0, 255).astype(np.uint8)


def jpeg(image, quality):
    file = io.BytesIO()
    Image.fromarray(eight_bits(image)).save(file, "JPEG", quality=quality)
    return np.asarray(Image.open(file))


def gain(data, truth, **options):
    return psnr(natim.restore(data, **options).image, truth) - psnr(data, truth)


@pytest.mark.parametrize(
    ("psf", "quality", "least"), [(gaussian(1.5), 90, 2), (STREAK, 90, 3), (gaussian(0.6), 75, 1)]
)
def test_a_blurred_jpeg_is_sharpened(psf, quality, least):
    data = jpeg(scipy.ndimage.convolve(PHOTO, psf), quality)
    assert gain(data, PHOTO, psf=psf) > least


@pytest.mark.parametrize("prior", PRIORS)
def test_saturated_pixels_are_not_data(prior):
    data = noisy(scipy.ndimage.convolve(PHOTO[60:220, 40:200], gaussian(1.5)), 1)
    level = np.quantile(data, 0.9)
    data, truth = np.minimum(data, level), np.minimum(PHOTO[60:220, 40:200], level)
    result = natim.deblur(data, gaussian(1.5), prior=prior)
    assert psnr(result.image, truth) > psnr(data, truth) + 1
    assert np.all(result.image[~result.valid] == level)
    assert 0.08 < np.mean(~result.valid) <= 0.1


@pytest.mark.parametrize("save", [eight_bits, lambda image: jpeg(image, 90)], ids=["png", "jpeg"])
def test_a_letterbox_is_not_data(save):
    truth = PHOTO[60:220, 40:200].copy()
    data = noisy(scipy.ndimage.convolve(truth, gaussian(1.5)), 1)
    for image in truth, data:
        image[:21] = image[-19:] = 100
    assert gain(save(data), truth, psf=gaussian(1.5)) > 2


def test_a_pattern_of_squares_is_not_a_jpeg():
    scene = np.kron(np.random.default_rng(0).uniform(0, 255, (8, 8)), np.ones((12, 12)))
    assert gain(noisy(scipy.ndimage.convolve(scene, np.eye(5) / 5), 1), scene, psf=np.eye(5)) > 14


def test_a_jpeg_is_not_amplified_if_its_noise_is_understated():
    data = jpeg(scipy.ndimage.convolve(PHOTO, gaussian(1.5)), 90)
    assert gain(data, PHOTO, psf=gaussian(1.5), noise=0) > 3.5


@pytest.mark.parametrize("width", [0.6, 1.0])
def test_blurred_random_dots_are_not_noise(width):
    dots = 255.0 * (np.random.default_rng(1).random((200, 200)) < 0.5)
    data = noisy(scipy.ndimage.convolve(dots, gaussian(width)), 1)
    assert gain(data, dots, psf=gaussian(width)) > 1.5


@pytest.mark.parametrize("width", [0.6, 1.5])
def test_a_sharp_caption_is_left_as_it_is(width):
    truth = PHOTO.copy()
    data = noisy(scipy.ndimage.convolve(truth, gaussian(width)), 1)
    for image in truth, data:
        image[20:40:4, 10:90] = 30
    assert gain(data, truth, psf=gaussian(width)) > 2


def test_wood_grain_is_not_noise():
    wood = natim.luminance(skimage.data.coffee()[-160:, -160:]).astype(float)
    assert gain(noisy(wood, 5), wood) > 0.5


def test_a_letterbox_with_steep_edges_does_not_hide_the_noise():
    for corner in np.s_[:160, :160], np.s_[-160:, -160:]:
        data = noisy(skimage.data.coins()[corner], 15)
        data[:20] = data[-20:] = 0
        assert natim.denoise(data).noise == pytest.approx(15, rel=0.15)


def test_bright_stars_are_sharpened():
    rng, sky = np.random.default_rng(0), np.zeros((128, 128))
    sky[tuple(rng.integers(8, 120, size=(2, 15)))] = 10 ** rng.uniform(2.5, 5, 15)
    sky = scipy.ndimage.gaussian_filter(sky, 1)
    data = noisy(scipy.ndimage.convolve(sky, gaussian(1.5)), 1)
    assert gain(data, sky, psf=gaussian(1.5)) > 10


def test_a_dark_sky_is_neither_clipped_nor_a_border():
    stars = scipy.ndimage.gaussian_filter(1e4 * (noisy(np.zeros((120, 120)), 1) > 2.8), 0.8)
    result = natim.deblur(scipy.ndimage.convolve(stars, gaussian(1.5)), gaussian(1.5))
    assert result.valid is None
    assert psnr(result.image, stars) > 40


def test_sparse_points_on_a_level_background_are_not_noise():
    points = 1000 * (noisy(np.zeros((96, 110)), 1) > 2.3)
    assert abs(natim.denoise(points).image - points).max() < 10


@pytest.mark.parametrize("prior", PRIORS)
def test_sparse_points_among_holes_are_not_noise(prior):
    rng = np.random.default_rng(1)
    points = rng.uniform(100, 1000, (96, 110)) * (rng.random((96, 110)) < 0.01)
    valid = rng.random(points.shape) < 0.6
    assert abs(natim.inpaint(points, valid=valid, prior=prior).image - points)[valid].max() < 1


@pytest.mark.parametrize("prior", PRIORS)
@pytest.mark.parametrize("levels", [[0, 255], [0, 128, 255], [0, 0, 0, 10, 10, 70, 70, 70, 200]])
def test_speckles_of_a_few_colours_are_not_noise(prior, levels):
    speckles = np.random.default_rng(0).choice(levels, (60, 70, 3)).astype(np.uint8)
    result = natim.denoise(speckles, channel_axis=-1, prior=prior)
    np.testing.assert_array_equal(result.image, speckles)


def test_counts_of_a_few_photons_are_noise():
    scene = 0.3 + PHOTO[:128, :128] / 400
    counts = np.random.default_rng(0).poisson(scene)
    assert counts.max() < 8
    assert gain(counts, scene) > 10


def test_a_crowd_of_faint_stars_is_not_noise():
    rng = np.random.default_rng(0)
    stars = rng.pareto(1, (256, 256)) * (rng.random((256, 256)) < 0.3)
    sky = scipy.ndimage.gaussian_filter(stars, 0.8)
    assert gain(noisy(sky, 0.05), sky) > -0.3


def test_a_real_crowd_of_faint_stars_is_not_noise(data):
    sky = natim.read_image(data / "science" / "spitzer_example_image.fits")
    assert natim.restore(sky, valid=np.isfinite(sky)).noise < 0.25


def test_a_thresholded_photograph_is_not_noise():
    drawing = skimage.data.astronaut()[:200, :200, 0] > 150
    assert abs(natim.denoise(drawing).image - drawing).max() < 0.01


def test_blur_with_no_noise_is_given_enough_to_be_solved(monkeypatch):
    data = scipy.ndimage.convolve(PHOTO, gaussian(1.5))[100:164, 100:164]
    patient = natim.deblur(data, gaussian(1.5), noise=0)
    monkeypatch.setattr(tuning, "STEPS", 3)
    hasty = natim.deblur(data, gaussian(1.5), noise=0)
    assert hasty.noise > max(3 * patient.noise, 0.01)
    assert psnr(hasty.image, PHOTO[100:164, 100:164]) > psnr(data, PHOTO[100:164, 100:164]) + 3


def assert_beats_richardson_lucy(scene):
    psf = gaussian(2)
    data = np.random.default_rng(0).poisson(scipy.ndimage.convolve(scene, psf)).astype(float)
    peer = skimage.restoration.richardson_lucy(np.pad(data, 20, "symmetric"), psf, 10, clip=False)
    assert psnr(natim.deblur(data, psf).image, scene) > psnr(peer[20:-20, 20:-20], scene)


def test_blurred_photon_noise():
    assert_beats_richardson_lucy(5 + 600 * (skimage.data.camera()[150:406, 150:406] / 255) ** 4)


def test_blurred_photon_noise_in_real_cells(data):
    for channel in natim.read_image(data / "science" / "hela-cells.tif"):
        assert_beats_richardson_lucy(channel.astype(float))


@pytest.mark.parametrize("width", [0.7, 1.2])
def test_smoothed_noise_is_removed(width):
    data = PHOTO + 12 * grain(PHOTO.shape, width)
    result = natim.denoise(data)
    assert psnr(result.image, PHOTO) > psnr(data, PHOTO) + 3.5
    assert result.noise == pytest.approx(12, rel=0.15)
    assert result.noise_spectrum[1, 1] > 20 * result.noise_spectrum[6, 6]
    assert result.noise_spectrum.mean() == pytest.approx(1)


def test_real_cameras_noise_is_found(data):
    least = {"Bears": 7, "Building": 8, "Chupa_Chups": 0.9, "Glass": 8}
    least |= {"Pattern3": 9, "Stars": 6, "Vinegar": 7, "Window": 6.5}
    for name, removed in least.items():
        photo = natim.read_image(data / "noisy" / f"{name}.png").astype(np.float32)
        result = natim.denoise(photo, channel_axis=-1 if photo.ndim == 3 else None)
        assert removed < (result.image - photo).std() < 2 * removed, name


def test_weak_compressed_grain_is_removed():
    scene = scipy.ndimage.gaussian_filter(PHOTO, 1)
    assert gain(jpeg(scene + 3 * grain(PHOTO.shape, 0.6), 85), scene) > 2.5


def test_blotches_of_colour_are_removed_where_their_strength_varies():
    scene = skimage.data.coffee()[60:316, 150:406].astype(float)
    noise = scipy.ndimage.gaussian_filter(noisy(0 * scene, 1), (1.3, 1.3, 0))
    noise = noise / noise.std() + 0.3 * noisy(0 * scene, 1)[::-1]
    data = scene + noise * (18 - scene.mean(axis=2, keepdims=True) / 17)
    assert gain(data, scene, channel_axis=-1) > 5


@pytest.mark.parametrize("missing", [0.1, 0.5])
def test_smoothed_noise_is_found_among_scattered_holes(missing):
    data = PHOTO + 10 * grain(PHOTO.shape, 0.8)
    valid = np.random.default_rng(1).random(PHOTO.shape) > missing
    result = natim.inpaint(np.where(valid, data, np.nan), valid=valid)
    assert result.noise == pytest.approx(10, rel=0.15)
    assert result.noise_spectrum[1, 1] > 20 * result.noise_spectrum[6, 6]
    assert psnr(result.image[valid], PHOTO[valid]) > psnr(data[valid], PHOTO[valid]) + 3


@pytest.mark.parametrize("holes", [(256, 256), (256, 1)], ids=["pixels", "rows"])
def test_filling_holes_does_not_make_white_noise_look_smooth(holes):
    valid = np.broadcast_to(np.random.default_rng(1).random(holes) > 0.5, PHOTO.shape)
    result = natim.inpaint(noisy(PHOTO, 10), valid=valid)
    assert result.noise == pytest.approx(10, rel=0.1)
    assert np.all(result.noise_spectrum == 1)


@pytest.mark.parametrize("shape", [(256, 256), (500, 510)])
def test_a_noisy_rim_is_cleaned_too(shape):
    scene = skimage.data.camera()[: shape[0], : shape[1]].astype(float)
    y, x = (np.minimum(np.arange(side), np.arange(side)[::-1]) for side in shape)
    inwards = np.minimum.outer(y, x)
    data = noisy(scene, 5 + 30 * np.exp(-inwards / 10))
    result = natim.denoise(data)
    assert (result.image - scene)[inwards < 12].std() < 0.5 * (data - scene)[inwards < 12].std()
    even = natim.denoise(noisy(scene, 5), noise=5)
    assert (result.image - scene)[inwards > 40].std() < 1.15 * (even.image - scene)[
        inwards > 40
    ].std()
    assert result.noise == pytest.approx(5.5, rel=0.2)


def test_the_rim_of_a_real_sky_map(data):
    sky = natim.read_image(data / "science" / "gc_bolocam_gps.fits")
    valid = np.isfinite(sky)
    rim = valid & (scipy.ndimage.distance_transform_edt(np.pad(valid, 1))[1:-1, 1:-1] < 12)
    before, after = (
        scipy.ndimage.laplace(x)[rim] for x in (sky, natim.restore(sky, valid=valid).image)
    )
    assert np.nanmedian(abs(after)) < 0.1 * np.nanmedian(abs(before))


def test_noise_that_grows_across_the_frame():
    assert gain(noisy(PHOTO, np.linspace(4, 25, 256)), PHOTO) > 6.5


@pytest.mark.parametrize("name", ["grass", "gravel"])
def test_a_texture_is_told_from_noise(name):
    texture = getattr(skimage.data, name)()[:300, :300]
    assert natim.denoise(noisy(texture, 25)).noise == pytest.approx(25, rel=0.15)
    assert gain(noisy(texture, 2), texture) > -0.3
    assert gain(texture + 5 * grain(texture.shape, 1), texture) > -0.3


@pytest.mark.parametrize("m", [1, 2, 2.5])
def test_a_smooth_field_is_not_correlated_noise(m):
    field = natim.PowerLawPrior((300, 300), m, 1, 0, 1).sample(rng=0)[50:250, 50:250]
    for prior in PRIORS:
        assert (natim.denoise(field, prior=prior).image - field).std() < 0.06


@pytest.mark.parametrize("paper", [245, 255])
def test_noise_that_is_clipped_on_white_paper(paper):
    page = np.where(np.tile(skimage.data.page()[:, 180:], (2, 1)) > 110, paper, 30)
    result = natim.denoise(eight_bits(noisy(page, 15)))
    assert result.noise == pytest.approx(15, rel=0.15)
    blank = scipy.ndimage.minimum_filter(page, 9) == paper
    assert result.image[blank].mean() == pytest.approx(paper, abs=1.5)


def test_a_quiet_strip_neither_hides_the_noise_nor_loses_its_detail():
    photo = PHOTO[::-1]
    data = noisy(photo, np.where(np.arange(256) < 26, 1, 15)[:, None])
    result = natim.denoise(data)
    assert result.noise == pytest.approx(15, rel=0.15)
    assert (result.image - photo)[:20].std() < 3


@pytest.mark.parametrize("prior", PRIORS)
def test_a_hot_pixel_is_not_the_noise_level(prior):
    data = noisy(PHOTO, 15)
    data[100, 100] = 65535
    assert natim.denoise(data, prior=prior).noise == pytest.approx(15, rel=0.1)


def test_a_quiet_strip_over_a_texture():
    texture = skimage.data.grass()[:256, :256]
    data = noisy(texture, np.where(np.arange(256) < 26, 1, 15)[:, None])
    assert natim.denoise(data).noise == pytest.approx(15, rel=0.15)


def test_a_quiet_strip_over_real_textures(data):
    for path in sorted((data / "kodak").glob("*.png")):
        photo = natim.read_image(path)[128:384, 256:512]
        result = natim.denoise(noisy(photo, np.where(np.arange(256) < 26, 1, 15)[:, None]))
        assert result.noise == pytest.approx(15, rel=0.15), path.name


def test_heavy_tails_count():
    noise = np.random.default_rng(0).standard_t(5, (256, 256))
    assert natim.denoise(noise + np.linspace(0, 9, 256)).noise == pytest.approx(
        noise.std(), rel=0.1
    )


def test_the_noise_of_a_real_exposure(data):
    image = natim.read_image(data / "science" / "M13_blue_0001.fits")
    assert natim.denoise(image).noise == pytest.approx(30.0, rel=0.12)


@pytest.mark.parametrize(("noise", "shift"), [(5, 0), (5, 0.5), (15, 0.5)])
def test_error_bars_cover_on_a_photograph(noise, shift):
    truth, data = (
        scipy.ndimage.shift(x, shift, order=1, mode="nearest") for x in (PHOTO, noisy(PHOTO, noise))
    )
    result = natim.denoise(data, prior="power_law")
    assert 0.85 < np.mean(abs(result.image - truth) < 1.96 * result.std) < 0.99


@pytest.mark.parametrize("noise", [5, 15])
@pytest.mark.parametrize("name", ["grass", "brick"])
def test_error_bars_cover_on_a_texture_after_a_cubic_shift(name, noise):
    texture = getattr(skimage.data, name)()[128:384, 128:384].astype(float)
    truth, data = (
        scipy.ndimage.shift(x, 0.5, order=3, mode="reflect")
        for x in (texture, noisy(texture, noise))
    )
    result = natim.denoise(data, prior="power_law")
    assert np.mean(abs(result.image - truth) < 1.96 * result.std) > 0.85
    assert result.std.mean() < 3 * (result.image - truth).std()


@pytest.mark.parametrize("prior", PRIORS)
def test_smoothed_noise_under_blur_is_not_amplified(prior):
    data = scipy.ndimage.convolve(PHOTO, gaussian(1.5)) + 2 * grain(PHOTO.shape, 0.8)
    assert gain(data, PHOTO, psf=gaussian(1.5), prior=prior) > 1


def test_the_noise_of_colours_follows_their_brightness():
    shade = np.linspace(20, 230, 300) * np.ones((300, 1))
    scene = shade[..., None] + 15 * (np.indices((300, 300, 3))[0] // 50 % 2) * [1, 0, -1]
    result = natim.denoise(noisy(scene, shade[..., None] / 12), channel_axis=-1)
    error = (result.image - scene)[:, -60:]
    assert (error[..., 0] - error[..., 2]).std() < 4


@pytest.mark.parametrize(("width", "most"), [(0, 0.07), (0.7, 0.11), (1.2, 0.14)])
def test_a_blank_sky_comes_back_smooth_and_keeps_its_flux(width, most):
    sky = np.zeros((600, 600))
    sky[32::256, 32::256] = 2000
    sky = scipy.ndimage.gaussian_filter(sky, 1.5)
    data = sky + grain(sky.shape, width)
    restored = natim.denoise(data).image
    assert (restored - sky).std() < most
    assert restored.mean() == pytest.approx(data.mean(), abs=0.005)


def test_shaken_stripes_are_not_taken_for_noise(data):
    cloth = natim.read_image(data / "set12" / "09.png")[128:384, 128:384].astype(float)
    path = np.linspace(0, 1, 200)
    psf = np.histogram2d(path**2, path, (9, 11), weights=1 + path)[0] / 300
    shaken = eight_bits(scipy.ndimage.convolve(cloth, psf))[8:-8, 8:-8]
    assert natim.deblur(shaken, psf).noise < 0.8
