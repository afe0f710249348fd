"""A small copy of a frame, in which to look for change. Each of its pixels is the mean of a square of the frame's."""

import cv2
import numpy as np

MAX_SIDE = 240  # 720p becomes 160×90, where an object of 20 px fills at least one pixel
_JPEG_READS = cv2.IMREAD_COLOR, cv2.IMREAD_REDUCED_COLOR_2, cv2.IMREAD_REDUCED_COLOR_4, cv2.IMREAD_REDUCED_COLOR_8


def glimpse_of(picture: np.ndarray) -> np.ndarray:
    while max(picture.shape[:2]) > MAX_SIDE and min(picture.shape[:2]) > 1:  # halving is OpenCV's fastest mean
        height, width = picture.shape[0] // 2, picture.shape[1] // 2
        picture = cv2.resize(picture[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA)
    return picture


def glimpse_of_jpeg(jpeg: np.ndarray, size: tuple[int, int]) -> np.ndarray | None:
    """For about half the cost of decoding it whole. None if it is damaged, or not of that size."""
    halvings = sum(max(size) > MAX_SIDE * scale for scale in (1, 2, 4))
    small = cv2.imdecode(jpeg, _JPEG_READS[halvings])
    if small is None or small.shape[1::-1] != tuple(np.ceil(np.divide(size, 2**halvings))):
        return None
    return glimpse_of(small)
