"""Builds the model-labelled set of the two cube videos: their frames as they are, and made small and dim.

The segmenter carries one box through each video, so the labels owe nothing to any cube detector.
"""

import argparse
import json
import subprocess
from pathlib import Path

from teachcam.boxes import Box, Boxes
from teachcam.dataset.formats.voc import to_xml
from teachcam.labelling.segmenter import can_segment, how_to_get_it
from teachcam.live.sources.video import read_video
from teachcam.pictures import encode_jpeg
from teachcam.synthesis.cube.scenes import CUBE_CLASS
from teachcam.system.files import require_unused
from teachcam.system.processes import module_command
from train.recipes.cubes.assess import far_and_dim
from train.recipes.cubes.data import cube_free

FIRST_BOXES = {"cube-on-desk": "96,99,238,270", "cube-in-hands": "59,110,257,310"}


def labelled_frames(video):
    command = module_command("app.propagate", video, "--jsonl", "-", "--box", FIRST_BOXES[video.stem])
    lines = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.splitlines()
    for frame, line in zip(read_video(video), lines, strict=True):
        (carried,) = json.loads(line)["detections"]
        yield frame.picture, Boxes.of([Box(CUBE_CLASS, carried["box"])])


def save(frames, folder):
    folder.mkdir(parents=True)
    for index, (picture, boxes) in enumerate(frames):
        (path := folder / f"{index:04}.jpg").write_bytes(encode_jpeg(picture))
        path.with_suffix(".xml").write_bytes(to_xml(path, picture.shape[1::-1], list(boxes)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path, help="a new folder")
    arguments = parser.parse_args()
    if not can_segment():
        parser.error(how_to_get_it())
    require_unused(arguments.out)
    rooms = cube_free(arguments.data)["no-cube"]
    for name in FIRST_BOXES:
        frames = list(labelled_frames(arguments.data / "videos" / f"{name}.mp4"))
        save(frames, arguments.out / name)
        save(far_and_dim(frames, rooms), arguments.out / f"{name}-small-and-dim")


if __name__ == "__main__":
    main()
