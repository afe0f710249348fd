"""From labelled views to an object's examples, and from those to its head on the general finder."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from teachcam.boxes import pairwise_iou
from teachcam.inference import heads
from teachcam.inference.crops import View, varied_views
from teachcam.inference.objects import Examples, KnownObject
from teachcam.inference.onnx_network import default_threads
from teachcam.inference.shipped import crop_for_look, general_finder, second_look

RIGHT_IOU, WRONG_IOU = 0.6, 0.4  # a box in between is learned as neither
RIGHT_LOOKS, WRONG_LOOKS = 200, 130  # for all of the objects together,
FEWEST_LOOKS = 30  # but at least so many of each for each
MOST_KEPT = 500  # rows of each kind, for an object
VIEWS_OF_CROPS = 50


class _Rows(NamedTuple):
    """One for each of the general finder's boxes in a view, and for each labelled box."""

    xyxy: np.ndarray
    features: np.ndarray
    logits: np.ndarray
    labels: np.ndarray  # a column for each object: 1 for right, -1 for wrong, 0 for unknown
    is_best: np.ndarray  # of the boxes on one labelled object, the one that the finder would most likely give


@contextmanager
def workers() -> Iterator[Callable]:
    """A `map` with a thread for each core. NumPy's own threads would only wait for each other beside them."""
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(default_threads()) as pool:
        yield pool.map


def fitted(
    objects: Sequence[KnownObject], others: Sequence[KnownObject], views: Iterable[View] = ()
) -> list[KnownObject]:
    """The `objects` with the views added to their examples, and new general heads, which tell them from `others`."""
    names, views = [known.name for known in objects], list(views)

    def rivals(known: KnownObject) -> list[KnownObject]:
        return [other for other in (*objects, *others) if other.name != known.name]

    with workers() as each:
        heads.worlds()
        seen = list(each(lambda view: _rows_of(view, names), views))
        rows = _Rows(*map(np.concatenate, zip(*seen, strict=True))) if seen else None
        if rows:
            found = _examples(rows.features, rows.labels)
            objects = [replace(o, features=o.features.joined(new)) for o, new in zip(objects, found, strict=True)]
        rankings = list(each(lambda known: heads.fit_ranking(known, rivals(known)), objects))
        if rows:
            chosen, pictures = _worth_a_look(rows, rankings), np.repeat(range(len(seen)), [len(r.xyxy) for r in seen])
            crops = [crop_for_look(views[pictures[row]].picture, rows.xyxy[row]) for row in chosen]
            found = _examples(second_look().describe(crops), rows.labels[chosen])
            objects = [replace(o, descriptions=o.descriptions.joined(n)) for o, n in zip(objects, found, strict=True)]
        looks = list(each(lambda known: heads.fit_look(known, rivals(known)), objects))
        return list(each(_with_heads, objects, rankings, looks))


def fitted_from_crops(objects: Sequence[KnownObject]) -> tuple[KnownObject, ...]:
    """For a model from other shipped networks. A trained finder goes on with no second look, at its own threshold."""
    rng, again = np.random.default_rng(0), []
    for known in objects:
        wrong = [(crop.picture(), crop.xyxy[:1]) for crop in known.crops if not crop.is_object]
        again.append(replace(known, vetoes=np.concatenate([known.vetoes, *(second_look()(*each) for each in wrong)])))
    taught = [known for known in again if known.general_head]
    views = [view for known in taught for view in varied_views(known, known.own_crops, VIEWS_OF_CROPS, rng)]
    done = {known.name: known for known in fitted(taught, [], views)}
    return tuple(done.get(known.name, known) for known in again)


def hardest(examples: Examples, head: np.ndarray, most: int = MOST_KEPT) -> Examples:
    """Those nearest to being mistaken. A head that is fitted to them alone is much the same."""
    right, wrong = (np.argsort(heads.answers(head, rows), kind="stable") for rows in examples)
    return Examples(examples.right[np.sort(right[:most])], examples.wrong[np.sort(wrong[-most:])])


def _with_heads(known: KnownObject, ranking: np.ndarray, look: np.ndarray) -> KnownObject:
    known = known.with_head(heads.general_head(known, ranking, look))
    return replace(known, features=hardest(known.features, ranking), descriptions=hardest(known.descriptions, look))


def _rows_of(view: View, names: Sequence[str]) -> _Rows:
    truth = view.boxes
    xyxy, logits, features = general_finder(1)(view.picture, truth.xyxy, view.side)
    ious, labels = pairwise_iou(xyxy, truth.xyxy), np.zeros((len(xyxy), len(names)), np.int8)
    for column, name in enumerate(names):
        if name in truth.names:
            best = ious[:, truth.class_ids == truth.names.index(name)].max(axis=1, initial=0)
            labels[:, column] = (best > RIGHT_IOU).astype(np.int8) - (best < WRONG_IOU)
    is_best = np.zeros(len(xyxy), bool)
    is_best[[np.argmax(column > RIGHT_IOU) for column in ious.T]] = True  # the labelled boxes come last
    return _Rows(xyxy, features, np.pad(logits, (0, len(truth))), labels, is_best)


def _examples(rows: np.ndarray, labels: np.ndarray) -> list[Examples]:
    """What is right for one object is not kept as wrong for the others, as a fit takes it from that one."""
    is_nothing = labels.max(axis=1, initial=0) < 1
    return [Examples(rows[column > 0], rows[(column < 0) & is_nothing]) for column in labels.T]


def _worth_a_look(rows: _Rows, rankings: Sequence[np.ndarray]) -> np.ndarray:
    """Some of each object's right boxes, and the wrong ones that its ranking would let through."""
    rng, chosen, is_nothing = np.random.default_rng(0), set[int](), rows.labels.max(axis=1) < 1
    most_right, most_wrong = (max(total // len(rankings), FEWEST_LOOKS) for total in (RIGHT_LOOKS, WRONG_LOOKS))
    for column, ranking in zip(rows.labels.T, rankings, strict=True):
        right, wrong = np.flatnonzero((column > 0) & rows.is_best), np.flatnonzero((column < 0) & is_nothing)
        first = heads.answers(ranking, rows.features[wrong]) + heads.OBJECTNESS * rows.logits[wrong]
        order = np.argsort(-(first + rng.gumbel(size=len(wrong))))  # the noise varies them
        chosen.update(
            rng.permutation(right)[:most_right], wrong[order[: min(most_wrong, FEWEST_LOOKS + 2 * len(right))]]
        )
    return np.array(sorted(chosen), int)
