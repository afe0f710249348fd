"""An honest, repeatable split: what looks alike stays on one side, and every class is on both."""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Sequence, Set
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from teachcam.dataset import likeness
from teachcam.dataset.picture_list import read_list, write_list
from teachcam.dataset.samples import PARTS, Finding, Sample

VALIDATION_SHARE = 0.15
LARGEST_SHARE = 0.5  # of any class's pictures, where takes are too large to get nearer
NO_OBJECT = -1
SHORTEST_TAKE, FRAMES_A_STRETCH, MOST_STRETCHES = 6, 20, 3  # a take has a held-out stretch for each so many frames
# How finely pictures are grouped. A group is only cut finer when the split cannot be made otherwise.
TAKES, SHOTS, STRETCHES = range(3)


@dataclass(frozen=True)
class Split:
    parts: dict[str, list[Sample]]
    findings: list[Finding]
    is_optimistic: bool = False  # some scored pictures look like training pictures

    @property
    def spare(self) -> list[Sample]:
        """The validation pictures that the user did not name as such, which a model may learn once it is scored."""
        return [sample for sample in self.parts["val"] if sample.part != "val"]

    def summary(self) -> str:
        return "Split: " + ", ".join(f"{len(samples)} {part}" for part, samples in self.parts.items() if samples)

    def save(self, folder: Path) -> None:
        """As lists that `teachcam detect` accepts."""
        folder.mkdir(exist_ok=True)
        for part, samples in self.parts.items():
            if samples:
                write_list(folder / f"{part}.txt", samples)


def read_saved_parts(folder: Path) -> dict[str, list[Path]]:
    return {part: read_list(path) if (path := folder / f"{part}.txt").exists() else [] for part in PARTS}


@dataclass(eq=False)
class _Group:
    samples: list[Sample]
    level: int

    def __post_init__(self) -> None:
        self.classes = Counter(c for s in self.samples for c in set(s.boxes.class_ids.tolist()) or {NO_OBJECT})
        self.shuffle_key = min(sample.facts.digest for sample in self.samples)


def split(samples: Sequence[Sample], seen: Set[str] = frozenset(), *, within_takes: bool = False) -> Split:
    """Existing parts are kept. `seen` has the digests of the pictures that the base model trained on.

    Whole takes are held out, which gives the more honest score. `within_takes` holds out stretches of each in their
    place, for a model that must learn them all.
    """
    parts = {part: [sample for sample in samples if (sample.part or "train") == part] for part in PARTS}
    cuts_a_take = False
    # Of merged datasets, one may bring a validation part and another none.
    has_validation = any(len(sample.boxes) for sample in parts["val"])
    pool = [sample for sample in parts["train"] if not has_validation or sample.part is None]
    validated = {class_id for sample in parts["val"] for class_id in sample.boxes.class_ids}
    if pool and any(not validated.issuperset(sample.boxes.class_ids) for sample in pool):
        chosen = (_choose_stretches if within_takes else _choose_validation)(pool, seen)
        held = {sample for group in chosen for sample in group.samples}
        parts["train"] = [sample for sample in parts["train"] if sample not in held]
        parts["val"] += [sample for sample in pool if sample in held]
        cuts_a_take = any(group.level == STRETCHES for group in chosen)
    findings = []
    if cuts_a_take and within_takes:
        advice = "So the score will be optimistic: it says little about other places."
        findings.append(Finding("Validation is cut from the takes that are trained on", advice))
    elif cuts_a_take:
        advice = "Validation shares it with training, so the score will be optimistic. Film a take somewhere else."
        findings.append(Finding("There is only one take, or only one of some class", advice))
    leaks = () if cuts_a_take else _leaks(parts)
    findings += _warnings(parts, leaks)
    is_new = {part: any(len(s.boxes) and s.facts.digest not in seen for s in parts[part]) for part in PARTS}
    if is_new["val"] and not is_new["train"] and not within_takes:
        advice = "They are the only ones that give an honest score. Add another take, so that one can be trained on."
        findings.append(Finding("All of the pictures that are new to the base are in validation", advice))
    return Split(parts, findings, cuts_a_take or bool(leaks))


def _grouped(samples: list[Sample], level: int) -> list[_Group]:
    links = list(likeness.copies(samples))
    if level == STRETCHES:
        length = math.ceil(VALIDATION_SHARE * len(samples))
        links += [(index - 1, index) for index in range(len(samples)) if index % length]
    else:
        vectors = likeness.signatures(samples)
        links += [*likeness.lookalikes(samples, vectors), *likeness.take_links(samples, vectors, level == TAKES)]
    return [_Group([samples[i] for i in group], level) for group in likeness.groups_of(len(samples), links)]


def _choose_stretches(samples: list[Sample], seen: Set[str]) -> list[_Group]:
    """Of the pictures that are in no take, whole groups are chosen."""
    takes = [take for group in _grouped(samples, TAKES) for take in _takes_in(group.samples)]
    chosen = [stretch for take in takes for stretch in _stretches_of(take)]
    in_takes = {sample for take in takes for moment in take for sample in moment}
    loose = [sample for sample in samples if sample not in in_takes]
    return chosen + (_choose_validation(loose, seen) if loose else [])


