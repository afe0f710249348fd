"""One training run from top to bottom: split, stage, cut out, fit, export, score, report."""

import hashlib
import json
import threading
import time
from collections.abc import Callable
from dataclasses import asdict, replace

import filelock
import numpy as np
import torch

from teachcam import Detector
from teachcam.dataset.reading.health import input_sides, summary
from teachcam.dataset.split import split
from teachcam.dataset.yolo_layout import Staged, stage
from teachcam.errors import UserError
from teachcam.pictures import read_picture
from teachcam.pictures.letterbox import INPUT_SIZE
from teachcam.runs.events import Event, Finished, Message, Validated
from teachcam.runs.folder import Run
from teachcam.runs.options import RunOptions
from teachcam.runs.results import Generalisation
from teachcam.runs.schedule import Schedule
from teachcam.scoring.report import write_report
from teachcam.scoring.scores import Scored, score
from teachcam.scoring.verdict import Circumstances, judge
from teachcam.synthesis.pasted_views import CutOuts
from teachcam.synthesis.views import DatasetViews, LabelledFiles, Views
from teachcam.system.files import write_atomically
from teachcam.system.quoting import shell_line
from teachcam.teaching.backdrops import find_backdrops
from teachcam.teaching.examples import CheckedDataset
from teachcam.teaching.publishing import HeldOut, Tried, restamp
from train.device import choose_device
from train.engine.loop import fit
from train.engine.pasting import Pasting
from train.engine.time_budget import MAX_VALIDATION, TimeBudget
from train.families.learner import Learner, TrainingPlan, learner_type

STAGED_SCALE = 1.54  # times the input size, which is enough for the strongest zoom


