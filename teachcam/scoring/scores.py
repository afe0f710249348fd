"""Scoring an exported model on samples, through the Detector that the window uses."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from teachcam import Boxes, Detector
from teachcam.dataset import Finding, Sample
from teachcam.dataset.class_match import class_key
from teachcam.pictures import read_picture
from teachcam.runs.families import FAMILIES
from teachcam.scoring.metrics import LOWEST_SCORE, Evaluation, Scores, SingleBoxScores, mistakes, single_box_scores
from teachcam.system.progress import progress_bar


@dataclass(frozen=True)
class Mistake:
    """A picture that the model got wrong."""

    sample: Sample
    found: Boxes
    missed: Boxes
    false: Boxes

    @property
    def note(self) -> str:
        return f"{len(self.missed)} missed, {len(self.false)} falsely found"


@dataclass(frozen=True)
class Scored:
    title: str
    samples: Sequence[Sample]
    evaluation: Evaluation
    threshold: float
    seen: tuple[bool, ...]  # for each sample, whether the model or its base trained on it
    single_box: SingleBoxScores | None = None
    is_learned_since: bool = False  # the model was scored here, and then finished its training on these pictures too

    def at(self, threshold: float) -> "Scored":
        return replace(self, threshold=threshold)

    @property
    def overall(self) -> Scores:
        return self.evaluation.scores(self.threshold)

    @property
    def by_class(self) -> dict[str, Scores]:
        evaluation = self.evaluation
        return {evaluation.names[c]: evaluation.scores(self.threshold, c) for c in evaluation.labelled_classes}

    @property
    def negatives(self) -> int:
        return sum(len(sample.boxes) == 0 for sample in self.samples)

    @property
    def findings(self) -> list[Finding]:
        title = f"{self.title}: these scores are from before the last step"
        learned = [Finding(title, "The model then finished on all pictures, these too.")]
        return [*(learned if self.is_learned_since else []), *self._seen_findings()]

    def _seen_findings(self) -> list[Finding]:
        if not any(self.seen):
            return []
        title = (
            f"{self.title}: the model or its base trained on {sum(self.seen)} of these {len(self.seen)} pictures, "
            "so the score is optimistic"
        )
        fresh = [pair for pair, seen in zip(self.evaluation.pairs, self.seen, strict=True) if not seen]
        if any(len(truth) for truth, _ in fresh):
            return [Finding(title, f"On the others, mAP50 is {Evaluation(fresh).scores(self.threshold).map50:.3f}.")]
        return [Finding(title, "Score it on new pictures, or train with --base imagenet.")]

    def mistakes(self) -> list[Mistake]:
        wrong = []
        for sample, (truth, found) in zip(self.samples, self.evaluation.pairs, strict=True):
            found = found[found.scores > self.threshold]
            missed, false = mistakes(truth, found)
            if len(missed) or len(false):
                wrong.append(Mistake(sample, found, missed, false))
        return wrong

    def to_json(self) -> dict[str, Any]:
        return (
            asdict(self.overall)
            | (asdict(self.single_box) if self.single_box else {})
            | {
                "threshold": self.threshold,
                "pictures": len(self.samples),
                "pictures_trained_on": sum(self.seen),
                "learned_after_scoring": self.is_learned_since,
                "negatives": self.negatives,
                "classes": {name: asdict(scores) for name, scores in self.by_class.items()},
                "mistakes": [
                    {"picture": str(item.sample.path), "missed": item.missed.records(), "false": item.false.records()}
                    for item in self.mistakes()
                ],
            }
        )

    def text(self) -> str:
        by_class = self.by_class
        rows = [("all", self.overall), *(by_class.items() if len(by_class) > 1 else ())]
        width = max(len(name) for name, _ in rows)
        lines = [
            f"{self.title}: {len(self.samples)} pictures, threshold {self.threshold:.2f}",
            f"    {'':{width}}  boxes  mAP50  mAP50-95  precision  recall  mean IoU",
            *(
                f"    {name:{width}}  {s.boxes:5}  {s.map50:5.3f}  {s.map50_95:8.3f}  {s.precision:9.3f}  "
                f"{s.recall:6.3f}  {s.mean_iou:8.3f}"
                for name, s in rows
            ),
        ]
        if self.single_box:
            lines.append(f"    {self.single_box.text()}")
        if self.negatives:
            lines.append(f"    {rows[0][1].false_alarms} false alarms on {self.negatives} pictures with no object")
        else:
            lines.append("    False alarms: not measured, as every picture has an object")
        return "\n".join([*lines, *(finding.text() for finding in self.findings)])


def score(title: str, detector: Detector, samples: Sequence[Sample], aliases: dict[str, str] | None = None) -> Scored:
    """Classes match by name. `aliases` gives the samples' name for a class that the model spells another way."""
    spelling = {class_key(name): name for name in samples[0].boxes.names}
    known = detector.info.names
    aliases = aliases or {
        name: spelling.get(class_key(name), name) for name in known if name not in samples[0].boxes.names
    }
    own = [aliases.get(name, name) for name in known]
    names = tuple(dict.fromkeys([*samples[0].boxes.names, *own]))
    pairs = []
    for sample in progress_bar(samples, len(samples), "Scoring"):
        found = detector.timed(read_picture(sample.path), min(LOWEST_SCORE, detector.conf))[0]
        pairs.append((Boxes.of(sample.boxes, names), Boxes.of(replace(found, names=tuple(own)), names)))
    seen = tuple(sample.facts.digest in detector.info.trained_on for sample in samples)
    sizes = [(sample.facts.width, sample.facts.height) for sample in samples]
    family = FAMILIES.get(detector.info.arch or "")
    single_box = single_box_scores(pairs, sizes) if family and family.gives_one_box else None
    return Scored(title, samples, Evaluation(pairs), detector.conf, seen, single_box)
