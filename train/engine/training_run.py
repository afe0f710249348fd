"""One training run from top to bottom: split, stage, fit, export, score, report."""

import hashlib
import json
import threading
import time
from collections.abc import Callable
from dataclasses import asdict, replace

import filelock
import numpy as np

from teachcam import Detector
from teachcam.dataset import Dataset
from teachcam.dataset.health import check_health, input_sizes, summary
from teachcam.dataset.split import split
from teachcam.dataset.yolo_layout import Staged, stage
from teachcam.errors import UserError
from teachcam.pictures import read_picture
from teachcam.runs.events import Event, Finished, Message, Validated
from teachcam.runs.folder import DEFAULT_ARCH, Run, RunOptions
from teachcam.runs.schedule import Schedule
from teachcam.synthesis.views import DatasetViews, LabelledFiles
from teachcam.system.command_line import shell_line
from teachcam.system.files import write_atomically
from train.engine.bases import choose_device, load_base
from train.engine.learner import Learner
from train.engine.logbook import Job
from train.evaluation.report import write_report
from train.evaluation.scoring import score
from train.evaluation.torch_network import TorchNetwork
from train.export.onnx_file import restamp

STAGED_SIDE = 640  # enough for the strongest zoom
MAX_VALIDATION = 200  # pictures scored while training; the final score has them all


