"""Train's charts and Review's searches, with the bundled model standing in for one that was trained on the dataset."""

import json
import shutil

from PySide6.QtCore import Qt

from teachcam.inference.model_info import BUNDLED_MODEL
from teachcam.runs.folder import Run
from teachcam.runs.options import RunOptions
from teachcam.synthesis.cube.scenes import DemoScene
from tests.support import click, go_to, idle, put, put_labelled, until, write_video


def put_run(dataset, trained_on, name="cube", history=()):
    run = Run(dataset / "runs" / name)
    put(run.folder / "split" / "train.txt", "".join(f"../../../{name}\n" for name in trained_on))
    scores = dict.fromkeys(["pictures", "map50", "precision", "recall", "optimistic", "seconds"], 1)
    put(run.metrics_file, json.dumps(scores | {"mistakes": [], "history": history}))
    run.save_options(RunOptions([str(dataset)]))
    shutil.copyfile(BUNDLED_MODEL, run.model)


def test_the_charts_show_the_chosen_run_after_a_restart(window, qtbot, tmp_path):
    put_labelled(tmp_path / "a.jpg", [])
    for name, loss in {"first": 4, "second": 2}.items():
        history = [{"epoch": n, "seconds": 20 * n, "loss": loss / n, "map50": n / 4, "map50_95": 0} for n in (1, 2)]
        put_run(tmp_path, [], name, history)
    window.dataset.open(tmp_path)
    idle(qtbot, window)
    go_to(qtbot, window, "train")
    train = window.train_page
    for name, losses in {"first": [(0.5, 4), (1, 2)], "second": [(0.5, 2), (1, 1)]}.items():
        train.models.setCurrentItem(*train.models.findItems(name, Qt.MatchFlag.MatchExactly))
        assert train.loss.isVisible() and train.loss.points["Loss"] == losses
        assert train.accuracy.points["mAP50"] == [(0.5, 0.25), (1, 0.5)]


def test_faulty_labels_newer_pictures_and_a_fresh_clip(window, qtbot, tmp_path):
    picture, (cube,) = DemoScene(640, 360).at(0)
    labels = {"right.jpg": [cube], "bare.jpg": [], "askew.jpg": [cube._replace(xyxy=(0, 0, 40, 40))], "new.jpg": [cube]}
    for name, boxes in labels.items():
        put_labelled(tmp_path / "set" / name, boxes, picture)
    put_run(tmp_path / "set", ["right.jpg", "bare.jpg", "askew.jpg"])
    window.dataset.open(tmp_path / "set")
    idle(qtbot, window)
    go_to(qtbot, window, "review")
    idle(qtbot, window)
    review, editor = window.review_page, window.label_page.editor
    assert {review.list.item(row).text() for row in range(review.list.count())} == {
        "bare.jpg: 1 missing label",
        "askew.jpg: 1 doubtful label, 1 missing label",
    }
    assert "In 1 newer pictures it found 1 of 1 objects, with 0 false" in review.summary.text()
    review.list.setCurrentItem(*review.list.findItems("bare.jpg", Qt.MatchFlag.MatchStartsWith))
    click(qtbot, review.fix)
    assert editor.isVisible() and editor.document.entry.name == "bare.jpg"

    go_to(qtbot, window, "review")
    review.score_clip(write_video(tmp_path / "fresh.mp4", [picture, picture * 0, picture, picture]), shows_object=True)
    until(qtbot, lambda: "3 of 4 frames" in review.summary.text())
    idle(qtbot, window)
    assert "nothing (wrong)" in review.list.currentItem().text()
    click(qtbot, review.fix)
    assert editor.document.entry.note.sent_as_wrong
