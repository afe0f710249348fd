"""One training run from top to bottom: split, stage, cut out, fit and publish."""

import threading
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import filelock
import numpy as np
import torch

from teachcam.dataset.reading.health import input_sides
from teachcam.dataset.yolo_layout import Staged, stage
from teachcam.errors import UserError
from teachcam.pictures import read_picture
from teachcam.pictures.letterbox import INPUT_SIZE
from teachcam.runs.events import Event, Finished, Message, Validated
from teachcam.runs.folder import Run
from teachcam.runs.options import RunOptions
from teachcam.runs.schedule import Schedule
from teachcam.scoring.generalisation import HeldOut
from teachcam.scoring.verdict import Circumstances
from teachcam.synthesis.pasted_views import CutOuts
from teachcam.synthesis.views import DatasetViews, LabelledFiles, Views
from teachcam.system.quoting import shell_line
from teachcam.teaching.backdrops import find_backdrops
from teachcam.teaching.examples import Examples, record_examples, split_examples
from teachcam.teaching.outcome import Fitted, publish_fitted, write_outcome
from train.device import choose_device
from train.engine.loop import fit
from train.engine.pasting import Pasting
from train.engine.time_budget import MAX_VALIDATION, TimeBudget
from train.export.quick.graph import quick_form
from train.families.learner import Learner, TrainingPlan, learner_type

STAGED_SCALE = 1.54  # times the input size, which is enough for the strongest zoom


class TrainingRun:
    """Everything that can be refused is checked on construction, before a run's folder exists."""

    def __init__(
        self,
        options: RunOptions,
        examples: Examples,
        report: Callable[[Event], None],
        device: str | None,
        started: float,
    ) -> None:
        self.stop = threading.Event()
        self._options, self._examples, self._listeners = options, examples, [report]
        self._dataset, self._size = examples.dataset, examples.size
        self._device, names = choose_device(device, report), self._dataset.names
        if not names:
            raise UserError(f"{options.datasets[0]}: no picture has a box, so there is nothing to learn")
        torch.manual_seed(0)
        self._learner: Learner = learner_type(options.family).start(options, names)
        info = self._learner.info
        if self._size != INPUT_SIZE:
            self._learner.info = replace(info, size=self._size + -self._size % info.stride)
        self._split = split_examples(examples, options, info.trained_on)
        self._say(self._split.summary(), *(finding.text() for finding in self._split.findings))
        self._budget = TimeBudget(options.minutes, started, self._learner, self._split)
        self._pasting = Pasting(find_backdrops(options, names, report), self._split, names, self._budget.seconds)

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
        record_examples(run, self._options, self._examples, self._split)
        if monitor:
            from train.engine.monitor import Monitor  # slow to import

            self._listeners.append(board := Monitor(run.folder / "tensorboard"))
            self._say(f"Live curves: {board.url}")
        staged = stage(self._split, self._dataset.names, run.folder / "dataset", round(STAGED_SCALE * self._size))
        validation = _files(staged["val"][:: -(-len(staged["val"]) // MAX_VALIDATION)])
        views, held_out = self._views(_files(staged["train"])), self._pasting.held_out_cut_outs()
        seconds = self._budget.for_training(self._pasting.has_photographs, self._report)
        schedule = Schedule.for_dataset(len(views), self._options.epochs, seconds)

        self._say(f"Training from {self._learner.origin} on {self._device}. Stopping early still gives a model.")
        plan = TrainingPlan(views, validation, schedule, run.folder, self._report, self._device, self.stop)
        history = fit(self._learner, plan)
        if unreadable := list(self._pasting.backdrops.unreadable.values()):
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

    def _views(self, files: LabelledFiles) -> Views:
        sides = np.concatenate([input_sides(sample, self._size).max(axis=1) for sample in self._split.parts["train"]])
        own = DatasetViews(files, sides, self._size)
        if not self._options.family.pastes:
            return own
        views = self._pasting.mixed_into(own)
        self._say(self._pasting.note)
        return views

    def _publish(self, run: Run, plan: TrainingPlan, history: list[Validated], cut_outs: CutOuts) -> None:
        parts, learner, pasting = self._split.parts, self._learner, self._pasting
        digests = {sample.facts.digest for sample in parts["train"]} | pasting.backdrops.digests
        info, views = replace(learner.info, trained_on=learner.info.trained_on | digests), plan.schedule.views_done
        fitted = Fitted(
            info,
            lambda info, path: learner.export(info, path, probe=read_picture(parts["val"][0].path)),
            Circumstances(len(parts["train"]), pasting.scenes, views, pasting.has_photographs, pasting.has_segmenter),
            self._budget.started,
            quantise=partial(quick_form, views=plan.views) if learner.has_quick_form else None,
            has_seen_backdrops=self._options.family.pastes,
            base=learner.base_detector,
            history=history,
            note=pasting.note,
        )
        pictures = self._budget.travel_pictures(plan.schedule.seconds_done)
        try:
            published = publish_fitted(run, fitted, HeldOut(parts["val"], pasting.held_out_photos, cut_outs, pictures))
            info = published.info
        finally:  # a failed export must not cost the weights
            learner.save(info, run.checkpoint)
        write_outcome(run, self._examples, self._split, fitted, published, self._report)


def _files(staged: list[Staged]) -> LabelledFiles:
    return LabelledFiles([path for path, _ in staged], [boxes for _, boxes in staged])
