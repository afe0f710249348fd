"""One training run from top to bottom: split, stage, cut out, fit, score, finish on all pictures, and publish."""

import threading
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import filelock
import numpy as np
import torch

from teachcam.dataset.reading.health import input_sides
from teachcam.dataset.yolo_layout import Staged, stage
from teachcam.errors import UserError
from teachcam.inference.model_info import ModelInfo
from teachcam.inference.onnx_network import OnnxNetwork
from teachcam.inference.opening import read_model
from teachcam.pictures import read_picture
from teachcam.pictures.letterbox import INPUT_SIZE
from teachcam.runs.events import Event, Finished, Message, Validated
from teachcam.runs.folder import Run
from teachcam.runs.options import RunOptions
from teachcam.runs.schedule import Schedule
from teachcam.scoring.generalisation import HeldOut
from teachcam.scoring.verdict import Circumstances
from teachcam.synthesis.views import DatasetViews, LabelledFiles, Views
from teachcam.system.files import scratch_folder
from teachcam.system.quoting import shell_line
from teachcam.teaching.backdrops import find_backdrops
from teachcam.teaching.examples import Examples, record_examples, split_examples
from teachcam.teaching.outcome import Fitted, write_outcome
from teachcam.teaching.trained_model import Early, Trained, publish_trained
from train.device import choose_device
from train.engine.keeping import with_rehearsal
from train.engine.loop import fit
from train.engine.pasting import Pasting
from train.engine.time_budget import MAX_VALIDATION, TimeBudget
from train.export.quick.graph import quick_form
from train.families.learner import Learner, TrainingPlan, learner_type

STAGED_SCALE = 1.54  # times the input size, which is enough for the strongest zoom
FINISH_FROM = 0.85  # of the run. There it is scored, and from there it learns the validation pictures too,
CATCHING_UP = 3  # so many times as often as the others


class TrainingRun:
    """Everything that can be refused is checked on construction, before a run's folder exists."""

    def __init__(
        self,
        options: RunOptions,
        examples: Examples,
        report: Callable[[Event], None],
        device: str | None,
        started: float,
        resumed: Run | None = None,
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
        self._split = split_examples(examples, options, info.trained_on, resumed)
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
        own = self._own_views(_files(staged["train"]))
        views, cut_outs = self._with_composites(own), self._pasting.held_out_cut_outs()
        spare = self._split.spare if self._options.finishes_on_all else []
        seconds = self._budget.for_training(
            self._pasting.has_photographs, bool(spare), self._options.family.pastes, self._report
        )
        schedule = Schedule.for_dataset(len(views), self._options.epochs, seconds)

        self._say(f"Training from {self._learner.origin} on {self._device}. Stopping early still gives a model.")
        until = FINISH_FROM if spare else 1.0
        plan = TrainingPlan(views, validation, schedule, run.folder, self._report, self._device, self.stop, until)
        history = fit(self._learner, plan)
        pictures = self._budget.trial_pictures(plan.schedule.seconds_done)
        held_out = HeldOut(self._split.parts["val"], self._pasting.held_out_photos, cut_outs, pictures, self._size)
        early = None
        if spare and plan.schedule.progress >= until:
            early = self._examine(run, held_out)
            copies = dict(zip(self._split.parts["val"], staged["val"], strict=True))
            own.draw_from(_files(staged["train"] + CATCHING_UP * [copies[sample] for sample in spare]))
            plan = replace(plan, validation=None, until=1.0, is_finishing=True)
            fit(self._learner, plan)
        if unreadable := list(self._pasting.backdrops.unreadable.values()):
            self._say(f"{len(unreadable)} backdrops could not be read, and were left out. {unreadable[0]}")
        self._publish(run, plan, history, held_out, early)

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

    def _own_views(self, files: LabelledFiles) -> DatasetViews:
        sides = np.concatenate([input_sides(sample, self._size).max(axis=1) for sample in self._split.parts["train"]])
        return DatasetViews(files, sides, self._size)

    def _with_composites(self, own: DatasetViews) -> Views:
        if not self._options.family.pastes:
            return own
        views = self._pasting.mixed_into(own)
        self._say(self._pasting.note)
        if knowledge := self._learner.knowledge:
            earlier = self._learner.info.trained_on - self._pasting.own_digests
            views, note = with_rehearsal(views, knowledge, earlier, self._size, self._pasting.backdrops)
            self._say(note)
        return views

    def _info(self, is_finished_on_all: bool) -> ModelInfo:
        learned = self._split.parts["train"] + (self._split.spare if is_finished_on_all else [])
        digests = {sample.facts.digest for sample in learned} | self._pasting.backdrops.digests
        return replace(self._learner.info, trained_on=self._learner.info.trained_on | digests)

    def _export(self, info: ModelInfo, path: Path) -> None:
        self._learner.export(info, path, probe=read_picture(self._split.parts["val"][0].path))

    def _examine(self, run: Run, held_out: HeldOut) -> Early:
        """The model as it is now. The unrelated photographs can wait for the final one."""
        with scratch_folder(run.folder) as scratch:
            self._export(self._info(is_finished_on_all=False), draft := scratch / run.model.name)
            answers = held_out.examine(partial(OnnxNetwork, draft, cpu_only=True), with_photos=False)
            return Early(read_model(draft), answers)

    def _publish(
        self, run: Run, plan: TrainingPlan, history: list[Validated], held_out: HeldOut, early: Early | None
    ) -> None:
        parts, learner, pasting = self._split.parts, self._learner, self._pasting
        for_looks = pasting.for_looks(held_out.pictures) if self._options.family.pastes else None  # it reads backdrops
        info, knowledge = self._info(plan.is_finishing), learner.knowledge
        trained = Trained(
            info,
            self._export,
            quantise=partial(quick_form, views=plan.views) if learner.has_quick_form else None,
            has_seen_backdrops=self._options.family.pastes,
            early=early,
            base_threshold=knowledge.threshold if knowledge else None,
            base_names=knowledge.names if knowledge else (),
            for_looks=for_looks,
            base=learner.base_model,
        )
        try:
            published = publish_trained(run, trained, held_out)
            info = published.info
        finally:  # a failed export must not cost the weights
            learner.save(info, run.checkpoint)
        circumstances = Circumstances(
            len(parts["train"]), pasting.scenes, plan.schedule.views_done, pasting.has_photographs
        )
        fitted = Fitted(circumstances, self._budget.started, learner.base_detector, history, pasting.note)
        write_outcome(run, self._examples, self._split, fitted, published, self._report)


def _files(staged: list[Staged]) -> LabelledFiles:
    return LabelledFiles([path for path, _ in staged], [boxes for _, boxes in staged])