class Session:
    """Everything that can be refused is checked on construction, before a run's folder exists."""

    def __init__(
        self, options: RunOptions, dataset: Dataset, report: Callable[[Event], None], device: str | None
    ) -> None:
        self.stop = threading.Event()
        self._options, self._dataset, self._listeners = options, dataset, [report]
        self._device = choose_device(device)
        if not dataset.names:
            raise UserError(f"{options.datasets[0]}: no picture has a box, so there is nothing to learn")
        self._learner = _choose_learner(options, dataset)
        self._split = split(dataset.samples, self._learner.info.trained_on)
        for part, purpose in (("train", "train on"), ("val", "validate on")):
            if not any(len(sample.boxes) for sample in self._split.parts[part]):
                raise UserError(f"{options.datasets[0]}: no picture with a box is left to {purpose}; label more")
        self._say(self._split.summary(), *(finding.text() for finding in self._split.findings))

    def run(self, run: Run, started: float, monitor: bool = False) -> None:
        run.folder.mkdir(parents=True, exist_ok=True)
        try:
            with filelock.FileLock(run.folder / ".lock", blocking=False):
                self._run(run, started, monitor)
        except filelock.Timeout:
            raise UserError(f"{run.folder}: another teachcam is training in it") from None

    def _report(self, event: Event) -> None:
        for listener in self._listeners:
            listener(event)

    def _say(self, *lines: str) -> None:
        self._report(Message("\n".join(lines)))

    def _run(self, run: Run, started: float, monitor: bool) -> None:
        self._claim(run)
        if monitor:
            from train.engine.monitor import Monitor  # slow to import

            self._listeners.append(board := Monitor(run.folder / "tensorboard"))
            self._say(f"Live curves: {board.url}")
        staged = stage(self._split, self._dataset.names, run.folder / "dataset", STAGED_SIDE)
        sides = np.concatenate([input_sizes(sample).max(axis=1) for sample in self._split.parts["train"]])
        views = DatasetViews(_files(staged["train"]), sides)
        validation = _files(staged["val"][:: -(-len(staged["val"]) // MAX_VALIDATION)])
        schedule = Schedule.for_dataset(len(views), self._options.epochs, self._training_seconds(started))

        origin = self._learner.origin
        self._say(f"Training from {origin} on {self._device}. Stopping early still gives a model.")
        job = Job(validation, schedule, run.folder, self._report, self._device, self.stop)
        self._finish(run, self._learner.fit(views, job), started)
        if job.schedule.progress >= 1:
            for path in run.state_files():
                path.unlink()
        else:
            self._say(
                "Stopped early. To carry on:",
                "    " + shell_line("teachcam", "finetune", "--resume", "--out", run.folder),
            )
        self._say(f"Report: {run.report}", "To see it live:", "    " + shell_line("teachcam", "--model", run.model))
        self._report(Finished(str(run.folder)))

    def _claim(self, run: Run) -> None:
        """A resumed run must have the same split, or it would be scored on pictures that it has trained on."""
        parts = {part: [s.facts.digest for s in samples] for part, samples in self._split.parts.items()}
        fingerprint = hashlib.sha256(json.dumps([self._dataset.names, parts]).encode()).hexdigest()
        path = run.folder / "split" / "fingerprint"
        if run.state_files() and path.read_text() != fingerprint:
            raise UserError(f"{run.folder}: its pictures or classes have changed since it began; start a new run")
        run.save_options(self._options)
        self._split.save(path.parent)
        write_atomically(path, fingerprint)

    def _training_seconds(self, started: float) -> float | None:
        """What `--minutes` leaves once the work after training is set aside, at this machine's measured pace."""
        if self._options.minutes is None:
            return None
        validation, test = self._split.parts["val"], self._split.parts["test"]
        detector = Detector(TorchNetwork(self._learner.model, self._learner.info), conf=0)
        detector(read_picture(validation[0].path))
        before = time.monotonic()
        for _ in range(3):
            picture = read_picture(validation[0].path)
        reading = (time.monotonic() - before) / 3
        detecting = float(np.median([sum(detector.timed(picture)[1]) for _ in range(5)])) / 1000
        scored = len(validation) * (2 if self._learner.as_it_was else 1) + len(test)
        closing = 3 + 25 * reading + scored * (reading + detecting)
        closing += self._learner.validation_passes * min(len(validation), MAX_VALIDATION) * detecting
        closing += min(120 * detecting, 10 + 10 * detecting)  # the export and the report
        seconds = 60 * self._options.minutes - (time.monotonic() - started) - closing
        if seconds < 2:
            too_short = "--minutes is too short for reading, exporting and scoring alone, so this will run over."
            self._report(Message(too_short, is_warning=True))
        return max(seconds, 2)

    def _finish(self, run: Run, history: list[Validated], started: float) -> None:
        parts, learner = self._split.parts, self._learner
        trained_on = learner.info.trained_on | {sample.facts.digest for sample in parts["train"]}
        info = replace(learner.info, trained_on=trained_on)
        learner.save(info, run.checkpoint)
        learner.export(info, run.model, probe=read_picture(parts["val"][0].path))
        detector = Detector(run.model)
        validation = score("Validation", detector, parts["val"])
        threshold = validation.evaluation.best_threshold()
        results = {"val": validation.at(threshold)}
        if parts["test"]:
            results["test"] = score("Test", detector, parts["test"]).at(threshold)
        if learner.as_it_was:
            results["base"] = score("The base, on the same validation pictures", learner.as_it_was, parts["val"])

        scores = asdict(results["val"].overall) | {"pictures_trained_on": sum(validation.seen)}
        info = replace(info, threshold=threshold, scores=scores)
        learner.save(info, run.checkpoint)
        restamp(run.model, info)
        findings = check_health(self._dataset) + self._split.findings
        description = f"{summary(self._dataset)}\n{self._split.summary()}"
        write_report(run.report, run.folder.resolve().name, description, list(results.values()), findings, history)
        metrics = results["val"].to_json() | {key: results[key].to_json() for key in results if key != "val"}
        metrics |= {"history": [asdict(point) for point in history], "seconds": time.monotonic() - started}
        metrics["optimistic"] = self._split.is_optimistic or any(validation.seen)
        write_atomically(run.metrics_file, json.dumps(metrics, indent=2))
        self._say(*(result.text() for result in results.values()), *(item.text(0) for item in self._split.findings))


def _choose_learner(options: RunOptions, dataset: Dataset) -> Learner:
    if options.arch == DEFAULT_ARCH:
        return load_base(options.base, dataset.names)
    from train.families.choose import baseline_learner  # torchvision's detectors are slow to import

    return baseline_learner(options, dataset)


def _files(staged: list[Staged]) -> LabelledFiles:
    return LabelledFiles([path for path, _ in staged], [boxes for _, boxes in staged])
