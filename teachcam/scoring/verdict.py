"""What a run measured, in plain words, with the one thing that would help most."""

from dataclasses import dataclass

from teachcam.runs.results import Generalisation, Verdict
from teachcam.scoring.metrics import Scores

LEARNED, GOOD = 0.5, 0.85  # on the user's held-out pictures
GENERALISES = 0.75  # share of turned cut-outs found
QUIET = 0.03  # share of unrelated photos with a box
ENOUGH_PICTURES, ENOUGH_SCENES, ENOUGH_VIEWS = 15, 3, 15_000
_LONGER = "Train it for longer."


@dataclass(frozen=True)
class Circumstances:
    pictures: int  # trained on
    scenes: int
    views: float
    has_photographs: bool
    is_held_out: bool = True  # with too few pictures, it is scored on those that it learned


def judge(held_out: Scores, generalisation: Generalisation, run: Circumstances) -> Verdict:
    pictures = "your held-out pictures" if run.is_held_out else "the pictures that it learned"
    found = f"found {round(held_out.recall * held_out.boxes)} of {held_out.boxes} objects in {pictures}"
    headline = f"It {found}" if held_out.recall >= LEARNED else f"It has not learned enough: it {found}"
    if held_out.wrong_boxes:
        headline += f", with {held_out.wrong_boxes} wrong {'box' if held_out.wrong_boxes == 1 else 'boxes'}"
    low, high = generalisation.false_alarms_low, generalisation.false_alarms_high
    if high is None:
        headline += ". False alarms elsewhere were not measured."
    else:
        headline += f". Expect a false alarm in {low:.0%} to {high:.0%} of other photos (95% range)."
    is_good = (
        run.is_held_out
        and min(held_out.recall, held_out.precision) >= GOOD
        and generalisation.photos_with_a_box is not None
        and generalisation.photos_with_a_box <= QUIET
        and (generalisation.composites_found_turned or 0) >= GENERALISES
    )
    return Verdict(headline, _advice(held_out, generalisation, run), is_good)


def _advice(held_out: Scores, generalisation: Generalisation, run: Circumstances) -> str:
    is_short = run.views < ENOUGH_VIEWS
    mend = _LONGER if is_short else "Check its mistakes for wrong labels, and add pictures like those it got wrong."
    if held_out.recall < LEARNED:
        return mend
    if generalisation.photos_with_a_box is None:
        if run.has_photographs:
            return "Give it a few hundred photographs or more as backdrops."
        return 'Download the backdrops ("teachcam fetch backdrops"), and train again.'
    if generalisation.photos_with_a_box > QUIET:
        return _LONGER if is_short else "Add pictures of the things that it confuses, marked as empty."
    if min(held_out.recall, held_out.precision) < GOOD:
        return mend
    if run.pictures < ENOUGH_PICTURES:
        return "Add pictures that show its other sides."
    if run.scenes < ENOUGH_SCENES:
        return "Add a take in another place, with other light."
    return _LONGER if is_short else "Try it in a new place, and add the pictures that it gets wrong."
