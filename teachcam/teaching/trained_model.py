"""From a trained finder to a published model: its fastest form, its threshold, and its second look if that helps."""

import math
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from teachcam import Detector
from teachcam.inference.decode import logit, sigmoid
from teachcam.inference.model_info import ModelInfo
from teachcam.inference.objects import MAX_TAUGHT, Head, KnownObject, Model
from teachcam.inference.opening import open_model, read_model
from teachcam.runs.folder import Run
from teachcam.scoring.generalisation import HeldOut, Tried, highest_scores
from teachcam.scoring.metrics import mistakes
from teachcam.synthesis.views import Labelled
from teachcam.system.files import move, scratch_folder
from teachcam.teaching import learning
from teachcam.teaching.outcome import with_scores
from teachcam.teaching.publishing import Published, Quantiser, publish, save_model
from teachcam.teaching.threshold import choose_threshold, looked_margin
from teachcam.teaching.trained_looks import look_examples, shifted, with_second_look

LOOKS, FEWEST_LOOKS = 240, 30  # examples of each kind: for all classes together, and at least for each
ALLOWED_MISTAKES = 1.1  # times the finder's own, for noise


class Early(NamedTuple):
    """A finder from before it went on to learn its validation pictures too. Its answers are the ones reported."""

    model: Model
    answers: Tried


class ForLooks(NamedTuple):
    """What a second look is fitted on. Neither has a validation picture."""

    own: Sequence[Labelled]
    others: Sequence[Labelled]  # composites, and photographs of other things


@dataclass(frozen=True)
class Trained:
    """A finder that has yet to be scored."""

    info: ModelInfo
    export: Callable[[ModelInfo, Path], object]
    quantise: Quantiser | None = None
    has_seen_backdrops: bool = True  # or no threshold can keep it quiet about unrelated photos
    early: Early | None = None
    base_threshold: float | None = None  # if its base's finder knew any of the classes,
    base_names: Sequence[str] = ()  # which are these
    for_looks: ForLooks | None = None
    base: Model = field(default_factory=Model)  # its crops, examples and untrained objects are kept

    def unbiased(self, final: Tried) -> Tried:
        """No stage learns the unrelated photographs, so those answers are always the final model's."""
        if self.early is None:
            return final
        validation, trial = self.early.answers
        trial = replace(trial, choosing=final.elsewhere.choosing, reserved=final.elsewhere.reserved)
        return Tried(replace(validation, is_learned_since=True), trial)


def publish_trained(run: Run, trained: Trained, held_out: HeldOut) -> Published[Tried]:
    def describe(tried: Tried) -> ModelInfo:
        validation, trial = trained.unbiased(tried)
        evaluation = validation.evaluation
        threshold = evaluation.best_threshold()
        if trained.has_seen_backdrops:
            threshold = choose_threshold(evaluation, trial, trained.base_threshold)
        scores = asdict(validation.at(threshold).overall) | {"pictures_trained_on": sum(validation.seen)}
        return replace(trained.info, threshold=threshold, scores=scores)

    with scratch_folder(run.folder) as scratch:
        export, plain = partial(trained.export, trained.info), scratch / run.model.name
        published = publish(plain, export, trained.quantise, held_out.examine, describe, recheck=held_out.examine)
        answers = trained.unbiased(published.answers)
        answers = answers._replace(validation=answers.validation.at(published.info.threshold))
        if trained.for_looks and len(trained.info.names) <= MAX_TAUGHT:
            model, answers = _with_objects(read_model(plain), answers, trained, trained.for_looks, held_out)
            save_model(_with_others(with_scores(model, answers.validation), trained), run.model)
        elif trained.base.objects:
            save_model(_with_others(read_model(plain), trained), run.model)
        else:
            move(plain, run.model)
    return published._replace(answers=answers)


def _with_objects(
    plain: Model, plain_answers: Tried, trained: Trained, views: ForLooks, held_out: HeldOut
) -> tuple[Model, Tried]:
    """With crops, and with a second look unless that makes more mistakes on the held-out pictures."""
    for known in plain.objects:
        earlier = replace(trained.base.named(known.name) or KnownObject(known.name), name=known.name, heads=known.heads)
        plain = plain.with_object(learning.with_crops(earlier, learning.crops_of(known.name, views.own)))
    most = max(LOOKS // (1 + len(plain.names)), FEWEST_LOOKS)
    finder = Detector(replace(plain, objects=tuple(KnownObject(o.name, o.heads) for o in plain.objects)), threads=1)
    model = with_second_look(plain, look_examples(finder, [*views.own, *views.others], most))
    threshold = model.info.threshold
    highest = logit(highest_scores(held_out.on_choosing_photos(model))) - logit(threshold)
    model = shifted(model, float(sigmoid(looked_margin(highest) + logit(threshold))))
    kept = [name for name in trained.base_names if _keeps_its_look(trained.base.named(name))]
    for known in model.objects:
        if known.name in kept:
            model = model.with_object(_with_look_of(known, trained.base.named(known.name)))

    scored = model
    if trained.early:
        (finder_then,) = (then := trained.early.model).finders
        finder_then = finder_then._replace(info=replace(finder_then.info, threshold=threshold))
        scored = replace(model, finders=(finder_then,), trained_on=then.trained_on)
    validation, trial = held_out.examine(partial(open_model, scored), with_photos=False)
    trial = replace(trial, reserved=held_out.on_reserved_photos(model))
    answers = Tried(replace(validation, is_learned_since=bool(trained.early)), trial)
    is_worse = _mistakes(answers, threshold) > ALLOWED_MISTAKES * _mistakes(plain_answers, threshold) + 1
    if is_worse and len(kept) < len(model.objects):
        return plain, plain_answers
    return model, answers


def _keeps_its_look(earlier: KnownObject | None) -> bool:
    """A base whose finder decided alone, on all boxes or on the sure ones, keeps the look that it had.

    That finder knows more kinds of the object than this run shows. A look that was fitted here would overrule it on
    those, and pass what only resembles the new kind.
    """
    head = earlier and earlier.trained_head
    return not (head and len(head.look) and math.isinf(head.sure))


def _with_look_of(known: KnownObject, earlier: KnownObject | None) -> KnownObject:
    assert known.trained_head
    head = (earlier and earlier.trained_head) or Head()
    return known.with_head(replace(head, finder=known.trained_head.finder, class_id=known.trained_head.class_id))


def _with_others(model: Model, trained: Trained) -> Model:
    others = [known.name for known in trained.base.objects if not model.named(known.name)]
    return model.joined(trained.base.only(others)) if others else model


def _mistakes(answers: Tried, threshold: float) -> int:
    pairs = [*answers.validation.evaluation.pairs, *answers.elsewhere.turned]
    return int(np.sum([[*map(len, mistakes(truth, found[found.scores > threshold]))] for truth, found in pairs]))
