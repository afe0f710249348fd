"""How every way of fitting ends: its model is compared with the one before, and its run gets a verdict and a report."""

import json
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from teachcam import Detector
from teachcam.dataset.reading.health import summary
from teachcam.dataset.split import Split
from teachcam.errors import UserError
from teachcam.inference.objects import Model
from teachcam.inference.opening import read_model
from teachcam.runs.events import Event, Message, Validated
from teachcam.runs.folder import Run
from teachcam.runs.results import Comparison, Standing
from teachcam.scoring.before_and_after import compare, settle_on_composites
from teachcam.scoring.generalisation import Tried
from teachcam.scoring.report import write_report
from teachcam.scoring.scores import Scored, score
from teachcam.scoring.verdict import Circumstances, judge
from teachcam.system.files import write_atomically
from teachcam.teaching import versions
from teachcam.teaching.examples import Examples
from teachcam.teaching.publishing import Published


@dataclass(frozen=True)
class Fitted:
    """How a model came about."""

    circumstances: Circumstances
    started: float  # on the monotonic clock
    base: Detector | None = None  # to show what was gained
    history: Sequence[Validated] = ()
    note: str = ""  # for the report


def with_scores(model: Model, validation: Scored) -> Model:
    for name, scores in validation.by_class.items():
        if known := model.named(name):
            model = model.with_object(replace(known, scores=asdict(scores)))
    return replace(model, scores=asdict(validation.overall) | {"pictures_trained_on": sum(validation.seen)})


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
        others["test"] = score("Test", _for_classes(run.model, examples.dataset.names), split.parts["test"])
    if fitted.base:
        others["base"] = score("The base, on the same validation pictures", fitted.base, split.parts["val"])
    results = [validation, *others.values()]
    verdict = judge(validation.overall, generalisation, fitted.circumstances)
    comparison = _compare_with_earlier(
        run, published.answers._replace(validation=validation), fitted.base, others.get("base"), report
    )
    if comparison and comparison.standing is Standing.WORSE:
        versions.hold_back(run, f"{comparison.headline} {comparison.figures}")
        verdict = replace(verdict, is_good=False)
    else:
        versions.release(run)  # it may have been stopped, held back and resumed

    on_speed = [check.text()] if check else []
    description = "\n".join([summary(examples.dataset), split.summary(), fitted.note, *on_speed])
    findings, title = examples.health + split.findings, run.folder.resolve().name
    write_report(run.report, title, description, results, findings, fitted.history, verdict, generalisation, comparison)
    metrics = validation.to_json() | {key: result.to_json() for key, result in others.items()}
    metrics |= {
        "verdict": asdict(verdict),
        "comparison": comparison and asdict(comparison),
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
    if comparison:
        report(Message(f"{comparison.headline} {comparison.figures}"))


def _for_classes(path: Path, names: Sequence[str]) -> Detector:
    """Without its other objects, which the pictures need not label."""
    model = read_model(path)
    own = model.for_classes(names)
    return Detector(own if own.objects else model)


def _compare_with_earlier(
    run: Run, new: Tried, base: Detector | None, base_scored: Scored | None, report: Callable[[Event], None]
) -> Comparison | None:
    """With the dataset's current version, or else with a base that knew one of the classes."""

    def against(name: str, detector: Detector, scored: Scored | None = None) -> Comparison:
        comparison = compare(new.validation, scored or score(name, detector, new.validation.samples), name)
        return settle_on_composites(comparison, new.elsewhere, new.validation.threshold, detector)

    if earlier := versions.replaced_by(run):
        name = f'"{versions.model_name(earlier.model)}"'
        if base and Path(run.options().base) in (earlier.model, earlier.checkpoint):
            return against(name, base, base_scored)
        try:
            return against(name, _for_classes(earlier.model, new.validation.samples[0].boxes.names))
        except UserError as error:  # a damaged old model must not cost the new one
            report(Message(f"It could not be compared with {name}. {error}", is_warning=True))
    return against("its base", base, base_scored) if base else None
