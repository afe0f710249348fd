"""A run's scores in one plain sentence, with the one thing that would help most."""

from dataclasses import dataclass

from teachcam.runs.results import Generalisation, Verdict

LEARNED = 0.5  # recall on the user's held-out pictures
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
    has_segmenter: bool


def judge(recall: float, generalisation: Generalisation, run: Circumstances) -> Verdict:
    is_short = run.views < ENOUGH_VIEWS
    if recall < LEARNED:
        advice = _LONGER if is_short else "Check its mistakes for wrong labels, and add pictures like those it missed."
        return Verdict(f"It has not learned enough: it found {recall:.0%} of the objects in held-out pictures.", advice)
    if generalisation.photos_with_a_box is None:
        advice = "Give it a few hundred photographs or more as backdrops."
        if not run.has_photographs:
            advice = 'Download the backdrops ("teachcam fetch backdrops"), and train again.'
        return Verdict(
            "It works on your pictures, but may not travel: it may miss, or draw wrong boxes, elsewhere.", advice
        )
    if generalisation.photos_with_a_box > QUIET:
        advice = _LONGER if is_short else "Add pictures of the things that it confuses, marked as empty."
        return Verdict(
            f"It works on your pictures, but drew a box on {generalisation.photos_with_a_box:.0%} of unrelated photos.",
            advice,
        )
    if not run.has_segmenter:
        advice = 'Download the segmenter ("teachcam fetch segmenter") for cleaner cut-outs, and train again.'
    elif run.pictures < ENOUGH_PICTURES:
        advice = "Add pictures that show its other sides."
    elif run.scenes < ENOUGH_SCENES:
        advice = "Add a take in another place, with other light."
    else:
        advice = _LONGER if is_short else "Try it in a new place, and add the pictures that it gets wrong."
    if generalisation.composites_found_turned is None:
        return Verdict("It works on your pictures and is quiet about other things. New places were not tried.", advice)
    if generalisation.composites_found_turned < GENERALISES:
        return Verdict("It is quiet about other things, but may miss the object when turned or in new places.", advice)
    return Verdict(
        "Ready to try anywhere: it found the object in new places, and was quiet about other things.", advice, True
    )
