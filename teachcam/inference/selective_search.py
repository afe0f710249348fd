"""Selective search (Uijlings and others, 2013): boxes that may hold an object, from grouping a picture's patches."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from teachcam.boxes import areas

SHRINK = 2  # the search sees a picture with sides this many times shorter
SEED_WINDOW = 7  # a patch grows from each pixel that is the flattest in a square of this side
FLAT, STEEP = 10, 40  # in Sobel's units. A flat stretch is one seed, and only a steep pixel has a direction.
COLOUR_BINS, DIRECTIONS = 12, 8
SIZE_WEIGHT, GAP_WEIGHT = 0.1, 0.5  # beside a contrast from 0 to 1
SMALLEST_SIDE = 6  # in the search's pixels
SAME_BOX_IOU = 0.75


class Regions(NamedTuple):
    """A row for each region."""

    pixels: np.ndarray
    xyxy: np.ndarray
    histograms: np.ndarray  # half for colour and half for texture. Together they add up to `pixels`.


def network_inputs(blob: np.ndarray, proposals: int) -> list[np.ndarray]:
    """The letterboxed picture and, for a network that takes some, its proposals."""
    if not proposals:
        return [blob]
    return [blob, propose(cv2.convertScaleAbs(cv2.merge(list(blob[0, ::-1])), alpha=255), proposals)]


def propose(picture: np.ndarray, most: int) -> np.ndarray:
    """From 1 to `most` xyxy boxes in a BGR picture: the whole of it, and then those that stand out most."""
    width, height = picture.shape[1] // SHRINK, picture.shape[0] // SHRINK
    small = cv2.resize(picture, (width, height), interpolation=cv2.INTER_AREA)
    grey = cv2.cvtColor(small, cv2.COLOR_BGR2GRAY)
    steepness, angles = cv2.cartToPolar(cv2.Sobel(grey, cv2.CV_32F, 1, 0), cv2.Sobel(grey, cv2.CV_32F, 0, 1))
    patches = _segment(small, steepness)
    groups = _group(_describe(patches, small, steepness, angles), _side_by_side(patches))

    whole = np.array([[0, 0, width, height]], np.float32), np.array([np.inf])
    xyxy, prominence = map(np.concatenate, zip(whole, *groups, strict=True))
    sizes = xyxy[:, 2:] - xyxy[:, :2]
    prominence[1:][sizes[1:].min(axis=1) < SMALLEST_SIDE] = 0
    rectangles = np.hstack([xyxy[:, :2], sizes]).tolist()
    kept = cv2.dnn.NMSBoxes(rectangles, prominence.tolist(), 0, SAME_BOX_IOU, top_k=4 * most)
    return SHRINK * xyxy[np.asarray(kept)[:most]]


def _segment(picture: np.ndarray, steepness: np.ndarray) -> np.ndarray:
    """Each pixel's patch, numbered from 0, by OpenCV's watershed."""
    smooth = cv2.GaussianBlur(steepness, (3, 3), 0)
    is_seed = smooth <= np.maximum(cv2.erode(smooth, np.ones((SEED_WINDOW, SEED_WINDOW))), FLAT)
    basins = cv2.watershed(picture, cv2.connectedComponents(is_seed.astype(np.uint8))[1]).astype(np.float32)
    filled = np.where(basins > 0, basins, cv2.dilate(basins, np.ones((3, 3))))  # it leaves lines between the basins
    return np.unique(filled, return_inverse=True)[1].reshape(filled.shape)


def _side_by_side(patches: np.ndarray) -> np.ndarray:
    """2×N: the patches of every two pixels that touch."""
    return np.hstack([[patches[:, :-1].ravel(), patches[:, 1:].ravel()], [patches[:-1].ravel(), patches[1:].ravel()]])


def _describe(patches: np.ndarray, picture: np.ndarray, steepness: np.ndarray, angles: np.ndarray) -> Regions:
    owners = patches.ravel()
    pixels = np.bincount(owners)

    def histogram(bins: np.ndarray, length: int) -> np.ndarray:
        return np.bincount(owners * length + bins.ravel(), minlength=len(pixels) * length).reshape(-1, length)

    planes = cv2.split(cv2.cvtColor(picture, cv2.COLOR_BGR2HSV_FULL))
    colour = np.hstack([histogram(plane.astype(int) * COLOUR_BINS // 256, COLOUR_BINS) for plane in planes])
    directions = (angles * DIRECTIONS / (2 * np.pi)).astype(int) % DIRECTIONS
    texture = histogram(np.where(steepness > STEEP, directions, DIRECTIONS), DIRECTIONS + 1)

    places = np.indices(patches.shape, np.float32)[::-1].reshape(2, -1).T[np.argsort(owners, kind="stable")]
    starts = np.cumsum(pixels) - pixels
    xyxy = np.hstack([np.minimum.reduceat(places, starts), np.maximum.reduceat(places, starts) + 1])
    return Regions(pixels.astype(np.float32), xyxy, np.hstack([colour / len(planes), texture], dtype=np.float32) / 2)


def _group(regions: Regions, pairs: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Join neighbours until one region is left. Yields the boxes of those joined, and how much each stood out.

    A round joins every two that are each other's best match, as one pair at a time would be slow in Python.
    """
    pixels, xyxy, histograms = regions
    count = len(pixels)
    while (pairs := pairs[:, pairs[0] != pairs[1]]).size:
        pairs = np.array(np.divmod(np.unique(pairs.min(axis=0) * count + pairs.max(axis=0)), count))  # each once
        joint_pixels, both = pixels[pairs].sum(axis=0), xyxy[pairs]
        joint_xyxy = np.hstack([both[..., :2].min(axis=0), both[..., 2:].max(axis=0)])
        contrast = 1 - (histograms / pixels[:, None])[pairs].min(axis=0).sum(axis=1)
        gaps = 1 - joint_pixels / areas(joint_xyxy)
        chosen = _mutually_best(pairs, contrast + SIZE_WEIGHT * np.log(joint_pixels) + GAP_WEIGHT * gaps, count)

        kept, absorbed = pairs[:, chosen]
        for joined in (kept, absorbed):
            yield xyxy[joined], contrast[chosen] * pixels[joined] ** 0.25  # or specks would come first
        pixels[kept], xyxy[kept] = joint_pixels[chosen], joint_xyxy[chosen]
        histograms[kept] += histograms[absorbed]
        successors = np.arange(count)
        successors[absorbed] = kept
        pairs = successors[pairs]


def _mutually_best(pairs: np.ndarray, costs: np.ndarray, regions: int) -> np.ndarray:
    """Which pairs are the cheapest of both their regions. By rank, so that no two tie."""
    ranks, best = np.argsort(np.argsort(costs)), np.full(regions, len(costs))
    for side in pairs:
        np.minimum.at(best, side, ranks)
    return (best[pairs] == ranks).all(axis=0)