def _takes_in(alike: list[Sample]) -> list[list[list[Sample]]]:
    """Each take is a list of moments, and a moment is a picture with its copies. Other classes make another take."""
    by_kind: defaultdict[object, list[list[Sample]]] = defaultdict(list)
    moments = [[alike[i] for i in group] for group in likeness.groups_of(len(alike), likeness.copies(alike))]
    lengths = Counter(likeness.series_key(first.path) for first, *_ in moments)
    for moment in moments:
        series = likeness.series_key(moment[0].path)
        by_kind[series if lengths[series] >= SHORTEST_TAKE else None, frozenset(moment[0].boxes.labels)].append(moment)
    return [take for take in by_kind.values() if len(take) >= SHORTEST_TAKE]


def _stretches_of(take: list[list[Sample]]) -> list[_Group]:
    """Evenly spread, so that no side of the object is held out altogether."""
    count = int(np.clip(len(take) // FRAMES_A_STRETCH, 1, MOST_STRETCHES))
    length = round(VALIDATION_SHARE * len(take) / count)
    starts = (round((index + 0.5) * len(take) / count - length / 2) for index in range(count))
    return [_Group([*itertools.chain(*take[start : start + length])], STRETCHES) for start in starts]


def _choose_validation(samples: list[Sample], seen: Set[str]) -> list[_Group]:
    groups = _grouped(samples, TAKES)
    totals = _Group(samples, TAKES).classes
    for level in (SHOTS, STRETCHES):
        chosen = _pick(groups, totals, seen)
        held: Counter[int] = sum((group.classes for group in chosen), Counter())
        lacking = {c for c, total in totals.items() if c != NO_OBJECT and total > 1 and held[c] < 0.03 * total}
        if not lacking:
            return chosen
        to_cut = [groups[np.argmax([group.classes[c] for group in groups])] for c in lacking]
        groups = [cut for group in groups for cut in (_grouped(group.samples, level) if group in to_cut else [group])]
    return _pick(groups, totals, seen)


def _pick(groups: list[_Group], totals: Counter[int], seen: Set[str]) -> list[_Group]:
    """Rare classes choose first, among the groups that the base has not seen if there are any."""
    is_seen = {group: any(sample.facts.digest in seen for sample in group.samples) for group in groups}
    ordered = sorted(groups, key=lambda group: group.shuffle_key)
    chosen: dict[_Group, None] = {}
    held: Counter[int] = Counter()

    def fits(group: _Group, class_id: int, share: float, negatives_share: float) -> bool:
        shares = {NO_OBJECT: negatives_share, class_id: share}
        limits = {c: shares.get(c, LARGEST_SHARE) * totals[c] for c in group.classes}
        return group not in chosen and all(held[c] + count <= limits[c] for c, count in group.classes.items())

    for class_id in sorted(totals, key=lambda c: (c == NO_OBJECT, totals[c], c)):
        wanted = VALIDATION_SHARE * totals[class_id]
        for may_be_seen in (False, True):
            if may_be_seen and held[class_id]:
                break
            options = [group for group in ordered if class_id in group.classes and is_seen[group] == may_be_seen]
            by_size = sorted(options, key=lambda group: group.classes[class_id])
            # Each pass is less choosy, and stops sooner. The last gives up the negatives rather than cut a take.
            for candidates, share, negatives_share, enough in (
                (options, 1.3 * VALIDATION_SHARE, LARGEST_SHARE, wanted),
                (by_size, LARGEST_SHARE, LARGEST_SHARE, wanted / 2),
                (by_size, LARGEST_SHARE, 1, wanted / 5),
            ):
                for group in candidates:
                    if held[class_id] < enough and fits(group, class_id, share, negatives_share):
                        chosen[group] = None
                        held.update(group.classes)
    return list(chosen)


def _leaks(parts: dict[str, list[Sample]]) -> tuple[str, ...]:
    train, scored = parts["train"], parts["val"] + parts["test"]
    if not (train and scored):
        return ()
    both = train + scored
    links = itertools.chain(likeness.copies(both), likeness.lookalikes(both, likeness.signatures(both)))
    mixed = [group for group in likeness.groups_of(len(both), links) if group[0] < len(train)]
    return tuple(both[index].path.name for group in mixed for index in group if index >= len(train))


def _warnings(parts: dict[str, list[Sample]], leaks: tuple[str, ...]) -> list[Finding]:
    if not (parts["train"] and parts["val"] + parts["test"]):
        return []
    labels = [{label for sample in parts[part] for label in sample.boxes.labels} for part in ("train", "val")]
    findings = [
        Finding(
            "Classes that validation lacks", "They get no score. Add pictures.", tuple(sorted(labels[0] - labels[1]))
        ),
        Finding(
            "Classes that training lacks", "They cannot be learned. Add pictures.", tuple(sorted(labels[1] - labels[0]))
        ),
        Finding(
            "Scored pictures that nearly repeat a training picture",
            "They make the score optimistic. Keep look-alikes in one part.",
            leaks,
        ),
    ]
    return [finding for finding in findings if finding.items]
