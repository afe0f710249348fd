"""Does a second take cost the first? Teaches one object in two places through `Lesson`, apart and one after the other.

The first take is the first half of a video. The second is the object of its other half, cut out along the segmenter's
outline, on other footage. The takes and the models stay in --out, and whatever is there is not made again.
"""

import argparse
import shutil
import sys
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from benchmarks.guided_path import TIGHT, matched, read_track
from teachcam import Detector
from teachcam.boxes import Box, overlaps
from teachcam.dataset import read_dataset
from teachcam.dataset.editing.document import Document
from teachcam.dataset.editing.entry import State
from teachcam.dataset.editing.workspace import Workspace
from teachcam.dataset.split import split
from teachcam.labelling.carrying.suggestions import carry_takes, note_carried
from teachcam.labelling.segmenter import Click, Segmenter
from teachcam.live.sources.video import read_video
from teachcam.pictures import encode_jpeg
from teachcam.runs.child import Child
from teachcam.synthesis.sprites import masked, paste
from teachcam.system.files import scratch_folder
from teachcam.system.progress import progress_bar
from teachcam.teaching.lesson import USUAL_FITTER, Lesson
from teachcam.teaching.versions import finished_runs, is_held_back, new_version, newest_base

NAME = "object"
FPS = 30
CUT_EVERY = 6  # frames
WHOLE = 0.6  # IoU with the truth, below which a cut-out is only a part of the object
ALLOWED_LOSS = 3  # points


def parse():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("video", type=Path, help="with a CSV of its name (frame,x0,y0,x1,y1)")
    add("footage", type=Path, help="a video of another place, without the object")
    add("--out", type=Path, required=True)
    add("--backdrops", type=Path, help="in place of the downloaded ones")
    add("--views", type=int, help="about so many for each training, in place of the guide's minutes")
    return parser.parse_args()


class BoundedFinetuning(Child):
    """As the guide's, but it can end after a number of views, which a busy machine does not change."""

    def __init__(self, workspace, views, backdrops):
        options = ["--base", newest_base(workspace) or "bundled", *(["--backdrops", backdrops] if backdrops else [])]
        if views:
            parts = split(read_dataset(workspace.root).samples, within_takes=True).parts
            options += ["--epochs", round(views / len(parts["train"]))]
        else:
            options += ["--minutes", USUAL_FITTER.keywords["minutes"]]
        self.run = new_version(workspace)
        super().__init__("train.finetune", workspace.root, *options, "--out", self.run.folder, "--events")


def centre_of(box):
    return np.reshape(box.xyxy, (2, 2)).mean(axis=0)


def cut_out(frames, folder):
    """Each is saved under its frame's number."""
    folder.mkdir()
    segmenter = Segmenter()
    for number in range(0, len(frames), CUT_EVERY):
        picture, truth = frames[number]
        (still := folder / f"{number}.jpg").write_bytes(encode_jpeg(picture))
        picked = segmenter.pick(still, [Click(*centre_of(truth))])
        if picked and overlaps(Box(NAME, picked.xyxy), [truth], WHOLE):
            x0, y0, x1, y1 = map(round, picked.xyxy)
            sprite = masked(picture[y0:y1, x0:x1], cv2.resize(picked.outline, (x1 - x0, y1 - y0)))
            still.with_suffix(".png").write_bytes(cv2.imencode(".png", sprite)[1].tobytes())
        still.unlink()


def moved_elsewhere(frames, footage, folder):
    """Returns frames to film and frames to score, which share no cut-out and no frame of the footage."""
    files = sorted(folder.glob("*.png"), key=lambda file: int(file.stem))
    films = []
    for own, places in zip((files[::2], files[1::2]), np.array_split(footage, 2), strict=True):
        sprites = {int(file.stem): cv2.imdecode(np.fromfile(file, np.uint8), cv2.IMREAD_UNCHANGED) for file in own}
        films.append(film := [])
        for number, ((picture, truth), place) in enumerate(zip(frames, places, strict=False)):
            sprite = sprites[min(sprites, key=lambda cut, number=number: abs(cut - number))]
            scene = cv2.resize(place, picture.shape[1::-1])
            left, top = map(round, centre_of(truth) - np.divide(sprite.shape[1::-1], 2))
            film.append((scene, Box(NAME, paste(scene, sprite, left, top))))
    return films


