"""A run with no training, from top to bottom: choose pictures, learn, score, learn them all, and publish."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from teachcam import Boxes, Detector
from teachcam.dataset import Sample
from teachcam.dataset.split import Split, split
from teachcam.errors import UserError
from teachcam.inference import heads
from teachcam.inference.decode import logit, sigmoid
from teachcam.inference.fitting import workers
from teachcam.inference.objects import MAX_TAUGHT, Model
from teachcam.inference.opening import open_model, read_model
from teachcam.pictures.letterbox import INPUT_SIZE
from teachcam.runs.events import Event, Finished, Message, Progress
from teachcam.runs.folder import Run
from teachcam.runs.options import RunOptions
from teachcam.scoring.generalisation import HeldOut, Tried
from teachcam.scoring.verdict import Circumstances
from teachcam.synthesis.views import Labelled
from teachcam.system.quoting import shell_line
from teachcam.teaching import learning
from teachcam.teaching.examples import Examples, count_scenes, read_labelled, record_examples, varied_samples
from teachcam.teaching.outcome import Fitted, with_scores, write_outcome
from teachcam.teaching.publishing import Published, save_model

LONGER = "For longer training, which takes minutes and finds more, use teachcam finetune."
NOTE = "The model's file holds small crops of your pictures, around each object."
MOST_SCORED = 100
COMPOSITES = 72  # for `HeldOut`, which makes a sixth as many


class QuickRun:
    """All that can be refused is checked on construction, before a run's folder exists."""

    def __init__(
        self, options: RunOptions, examples: Examples, report: Callable[[Event], None], started: float
    ) -> None:
        self._options, self._examples, self._report, self._started = options, examples, report, started
        self._base = read_model(Path(options.base)) if options.base else Model()
        names, samples = examples.dataset.names, examples.dataset.samples
        if not names:
            raise UserError(f"{options.datasets[0]}: no picture has a box, so there is nothing to learn")
        if len({*names, *(known.name for known in self._base.objects if known.crops)}) > MAX_TAUGHT:
            raise UserError(
                f"{options.datasets[0]}: it has {len(names)} classes, and teach takes a model up to {MAX_TAUGHT} "
                "objects. Use teachcam finetune."
            )
        usable = {sample: _large_boxes(sample) for sample in samples if sample.part in (None, "train")}
        if lacking := set(names).difference(*(boxes.labels for boxes in usable.values())):
            raise UserError(
                f"{options.datasets[0]}: no box to learn from for {', '.join(sorted(lacking)[:10])}. A box must be in "
                f"the training part, and {learning.SMALLEST_SIDE / INPUT_SIZE:.1%} of the picture's longer side or "
                "more. Film closer, or use teachcam finetune."
            )
        if small := sum(len(sample.boxes) - len(boxes) for sample, boxes in usable.items()):
            report(Message(f"{small} boxes are too small for teach, and are not learned. finetune can learn them."))
        self._split = _thinned(split(samples, self._base.trained_on, within_takes=True))

    def run(self, run: Run) -> None:
        parts, names = self._split.parts, self._examples.dataset.names
        record_examples(run, self._options, self._examples, self._split)
        spare = [] if self._options.keep_validation else self._split.spare
        with workers() as each:
            pictures = dict(zip(used := [*parts["train"], *parts["val"]], each(read_labelled, used), strict=True))
        self._report(Message(f"Learning from {len({*parts['train'], *spare})} pictures."))
        model = self._learned(parts["train"], pictures)
        self._progress(0.45)
        tried = self._try(model, [pictures[sample] for sample in parts["val"]])
        self._progress(0.6)
        if set(spare) - set(parts["train"]):
            model = self._learned([*parts["train"], *spare], pictures)
            tried = tried._replace(validation=replace(tried.validation, is_learned_since=True))
        taught = model.for_classes(names)
        if not any(known.trained_head for known in taught.objects):
            margins = heads.counted_margins([head for known in taught.objects for head in known.heads])
            counted = sigmoid(margins + logit(model.info.threshold))
            tried = tried._replace(elsewhere=replace(tried.elsewhere, counted=counted))
        save_model(model := with_scores(model, tried.validation), run.model)
        self._progress(1)

        earlier = self._base.only(taught.names)
        is_held_out = set(parts["val"]).isdisjoint(parts["train"])
        circumstances = Circumstances(len(parts["train"]), count_scenes(parts["train"]), 0, True, is_held_out)
        fitted = Fitted(circumstances, self._started, Detector(earlier) if earlier.objects else None, note=NOTE)
        write_outcome(run, self._examples, self._split, fitted, Published(model.info, tried, None), self._report)
        live = "    " + shell_line("teachcam", "--model", run.model)
        self._report(Message("\n".join([LONGER, NOTE, f"Report: {run.report}", "To see it live:", live])))
        self._report(Finished(str(run.folder)))

    def _progress(self, fraction: float) -> None:
        self._report(Progress(fraction, 0, 0, 0))

    def _learned(self, samples: Sequence[Sample], pictures: dict[Sample, Labelled]) -> Model:
        """A class whose only boxes are held out waits for the second time."""
        names = list(dict.fromkeys(label for sample in samples for label in _large_boxes(sample).labels))
        names.sort(key=self._examples.dataset.names.index)
        chosen = [pictures[sample] for sample in samples]
        model = learning.learn(
            self._base, [(p, Boxes.of((b for b in its if b.label in names), names)) for p, its in chosen]
        )
        return replace(model, trained_on=model.trained_on | {sample.facts.digest for sample in samples})

    def _try(self, model: Model, pictures: list[Labelled]) -> Tried:
        """Without the base's other objects, which these pictures need not label."""
        model = model.for_classes(self._examples.dataset.names)
        held_out = HeldOut(self._split.parts["val"], [], learning.cut_outs(model, pictures), COMPOSITES)
        return held_out.examine(partial(open_model, model))


def _large_boxes(sample: Sample) -> Boxes:
    return sample.boxes[learning.is_large_enough(sample.boxes, max(sample.facts.width, sample.facts.height))]


def _thinned(whole: Split) -> Split:
    """Few enough pictures for seconds. With too few to hold any out, it is scored on what it learns, and says so."""
    train, val = (
        [sample for sample in whole.parts[part] if len(_large_boxes(sample)) or not len(sample.boxes) or part == "val"]
        for part in ("train", "val")
    )
    if not any(len(sample.boxes) for sample in train):
        train = train + whole.spare
    train = varied_samples(train)
    val = varied_samples(val if any(len(sample.boxes) for sample in val) else train, MOST_SCORED)
    return replace(whole, parts={"train": train, "val": val, "test": varied_samples(whole.parts["test"], MOST_SCORED)})
