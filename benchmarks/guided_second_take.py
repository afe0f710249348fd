"""Does a second take cost the first? Teaches one object in two places through `Lesson`, apart and one after the other.

The first take is the first half of a video. The second is the object of its other half, cut out along the segmenter's
outline, on other footage. The cut-outs, the takes and the models stay in --out.
"""

import argparse
import sys
from pathlib import Path

import cv2
import numpy as np

from benchmarks.guided_path import TIGHT, matched, read_track
from teachcam import Detector
from teachcam.boxes import Box, overlaps
from teachcam.dataset.editing.document import Document
from teachcam.inference.opening import read_model
from teachcam.labelling.carrying.suggestions import carry_takes, note_carried
from teachcam.labelling.segmenter import Click, Segmenter
from teachcam.live.sources.video import read_video
from teachcam.pictures import encode_jpeg
from teachcam.synthesis.sprites import masked, paste
from teachcam.system.progress import progress_bar
from teachcam.teaching.collection import Collection
from teachcam.teaching.lesson import Lesson, dataset_for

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
    add("--out", type=Path, required=True, help="a new folder")
    return parser.parse_args()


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


def teach(out, films):
    """Each is a take through the guide: a dragged box, no background and no check. Yields what each has changed."""
    collection = Collection(out / "objects")
    for frames in films:
        lesson = Lesson(collection, dataset_for([NAME], collection.cards(), out), [NAME])
        first, box = frames[0]
        still = lesson.hold_still(first)
        with lesson.workspace.editing():
            Document(still).add(box)
        lesson.turn()
        for number, (picture, _) in enumerate(frames[2::2], 1):  # the odd ones are left for scoring
            if lesson.filming.fraction < 1:
                lesson.take.add(picture, 2 * number / FPS)
        lesson.take.finish()
        lesson.end_take()
        note_carried(lesson.workspace, carry_takes(lesson.workspace, [lesson.frames], progress_bar))
        lesson.end()
        change = lesson.learn_take(progress_bar)
        print(f"{out.name}, {len(lesson.frames)} frames: {change.news}", flush=True)
        yield Detector(read_model(collection.model_file()).only([NAME])), change


def score(detector, frames):
    """In percent: the objects found, and the frames with another box."""
    pairs = [(list(detector(picture)), [truth]) for picture, truth in frames]
    found = np.mean([matched(truth, boxes) for boxes, truth in pairs])
    return 100 * found, 100 * np.mean([not all(matched(boxes, truth)) for boxes, truth in pairs])


def main():
    arguments = parse()
    (out := arguments.out.absolute()).mkdir(parents=True)
    truth = read_track(arguments.video, NAME)
    frames = [(frame.picture, truth[number][0]) for number, frame in enumerate(read_video(arguments.video))]
    first, later = frames[: len(frames) // 2], frames[len(frames) // 2 :]
    footage = np.array([frame.picture for frame in read_video(arguments.footage)])
    cut_out(later, out / "cut-outs")
    second, second_to_score = moved_elsewhere(later, footage, out / "cut-outs")
    (first_alone, _), (both, change) = teach(out / "both", [first, second])
    ((second_alone, _),) = teach(out / "second", [second])
    places = first[1::2], second_to_score[::2]
    print(f"Found at IoU {TIGHT}, and frames with another box, in {len(places[0])} and {len(places[1])} frames:")
    found = {}
    for title, model in {"First alone": first_alone, "Second alone": second_alone, "First, then second": both}.items():
        scores = [score(model, place) for place in places]
        found[model] = [share for share, _ in scores]
        print(f"{title:20}", *(f"{share:5.1f}% / {strays:4.1f}%" for share, strays in scores), sep="    ")
    gains = np.subtract(found[both], (found[first_alone][0], found[second_alone][1]))
    print(f"Against each take alone: {gains[0]:+.1f} and {gains[1]:+.1f} points")
    return int(gains.min() < -ALLOWED_LOSS or change.is_held_back)


if __name__ == "__main__":
    sys.exit(main())
