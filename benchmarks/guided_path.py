"""Walks "Teach a new object" in the real window, on a fake camera that plays a video forwards and backwards.

Needs Linux, gcc, xdotool and a display (xvfb-run will do). The user's own folders are left alone.
"""

import argparse
import csv
import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

import cv2
import numpy as np

from teachcam import Detector
from teachcam.boxes import Box, overlaps
from teachcam.dataset.editing.entry import State
from teachcam.dataset.editing.workspace import Workspace
from teachcam.inference.opening import read_model
from teachcam.live.sources.video import read_video
from teachcam.pictures import files_under, read_picture
from teachcam.teaching.collection import Collection
from tests import fakecam

TIGHT = 0.5  # IoU


def parse():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("video", type=Path, help="with a CSV of its name (frame,x0,y0,x1,y1), unless there are --click")
    add("--out", type=Path, required=True, help="a new folder for the screenshots, the dataset and the model")
    add("--name", default="object", help="of the object in the CSV")
    add("--click", action="append", default=[], metavar="NAME=x,y", help="on frame --start; may be repeated")
    add("--truth", type=Path, help="with --click: the video's boxes, as `teachcam propagate --jsonl` writes them")
    add("--start", type=int, default=0, help="the frame that is held still for the clicks")
    add("--end", type=int, help="the camera never shows this frame or later ones, which are scored apart")
    add("--background", type=Path, help="a video for the background take, which like the check is otherwise skipped")
    add("--negatives", type=Path, help="photos that show none of the objects")
    return parser.parse_args()


def thumbnail(picture):
    return cv2.resize(picture, (80, 60), interpolation=cv2.INTER_AREA).astype(np.float32).ravel()


def load_films(arguments, scratch):
    """Each is a camera mode's folder. They have the same files, so that a link can switch between them."""
    pictures = [frame.picture for frame in read_video(arguments.video)]
    shown = pictures[arguments.start : arguments.end]
    height, width = shown[0].shape[:2]
    films = {"still": shown[:1], "moving": shown + shown[-2:0:-1]}
    if arguments.background:
        frames = zip(range(len(shown)), read_video(arguments.background), strict=False)
        films["background"] = [cv2.resize(frame.picture, (width, height)) for _, frame in frames]
    for name, film in films.items():
        (scratch / name).mkdir(parents=True)
        for index in range(len(films["moving"])):
            path = scratch / name / f"{index:05}"
            if index < len(film):
                path.write_bytes(cv2.imencode(".jpg", film[index])[1].tobytes())
            else:
                path.hardlink_to(path.with_name(f"{index % len(film):05}"))
    camera = scratch / "cameras" / "video0"
    camera.mkdir(parents=True)
    (mode := camera / f"0_MJPG_{width}x{height}_30").symlink_to(scratch / "still")
    fakecam.FakeCamera(camera).set("plugged", True)
    return pictures, mode


def read_truth(arguments):
    """The boxes of each frame for which they are known."""
    if arguments.click:
        lines = map(json.loads, arguments.truth.read_text().splitlines() if arguments.truth else [])
        return {
            line["frame"]: [Box(box["label"], tuple(box["box"])) for box in line["detections"]]
            for line in lines
            if not line["unsure"]
        }
    return read_track(arguments.video, arguments.name)


def read_track(video, name):
    with video.with_suffix(".csv").open(newline="") as file:
        rows = list(csv.reader(file))[1:]
    return {int(frame): [Box(name, tuple(map(float, edges)))] for frame, *edges in rows}


def walk(arguments, scratch, mode, truth):
    if not arguments.click:
        (box,) = truth[arguments.start]
        objects = [{"name": box.label, "point": np.reshape(box.xyxy, (2, 2)).mean(axis=0).tolist(), "box": box.xyxy}]
    else:
        pairs = (click.split("=") for click in arguments.click)
        objects = [{"name": name, "point": list(map(float, point.split(",")))} for name, point in pairs]
    env = fakecam.environment(fakecam.build(scratch), scratch / "cameras")
    env |= {
        "XDG_CACHE_HOME": str(scratch / "cache"),
        "XDG_DATA_HOME": str(arguments.out / "data"),
        "XDG_CONFIG_HOME": str(scratch),
        "XDG_DOCUMENTS_DIR": str(arguments.out),
    }
    plan = {
        "objects": objects,
        "out": str(arguments.out),
        "films": str(scratch),
        "mode": str(mode),
        "launched": time.time(),
    }
    command = [sys.executable, "-m", "benchmarks.guided_hands", json.dumps(plan)]
    subprocess.run(command, env=env, check=True, cwd=Path(__file__).parents[1])
    return Workspace(next((arguments.out / "teachcam").iterdir()))


def matched(boxes, others):
    """For each box, whether one of the others is on it and has its class."""
    return [overlaps(box, [other for other in others if other.label == box.label], TIGHT) for box in boxes]


def report_frames(title, detector, pictures, frames, truth):
    found = {frame: list(detector(pictures[frame])) for frame in frames}
    if known := [frame for frame in frames if frame in truth]:
        hits = np.concatenate([matched(truth[frame], found[frame]) for frame in known])
        strays = np.mean([not all(matched(found[frame], truth[frame])) for frame in known])
        share = f"{hits.mean():.1%} of {len(hits)} objects in {len(known)} frames"
        print(f"{title}: found {share} at IoU {TIGHT}; another box in {strays:.1%} of those frames")
    if frames:
        for name in detector.info.names:
            counts = np.bincount([sum(box.label == name for box in boxes) for boxes in found.values()])
            print(f"{title}: of {len(frames)}, with 0, 1, 2… boxes of {name}: {counts.tolist()}")


def main():
    arguments = parse()
    arguments.out = arguments.out.absolute()
    arguments.out.mkdir(parents=True)
    truth, scratch = read_truth(arguments), arguments.out / "scratch"
    try:
        pictures, mode = load_films(arguments, scratch)
        workspace = walk(arguments, scratch, mode, truth)
    finally:
        shutil.rmtree(scratch)

    thumbnails = np.array([thumbnail(picture) for picture in pictures])
    kept = {
        entry: int(np.abs(thumbnails - thumbnail(read_picture(entry.picture))).sum(axis=1).argmin())
        for entry in workspace.takes()[0]
    }
    whole = [entry for entry in kept if entry.state is State.LABELLED]
    print(f"The take kept {len(kept)} frames, of which {len(whole)} were accepted as whole")
    if truth:
        right = [all(matched(truth[kept[entry]], entry.boxes)) for entry in whole if kept[entry] in truth]
        print(f"Their labels: {sum(right)} are right, of {len(right)} whose boxes are known")
    model = read_model(Collection(arguments.out / "data" / "teachcam" / "objects").model_file())
    detector, shown = Detector(model.only(workspace.classes)), range(len(pictures))[arguments.start : arguments.end]
    report_frames("Frames between the take's", detector, pictures, sorted(set(shown) - set(kept.values())), truth)
    report_frames("Frames never shown", detector, pictures, sorted(set(range(len(pictures))) - set(shown)), truth)
    if arguments.negatives:
        boxed = [len(detector(read_picture(photo))) > 0 for photo in files_under(arguments.negatives)]
        print(f"Negatives with a box: {np.mean(boxed):.1%} of {len(boxed)}")


if __name__ == "__main__":
    main()
