"""The bundled detector, at its own threshold, on unlabelled sources that none of its stages trained on."""

import argparse
from collections import Counter
from pathlib import Path

from teachcam import Detector
from teachcam.live.sources.video import read_video
from teachcam.pictures import files_under, read_picture
from train.recipes.cubes.data import FACES_TRAINED_ON, faces


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", type=Path)
    arguments = parser.parse_args()
    detector, data = Detector(arguments.model), arguments.data
    sets = {path.name: (frame.picture for frame in read_video(path)) for path in sorted((data / "videos").iterdir())}
    sets["other people's faces"] = map(read_picture, faces(data)[FACES_TRAINED_ON:])
    for folder in ("caltech3/images/motorcycle", "raccoon/images"):
        sets[folder] = map(read_picture, files_under(data / folder))
    for name, pictures in sets.items():
        counts = Counter(min(len(detector(picture)), 2) for picture in pictures)
        none, one, more = (counts[boxes] / counts.total() for boxes in range(3))
        print(f"{name:28} {counts.total():5} pictures: no box {none:6.1%}, one {one:6.1%}, more {more:6.1%}")


if __name__ == "__main__":
    main()
