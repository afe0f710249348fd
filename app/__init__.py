"""The desktop app. It never imports torch."""

import teachcam  # noqa: F401 (its switches must be set before any module here imports OpenCV)
