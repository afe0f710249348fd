"""How every way of fitting ends: its model is scored and published, and its run gets a verdict and a report."""

import json
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path

from teachcam import Detector
from teachcam.dataset.reading.health import summary
from teachcam.dataset.split import Split
from teachcam.inference.model_info import ModelInfo
from teachcam.runs.events import Event, Message, Validated
from teachcam.runs.folder import Run
from teachcam.scoring.generalisation import HeldOut, Tried
from teachcam.scoring.report import write_report
from teachcam.scoring.scores import score
from teachcam.scoring.verdict import Circumstances, judge
from teachcam.system.files import write_atomically
from teachcam.teaching.examples import Examples
from teachcam.teaching.publishing import Published, Quantiser, publish
from teachcam.teaching.threshold import choose_threshold


@dataclass(frozen=True)
class Fitted:
    """A model that has yet to be scored, and how it came about."""

    info: ModelInfo
    export: Callable[[ModelInfo, Path], object]
    circumstances: Circumstances
    started: float  # on the monotonic clock
    quantise: Quantiser | None = None
    has_seen_backdrops: bool = True  # or no threshold can keep it quiet about unrelated photos
    base: Detector | None = None  # to show what was gained
    history: Sequence[Validated] = ()
    note: str = ""  # for the report
    # Of a model that went on to learn its validation pictures too: its answers from before that, which are reported
    before_finishing: Tried | None = None

    def unbiased(self, final: Tried) -> Tried:
        """No stage learns the unrelated photographs, so those answers are always the final model's."""
        if self.before_finishing is None:
            return final
        validation, trial = self.before_finishing
        return Tried(replace(validation, is_learned_since=True), replace(trial, photos=final.elsewhere.photos))


def publish_fitted(run: Run, fitted: Fitted, held_out: HeldOut) -> Published[Tried]:
    def describe(tried: Tried) -> ModelInfo:
        validation, trial = fitted.unbiased(tried)
        evaluation = validation.evaluation
        threshold = choose_threshold(evaluation, trial) if fitted.has_seen_backdrops else evaluation.best_threshold()
        scores = asdict(validation.at(threshold).overall) | {"pictures_trained_on": sum(validation.seen)}
        return replace(fitted.info, threshold=threshold, scores=scores)

    published = publish(run.model, partial(fitted.export, fitted.info), fitted.quantise, held_out.examine, describe)
    return published._replace(answers=fitted.unbiased(published.answers))


def write_outcome(
    run: Run,
    examples: Examples,
    split: Split,
    fitted: Fitted,
    published: Published[Tried],
    report: Callable[[Event], None],
) -> None:
    """The report, and last of all the metrics, which mark the run as finished."""
    threshold, check = published.info.threshold, published.quick_check
    validation, generalisation = published.answers.validation.at(threshold), published.answers.elsewhere.at(threshold)
    others = {}
    if split.parts["test"]:
        others["test"] = score("Test", Detector(run.model), split.parts["test"])
    if fitted.base:
        others["base"] = score("The base, on the same validation pictures", fitted.base, split.parts["val"])
    results = [validation, *others.values()]
    verdict = judge(validation.overall.recall, generalisation, fitted.circumstances)

    on_speed = [check.text()] if check else []
    description = "\n".join([summary(examples.dataset), split.summary(), fitted.note, *on_speed])
    findings, title = examples.health + split.findings, run.folder.resolve().name
    write_report(run.report, title, description, results, findings, fitted.history, verdict, generalisation)
    metrics = validation.to_json() | {key: result.to_json() for key, result in others.items()}
    metrics |= {
        "verdict": asdict(verdict),
        "travel": asdict(generalisation),
        "quick_form": check and asdict(check) | {"is_kept": check.is_passed},
        "optimistic": split.is_optimistic or any(validation.seen),
        "history": [asdict(point) for point in fitted.history],
        "seconds": time.monotonic() - fitted.started,
    }
    write_atomically(run.metrics_file, json.dumps(metrics, indent=2))
    for lines in (
        [*(result.text() for result in results), *(finding.text(0) for finding in split.findings)],
        [*on_speed, *generalisation.lines(), verdict.headline, f"What would help most: {verdict.advice}"],
    ):
        report(Message("\n".join(lines)))
