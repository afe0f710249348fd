"""Shrinking and encoding a picture that is in memory."""

import cv2
import numpy as np

from teachcam.errors import UserError

THUMBNAIL_SIDE = 16
MAX_JPEG_SIDE = 65_500


def thumbnail_of(picture: np.ndarray) -> np.ndarray:
    return cv2.resize(picture, (THUMBNAIL_SIDE, THUMBNAIL_SIDE), interpolation=cv2.INTER_AREA)


def shrink(picture: np.ndarray, longest_side: int) -> np.ndarray:
    height, width = picture.shape[:2]
    scale = longest_side / max(width, height)
    if scale >= 1:
        return picture
    size = (max(1, round(width * scale)), max(1, round(height * scale)))
    return cv2.resize(picture, size, interpolation=cv2.INTER_AREA)


def encode_jpeg(picture: np.ndarray, quality: int = 95) -> bytes:
    height, width = picture.shape[:2]
    if max(width, height) > MAX_JPEG_SIDE:
        raise UserError(f"a picture of {width}×{height} cannot be saved: a JPEG's side ends at {MAX_JPEG_SIDE} pixels")
    return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()