class TrainingRun:
    """Everything that can be refused is checked on construction, before a run's folder exists."""

    def __init__(
        self,
        options: RunOptions,
        data: CheckedDataset,
        report: Callable[[Event], None],
        device: str | None,
        started: float,
    ) -> None:
        self.stop = threading.Event()
        self._options, (self._dataset, self._health, self._size), self._listeners = options, data, [report]
        self._device, names = choose_device(device, report), self._dataset.names
        if not names:
            raise UserError(f"{options.datasets[0]}: no picture has a box, so there is nothing to learn")
        torch.manual_seed(0)
        self._learner: Learner = learner_type(options.family).start(options, names)
        info = self._learner.info
        if self._size != INPUT_SIZE:
            self._learner.info = replace(info, size=self._size + -self._size % info.stride)
        self._split = split(self._dataset.samples, info.trained_on)
        for part, purpose in (("train", "train on"), ("val", "validate on")):
            if not any(len(sample.boxes) for sample in self._split.parts[part]):
                raise UserError(f"{options.datasets[0]}: no picture with a box is left to {purpose}; label more")
        self._say(self._split.summary(), *(finding.text() for finding in self._split.findings))
        self._budget = TimeBudget(options.minutes, started, self._learner, self._split)
        self._world = Pasting(find_backdrops(options, names, report), self._split, names, self._budget.seconds)

    def run(self, run: Run, monitor: bool = False) -> None:
        run.folder.mkdir(parents=True, exist_ok=True)
        try:
            with filelock.FileLock(run.folder / ".lock", blocking=False):
                self._run(run, monitor)
        except filelock.Timeout:
            raise UserError(f"{run.folder}: another teachcam is training in it") from None

    def _report(self, event: Event) -> None:
        for listener in self._listeners:
            listener(event)

    def _say(self, *lines: str) -> None:
        self._report(Message("\n".join(lines)))

    def _run(self, run: Run, monitor: bool) -> None:
        self._claim(run)
        if monitor:
            from train.engine.monitor import Monitor  # slow to import

            self._listeners.append(board := Monitor(run.folder / "tensorboard"))
            self._say(f"Live curves: {board.url}")
        staged = stage(self._split, self._dataset.names, run.folder / "dataset", round(STAGED_SCALE * self._size))
        validation = _files(staged["val"][:: -(-len(staged["val"]) // MAX_VALIDATION)])
        views, held_out = self._views(_files(staged["train"])), self._world.held_out_cut_outs()
        seconds = self._budget.for_training(self._world.has_photographs, self._report)
        schedule = Schedule.for_dataset(len(views), self._options.epochs, seconds)

        self._say(f"Training from {self._learner.origin} on {self._device}. Stopping early still gives a model.")
        plan = TrainingPlan(views, validation, schedule, run.folder, self._report, self._device, self.stop)
        history = fit(self._learner, plan)
        if unreadable := list(self._world.backdrops.unreadable.values()):
            self._say(f"{len(unreadable)} backdrops could not be read, and were left out. {unreadable[0]}")
        self._publish(run, plan, history, held_out)

        if plan.schedule.progress < 1 and self.stop.is_set():
            self._say(
                "Stopped early. To carry on:",
                "    " + shell_line("teachcam", "finetune", "--resume", "--out", run.folder),
            )
        else:
            for path in run.state_files():
                path.unlink()
        self._say(f"Report: {run.report}", "To see it live:", "    " + shell_line("teachcam", "--model", run.model))
        self._report(Finished(str(run.folder)))

    def _claim(self, run: Run) -> None:
        """A resumed run must have the same split, or it would be scored on pictures that it has trained on."""
        parts = {part: [s.facts.digest for s in samples] for part, samples in self._split.parts.items()}
        fingerprint = hashlib.sha256(json.dumps([self._dataset.names, parts]).encode()).hexdigest()
        path = run.folder / "split" / "fingerprint"
        if run.state_files() and path.read_text() != fingerprint:
            raise UserError(f"{run.folder}: its pictures, classes or base have changed since it began; start a new run")
        run.save_options(self._options)
        self._split.save(path.parent)
        write_atomically(path, fingerprint)

    def _views(self, files: LabelledFiles) -> Views:
        sides = np.concatenate([input_sides(sample, self._size).max(axis=1) for sample in self._split.parts["train"]])
        own = DatasetViews(files, sides, self._size)
        if not self._options.family.pastes:
            return own
        views = self._world.mixed_into(own)
        self._say(self._world.note)
        return views

    def _publish(self, run: Run, plan: TrainingPlan, history: list[Validated], cut_outs: CutOuts) -> None:
        """Export and score the model, and write all that the run's folder holds."""
        parts, learner, world = self._split.parts, self._learner, self._world
        digests = {sample.facts.digest for sample in parts["train"]} | world.backdrops.digests
        info = replace(learner.info, trained_on=learner.info.trained_on | digests)
        try:
            learner.export(info, run.model, probe=read_picture(parts["val"][0].path))
            pictures = self._budget.travel_pictures(plan.schedule.seconds_done)
            held_out = HeldOut(parts["val"], world.held_out_photos, cut_outs, pictures)
            tried, check = held_out.try_model(run.model, plan.views if learner.has_quick_form else None)
            results, generalisation = self._score(run, tried)
            scores = asdict(results["val"].overall) | {"pictures_trained_on": sum(results["val"].seen)}
            info = replace(info, threshold=results["val"].threshold, scores=scores)
            restamp(run.model, info)
        finally:  # a failed export must not cost the weights
            learner.save(info, run.checkpoint)

        circumstances = Circumstances(
            len(parts["train"]), world.scenes, plan.schedule.views_done, world.has_photographs, world.has_segmenter
        )
        verdict = judge(results["val"].overall.recall, generalisation, circumstances)
        on_speed = [check.text()] if check else []
        description = "\n".join([summary(self._dataset), self._split.summary(), world.note, *on_speed])
        findings, title = self._health + self._split.findings, run.folder.resolve().name
        write_report(run.report, title, description, list(results.values()), findings, history, verdict, generalisation)
        metrics = results["val"].to_json() | {key: results[key].to_json() for key in results if key != "val"}
        metrics |= {
            "verdict": asdict(verdict),
            "travel": asdict(generalisation),
            "quick_form": check and asdict(check) | {"is_kept": check.is_passed},
            "optimistic": self._split.is_optimistic or any(results["val"].seen),
            "history": [asdict(point) for point in history],
            "seconds": time.monotonic() - self._budget.started,
        }
        write_atomically(run.metrics_file, json.dumps(metrics, indent=2))
        self._say(*(result.text() for result in results.values()), *(item.text(0) for item in self._split.findings))
        self._say(*on_speed, *generalisation.lines(), verdict.headline, f"What would help most: {verdict.advice}")

    def _score(self, run: Run, tried: Tried) -> tuple[dict[str, Scored], Generalisation]:
        parts, family, (validation, trial) = self._split.parts, self._options.family, tried
        threshold = trial.threshold(validation.evaluation) if family.pastes else validation.evaluation.best_threshold()
        results = {"val": validation.at(threshold)}
        if parts["test"]:
            results["test"] = score("Test", Detector(run.model), parts["test"]).at(threshold)
        if base := self._learner.base_detector:
            results["base"] = score("The base, on the same validation pictures", base, parts["val"])
        return results, trial.at(threshold)


def _files(staged: list[Staged]) -> LabelledFiles:
    return LabelledFiles([path for path, _ in staged], [boxes for _, boxes in staged])