def film_take(workspace, frames):
    """The guide's steps up to the fit, with a dragged box, no background, and a check that changes nothing."""
    lesson, (first, box) = Lesson(), frames[0]
    lesson.begin(workspace)
    still = lesson.hold_still(first)
    with workspace.editing():
        Document(still).add(box)
    lesson.turn()
    for number, (picture, _) in enumerate(frames[2::2], 1):  # the odd ones are left for scoring
        if lesson.filming.fraction < 1:
            lesson.take.add(picture, 2 * number / FPS)
    lesson.take.finish()
    lesson.end_take()
    note_carried(workspace, carry_takes(workspace, [lesson.frames], progress_bar))
    lesson.skip_background()
    assert lesson.check.can_accept and not lesson.accept(progress_bar)


def make_takes(out, first, later, footage):
    with scratch_folder(out) as scratch:
        workspace = Workspace.create(scratch, [NAME])
        cut_out(later, scratch / "cut-outs")
        for frames in (first, moved_elsewhere(later, footage, scratch / "cut-outs")[0]):
            film_take(workspace, frames)
        shutil.move(scratch / "cut-outs", out / "cut-outs")
        shutil.move(workspace.root, out / "takes")


def teach(folder, takes, fitter):
    """Adds the takes to a dataset one by one, and fits after each. Returns a run for each."""
    for count, take in enumerate(takes):
        if len(finished_runs(folder / "runs")) > count:
            continue
        for entry in (entry for entry in take if entry.state is State.LABELLED):
            for file in (entry.picture, entry.xml):
                (folder / file.parent.name).mkdir(parents=True, exist_ok=True)
                shutil.copy(file, folder / file.parent.name)
        lesson = Lesson(fitter)
        lesson.begin(Workspace(folder))
        for _ in lesson.fit().events():
            pass
        print(f"{folder.name}, take {count + 1}: the live model is {lesson.finish()}", flush=True)
    return finished_runs(folder / "runs")[::-1]


def score(detector, frames):
    """In percent: the objects found, and the frames with another box."""
    pairs = [(list(detector(picture)), [truth]) for picture, truth in frames]
    found = np.mean([matched(truth, boxes) for boxes, truth in pairs])
    return 100 * found, 100 * np.mean([not all(matched(boxes, truth)) for boxes, truth in pairs])


def main():
    arguments = parse()
    (out := arguments.out.absolute()).mkdir(parents=True, exist_ok=True)
    truth = read_track(arguments.video, NAME)
    frames = [(frame.picture, truth[number][0]) for number, frame in enumerate(read_video(arguments.video))]
    first, later = frames[: len(frames) // 2], frames[len(frames) // 2 :]
    footage = np.array([frame.picture for frame in read_video(arguments.footage)])
    if not (out / "takes").exists():
        make_takes(out, first, later, footage)
    takes = Workspace(out / "takes").takes()
    for number, take in enumerate(takes, 1):
        print(f"Take {number}: {sum(entry.state is State.LABELLED for entry in take)} of {len(take)} frames are whole")

    fitter = partial(BoundedFinetuning, views=arguments.views, backdrops=arguments.backdrops)
    first_alone, both = teach(out / "both", takes, fitter)
    (second_alone,) = teach(out / "second", takes[1:], fitter)
    places = first[1::2], moved_elsewhere(later, footage, out / "cut-outs")[1][::2]
    print(f"Found at IoU {TIGHT}, and frames with another box, in {len(places[0])} and {len(places[1])} frames:")
    found = {}
    for title, run in {"First alone": first_alone, "Second alone": second_alone, "First, then second": both}.items():
        detector = Detector(run.model)
        scores = [score(detector, place) for place in places]
        found[run] = [share for share, _ in scores]
        cells = (f"{share:5.1f}% / {strays:4.1f}%" for share, strays in scores)
        print(f"{title:20}", *cells, f"threshold {detector.conf:.2f}", sep="    ")
    gains = np.subtract(found[both], (found[first_alone][0], found[second_alone][1]))
    print(f"Against each take alone: {gains[0]:+.1f} and {gains[1]:+.1f} points")
    if is_held_back(both):
        print("The model of both takes was held back as worse, so it would not go live.")
    return int(gains.min() < -ALLOWED_LOSS or is_held_back(both))


if __name__ == "__main__":
    sys.exit(main())
