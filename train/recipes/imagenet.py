"""The statistics of RGB pixels by which SAM, DETR and DINOv2 expect a picture to be normalised."""

import numpy as np

IMAGENET_MEAN, IMAGENET_SPREAD = np.array([[123.675, 116.28, 103.53], [58.395, 57.12, 57.375]], np.float32)
