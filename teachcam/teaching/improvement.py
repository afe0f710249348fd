"""Improving the user's objects by longer training, which gives them a finder of their own."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from teachcam.dataset.editing.workspace import Workspace
from teachcam.errors import UserError
from teachcam.inference.objects import MAX_FINDERS, KnownObject, Model
from teachcam.inference.opening import read_model
from teachcam.runs.folder import Run
from teachcam.runs.results import Standing
from teachcam.teaching import refining
from teachcam.teaching.cards import Card
from teachcam.teaching.collection import Change, Collection, Taught, with_own_scores
from teachcam.teaching.fitting import Finetuning, Fitter
from teachcam.teaching.versions import hold_back, is_held_back

MINUTES = 4  # the live view takes a share of them
USUAL_FITTER: Fitter = partial(Finetuning, minutes=MINUTES)
FEWEST_FRAMES = 4  # to train on some, and score on others
COST = (
    f"It trains for {MINUTES} minutes while the live view goes on. An improved object gets a finder of its own, "
    f"which runs on every frame and so costs speed. There is room for {MAX_FINDERS}, the cube's among them."
)


class TooFewFramesError(UserError):
    pass


def dataset_to_train_on(card: Card, objects: Sequence[KnownObject]) -> Workspace:
    """What would stop the result from being used is refused before the wait."""
    workspace = Workspace(Path(card.dataset)) if card.has_dataset else None
    if not workspace or len(refining.whole_frames(workspace.entries)) < FEWEST_FRAMES:
        raise TooFewFramesError(f'Training needs a take of "{card.name}". Show it more first.')
    others = (known for known in objects if not workspace.class_spelled_like(known.name))
    if len({head.finder for known in others if (head := known.trained_head)}) >= MAX_FINDERS:
        raise UserError(
            f"There is room for {MAX_FINDERS} trained finders, and all are in use. "
            "Delete an improved object, or take one back to a version from before its training."
        )
    return workspace


def take_up(collection: Collection, run: Run) -> Change | None:
    """None if another window has been quicker."""
    with collection.locked() as cards:
        if not (waiting := [card for card in cards if card.improving == str(run.folder)]):
            return None
        collection.note([card.name for card in waiting], improving="")
        return collection.teach(partial(_improved, run=run, cards=waiting))


def _improved(model: Model, run: Run, cards: list[Card]) -> Taught:
    """What the user has corrected stays so: vetoes are kept, and so is a quick head that has learned misses."""
    trained, workspace = with_own_scores(read_model(run.model)), Workspace(Path(cards[0].dataset))
    improved = []
    for card in cards:
        if (old := model.named(card.name)) and (new := trained.named(card.name)) and new.trained_head:
            heads = filter(None, [old.general_head if card.version.has_learned_misses else None, new.trained_head])
            improved.append(replace(old, heads=tuple(heads), scores=new.scores))
    if not improved:
        raise UserError(f"{run.model}: it knows none of the objects that it was to improve. Were they renamed?")
    alone = replace(trained, objects=tuple(improved))
    names, classes = alone.names, [workspace.class_spelled_like(name) or name for name in alone.names]
    frames = refining.labelled(refining.whole_frames(workspace.entries), classes, 2 * refining.MOST_TRIED)
    now, before = (refining.Trial(each, names, refining.respelled(frames, names)) for each in (alone, model))
    listed = refining.listed(names)
    taught = Taught(alone, "Longer training", f"Training has finished for {listed}.", names, has_new_finder=True)
    if now.against(before) is Standing.WORSE:
        news = f"In its takes it found {listed} {now.tally(names)}, and before {before.tally(names)}."
        hold_back(run, news)  # so that the next training does not build on it
        return replace(taught, news=f"Training made it worse. {news} {refining.KEPT_BACK}", is_held_back=True)
    if is_held_back(run):
        return replace(taught, news=f"This training did worse than the last. {refining.KEPT_BACK}", is_held_back=True)
    if tally := refining.Tally.of(trained.scores):
        return replace(taught, news=f"{taught.news} In frames that it had not learned, it found it {tally}.")
    return taught
