"""Every frame of a video as a small dataset, with the boxes that carrying starts from."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from teachcam.boxes import Box, Boxes
from teachcam.dataset.formats import voc
from teachcam.dataset.formats.record import LabelError
from teachcam.dataset.likeness import TAKE_PREFIX
from teachcam.dataset.reading.mend import place
from teachcam.errors import UserError
from teachcam.live.sources.video import read_video
from teachcam.live.sources.video_file import VideoFile
from teachcam.pictures import encode_jpeg, inspect_picture
from teachcam.system.progress import ShowProgress

MAX_FRAMES = 20_000


def unpack_video(video: Path, boxes: Mapping[int, list[Box]], folder: Path, progress: ShowProgress) -> None:
    """`boxes` are by frame, from 0. With none, the XML of the video's name labels its first frame."""
    opened = VideoFile(video)
    opened.close()
    expected, count = round(opened.seconds * opened.fps), 0
    if not (boxes or video.with_suffix(".xml").exists()):
        raise UserError(f"{video}: no box to start from; give one with --box, or in {video.stem}.xml beside it")
    for count, frame in enumerate(progress(read_video(video), expected, "Reading the video"), 1):
        if max(count, expected) > MAX_FRAMES:
            raise UserError(f"{video}: more than {MAX_FRAMES:,} frames; cut it into shorter videos")
        path = folder / f"{TAKE_PREFIX}001_{count - 1:05}.jpg"
        path.write_bytes(encode_jpeg(frame.picture))
        if not boxes:
            boxes = {0: _boxes_in(video.with_suffix(".xml"), path)}
        if count - 1 in boxes:
            size = frame.picture.shape[1], frame.picture.shape[0]
            inside = Boxes.of(boxes[count - 1]).clipped(*size)
            if np.any(inside.sizes < 1):
                raise UserError(f"{video}: a box is empty, or lies outside the {size[0]}×{size[1]} picture")
            path.with_suffix(".xml").write_bytes(voc.to_xml(path, size, list(inside)))
    if max(boxes) >= count:
        raise UserError(f"{video}: a box is on frame {max(boxes)}, but the last frame is {count - 1}")


def _boxes_in(xml: Path, first_frame: Path) -> list[Box]:
    try:
        boxes = place(voc.record_of(voc.parse(xml), xml), inspect_picture(first_frame))[0]
    except LabelError as error:
        raise UserError(f"{xml}: {error}") from None
    if not boxes:
        raise UserError(f"{xml}: it has no box to start from")
    return boxes
