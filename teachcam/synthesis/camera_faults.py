"""What a cheap camera and a badly lit room do to a picture."""

from functools import cache

import cv2
import numpy as np


@cache
def _noise() -> np.ndarray:
    """Drawing it is too slow for each picture, and for every start of a command."""
    return np.random.default_rng(0).standard_normal((768, 768, 3), np.float32)


def expose(picture: np.ndarray, gain: float | np.ndarray, gamma: float = 1.0, lift: float = 0.0) -> np.ndarray:
    """`gain` may have a value for each channel."""
    levels = (np.arange(256)[:, None] / 255) ** gamma * np.broadcast_to(gain, 3) * 255 + lift
    return cv2.LUT(picture, levels.clip(0, 255).astype(np.uint8)[:, None])


def overexpose(picture: np.ndarray, gain: float) -> np.ndarray:
    """Light spills between a sensor's channels, so bright colours wash out and thin seams vanish."""
    return cv2.transform(picture, gain * (0.88 * np.eye(3) + 0.06))


def saturate(picture: np.ndarray, amount: float) -> np.ndarray:
    return cv2.transform(picture, np.eye(3) * amount + np.array([[0.114, 0.587, 0.299]]) * (1 - amount))


def motion_blur(picture: np.ndarray, length: float, angle: float) -> np.ndarray:
    reach = int(length / 2) + 1
    along = np.linspace(-length / 2, length / 2, 32)
    kernel = np.zeros((2 * reach + 1,) * 2, np.float32)
    rows, columns = (np.rint(along * axis).astype(int) + reach for axis in (np.sin(angle), np.cos(angle)))
    np.add.at(kernel, (rows, columns), 1 / len(along))
    return cv2.filter2D(picture, -1, kernel)


def add_noise(picture: np.ndarray, deviation: float, rng: np.random.Generator) -> np.ndarray:
    height, width = picture.shape[:2]
    top, left = rng.integers(0, 256, 2)
    noise = _noise()[top : top + height, left : left + width]
    if noise.shape != picture.shape:
        noise = rng.standard_normal(picture.shape, np.float32)
    return cv2.addWeighted(picture, 1, noise, deviation, 0, dtype=cv2.CV_8U)


def compress(picture: np.ndarray, quality: int) -> np.ndarray:
    encoded = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
    return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR))


def degrade(picture: np.ndarray, rng: np.random.Generator, harsh: float) -> np.ndarray:
    """`harsh` is the chance of dim light, blur and noise together. Hues stay, as they may tell classes apart."""
    dim = rng.random() < harsh
    picture = saturate(picture, rng.uniform(0.6, 1.3))
    gain = rng.uniform(0.22, 0.7) if dim else np.exp(rng.normal(0, 0.2))
    picture = expose(picture, gain * rng.normal(1, 0.05, 3), np.exp(rng.normal(0, 0.18)), max(0, rng.normal(0, 10)))
    if rng.random() < (0.7 if dim else 0.15):
        picture = motion_blur(picture, rng.uniform(2, 7), rng.uniform(0, np.pi))
    elif rng.random() < 0.2:
        picture = cv2.GaussianBlur(picture, (5, 5), rng.uniform(0.5, 1.2))
    if rng.random() < (0.9 if dim else 0.25):
        picture = add_noise(picture, rng.uniform(1, 10 if dim else 6), rng)
    if rng.random() < 0.2:
        picture = compress(picture, int(rng.integers(40, 90)))
    return picture
