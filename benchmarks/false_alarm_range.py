"""Whether the range of false alarms in a run's verdict holds on the reserved indoor photos, the last of `no-cube`."""

import argparse
from pathlib import Path

from teachcam import Detector
from teachcam.pictures import files_under, read_picture
from teachcam.scoring.false_alarms import false_alarm_range
from teachcam.scoring.generalisation import highest_scores
from teachcam.synthesis.backdrops import is_held_out


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("models", type=Path, nargs="+")
    arguments = parser.parse_args()
    folders = [files_under(arguments.data / "no-cube" / name) for name in ("rooms", "everyday")]
    indoors = [read_picture(path) for paths in folders for path in paths[3 * len(paths) // 4 :]]
    backdrops = [read_picture(path) for path in [*filter(is_held_out, files_under(arguments.data / "everyday"))][1::2]]
    for model in arguments.models:
        detector = Detector(model)
        reported, checked = (
            highest_scores([(found[:0], found) for found in (detector.timed(each, 0.05)[0] for each in pictures)])
            for pictures in (backdrops, indoors)
        )
        low, high = false_alarm_range(reported, detector.conf)
        print(
            f"{model}: {(reported > detector.conf).mean():.1%} of {len(reported)} backdrops, so {low:.0%} to "
            f"{high:.0%}; {(checked > detector.conf).mean():.1%} of {len(checked)} indoor photos",
            flush=True,
        )


if __name__ == "__main__":
    main()
