import subprocess
import sys
from pathlib import Path

import pytest

from teachcam import Detector, teach
from teachcam.boxes import Box
from teachcam.dataset import read_dataset
from teachcam.errors import UserError
from teachcam.pictures import files_under, read_picture
from teachcam.runs.folder import Run
from teachcam.scoring.scores import score
from teachcam.synthesis.cube.scenes import CUBE_CLASS
from teachcam.teaching.examples import MOST_PICTURES, varied_samples
from tests.drawn_objects import exactly_found, pictures_of, write_pictures
from tests.support import MUG, blotches, contents, put, put_labelled

WITH_NO_TORCH = "import sys; sys.modules['torch'] = None; from teachcam.cli import main; sys.exit(main())"


def test_it_adds_an_object_to_the_bundled_model_with_no_torch_and_leaves_a_whole_run():
    before = contents(write_pictures(Path("balls"), "ball", range(10)))
    command = [sys.executable, "-c", WITH_NO_TORCH, "teach", "balls", "--base", "bundled", "--out", "run"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0 and "crops of your pictures" in done.stdout, done.stderr
    run = Run(Path("run"))
    detector, results = Detector(run.model), run.results()
    assert (
        detector.info.names == (CUBE_CLASS, "ball")
        and exactly_found(detector, pictures_of("ball", range(100, 108))) >= 7
    )
    assert results.is_learned_since and results.generalisation.photos > 200 and run.report.exists()
    assert detector.objects[1].scores["recall"] == results.recall
    assert {sample.facts.digest for sample in read_dataset(Path("balls")).samples} <= detector.info.trained_on
    assert contents(Path("balls")) == before and not run.is_unfinished and not run.can_be_a_base
    with pytest.raises(UserError, match="never overwritten"):
        teach.main(["balls", "--out", "run"])


def test_one_picture_gives_a_model_whose_score_is_not_called_held_out(capsys):
    teach.main([str(write_pictures(Path("one"), "card", [0]))])
    (folder,) = Path("runs").iterdir()
    assert Detector(folder / "model.onnx").info.names == ("card",)
    assert "the pictures that it learned" in capsys.readouterr().out and not Run(folder).results().verdict.is_good


@pytest.mark.parametrize(
    ("boxes", "options", "cause"),
    [
        ([], [], "no picture has a box"),
        ([MUG, Box("dot", (4, 4, 7, 7))], [], "no box to learn from for dot"),
        ([MUG._replace(label=f"mug {number}") for number in range(100)], [], "100 classes.*up to 50"),
        ([MUG], ["--base", "damaged.onnx"], "damaged.onnx: not an ONNX model"),
        ([MUG], ["--base", "absent.onnx"], "absent.onnx: no such model"),
    ],
)
def test_what_it_cannot_learn_is_refused_before_anything_is_written(boxes, options, cause):
    put_labelled(Path("set/a.jpg"), boxes)
    put(Path("damaged.onnx"), "no model")
    with pytest.raises(UserError, match=cause):
        teach.main(["set", *options, "--out", "run"])
    assert not Path("run").exists()


def test_a_large_dataset_is_thinned_evenly_and_keeps_its_rare_class():
    for number in range(150):
        put_labelled(
            Path(f"set/{number:03}.jpg"), [MUG._replace(label="pen" if number == 71 else "mug")], blotches(number)
        )
    numbers = [int(sample.path.stem) for sample in varied_samples(read_dataset(Path("set")).samples)]
    assert len(numbers) == MOST_PICTURES and 71 in numbers and (numbers[0], numbers[-1]) == (0, 149)


def test_real_objects_taught_in_one_place_are_found_in_others(data):
    teach.main([str(data / "one-place" / "wallet" / "teach"), "--out", "run"])
    detector = Detector("run/model.onnx")
    scored = score("", detector, read_dataset(data / "one-place" / "wallet" / "elsewhere").samples)
    assert scored.overall.recall > 0.85 and scored.overall.precision > 0.85
    reserved = files_under(data / "no-cube" / "rooms")[-100:]
    assert sum(len(detector(read_picture(path))) > 0 for path in reserved) <= 3
