"""Bringing deep, transparent and HDR pixels to the eight bits that a screen and a model take."""

import functools
import math

import cv2
import numpy as np
from PIL import Image, ImageStat

PQ, HLG = 16, 18  # H.273's numbers for the two HDR curves
_NARROW = 0.25  # of the full range
_OUTLIERS = 0.1  # per cent at each end: a sensor's dead and hot pixels
_STRETCHED = (16, 239)  # leaves room to tell the outliers from the rest
_MOST_SAMPLED = 1_000_000
_LIGHT_INK = 192

_WHITE_NITS = 203  # where BT.2408 puts a sheet of white paper
_WHITE_STEPS = 8192  # linear light is kept in 16 bits, which then hold up to eight times white
_KNEE = 0.6  # of white. Brighter light is compressed, and darker light is kept as it is.
_BT2020_TO_BT709 = np.array([[1.1187, -0.1006, -0.0182], [-0.0083, 1.1329, -0.1246], [-0.0728, -0.5876, 1.6605]])  # BGR


def to_eight_bits(samples: np.ndarray) -> tuple[np.ndarray, bool]:
    """Also says whether it was stretched, as a thermal or depth camera uses little of its range."""
    full = 1.0 if samples.dtype.kind == "f" else 65535.0
    low, high = _range_in_use(samples, full)
    is_stretched = low < high and (high - low < _NARROW * full or low < -0.1 * full or high > 1.1 * full)
    (low, high), (black, white) = ((low, high), _STRETCHED) if is_stretched else ((0, full), (0, 255))
    levels = samples.astype(np.float32)  # changed in place from here, as a photo has many
    levels -= low
    levels *= (white - black) / (high - low)
    levels += black + 0.5
    return np.fmin(np.fmax(levels, 0, out=levels), 255, out=levels).astype(np.uint8), is_stretched  # NaN gives 0


def _range_in_use(samples: np.ndarray, full: float) -> tuple[float, float]:
    step = math.ceil(math.sqrt(samples.size / _MOST_SAMPLED))
    some = samples[::step, ::step]
    some = some[np.isfinite(some)]
    if not some.size:
        return 0, 0
    readings = some[(some != 0) & (some != full)]  # the two ends stand for "no reading"
    low, high = np.percentile(readings if 2 * readings.size > some.size else some, [_OUTLIERS, 100 - _OUTLIERS])
    if low == high:  # the outliers are all that there is to see
        finite = samples[np.isfinite(samples)]
        low, high = finite.min(), finite.max()
    return float(low), float(high)


def on_paper(image: Image.Image) -> Image.Image | None:
    """On white, or on black if what shows is itself white. None if transparency plays no part."""
    if not image.has_transparency_data:
        return None
    ink = image.convert("RGBA")
    alpha = ink.getchannel("A")
    if alpha.getextrema() in ((0, 0), (255, 255)):  # some programs leave an unused alpha at zero
        return None
    is_light = ImageStat.Stat(ink.convert("L"), alpha).mean[0] > _LIGHT_INK
    return Image.alpha_composite(Image.new("RGBA", ink.size, "black" if is_light else "white"), ink)


def tone_mapped(picture: np.ndarray, curve: int) -> np.ndarray:
    """A BGR picture with an HDR curve and BT.2020's colours, as an ordinary screen should show it."""
    light = cv2.LUT(picture, _light_table(curve))
    return cv2.LUT(cv2.transform(light, _BT2020_TO_BT709, dst=light), _screen_table())


@functools.cache
def _light_table(curve: int) -> np.ndarray:
    """BT.2100's formulas. HLG's display gamma is applied to each channel, so that one table can hold it."""
    signal = np.linspace(0, 1, 256)
    if curve == PQ:
        root = signal ** (1 / 78.84375)
        nits = 10_000 * (np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)) ** (1 / 0.1593017578125)
    else:
        bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        nits = 1000 * np.where(signal <= 0.5, signal**2 / 3, bright) ** 1.2
    return (nits / _WHITE_NITS * _WHITE_STEPS).round().clip(0, 65535).astype(np.uint16)


@functools.cache
def _screen_table() -> np.ndarray:
    light = np.arange(65536) / _WHITE_STEPS
    excess = np.maximum(light - _KNEE, 0)
    shown = np.minimum(light, _KNEE) + excess / (1 + excess / (1 - _KNEE))
    return (255 * shown ** (1 / 2.4)).round().astype(np.uint8)
