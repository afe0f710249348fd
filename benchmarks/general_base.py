"""How well a base boxes things that it never saw, and how well a linear head on its features then picks them out."""

import argparse
import itertools
from pathlib import Path
from typing import NamedTuple

import av
import cv2
import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from torchvision.ops import box_convert, nms

from teachcam.boxes import areas, intersections, pairwise_iou
from teachcam.dataset import read_dataset
from teachcam.pictures import files_under, read_picture
from teachcam.pictures.letterbox import INPUT_SIZE, PADDING_GREY, STRIDE, as_blob
from teachcam.synthesis.camera_faults import expose
from teachcam.synthesis.views import log_uniform
from train.export.checkpoint import load_checkpoint
from train.families.nano.bases import GENERAL_BASE
from train.families.nano.network import pooled_features, run_layers
from train.recipes.cubes.data import cube_free

SETS = ("mug", "scissors", "boards", "bucket", "groceries", "wallet")
PROPOSALS, BEST, TEACHING_VIEWS, WORLD_PHOTOS = 100, 10, 60, 450
NO_BOXES = np.zeros((0, 4))


class Proposals(NamedTuple):
    """The surest first. Boxes that were asked for come last, and have no logit."""

    xyxy: np.ndarray
    logits: np.ndarray
    features: np.ndarray


@torch.inference_mode()
def propose(model, picture, asked=NO_BOXES):
    scale = INPUT_SIZE / max(picture.shape)
    small = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    padding = [(0, -side % STRIDE) for side in small.shape[:2]] + [(0, 0)]
    blob = torch.from_numpy(as_blob(np.pad(small, padding, constant_values=PADDING_GREY)))
    outputs = run_layers(model.model, {-1: blob.contiguous(memory_format=torch.channels_last)})
    rows = outputs[model.model[-1].i][0][0].T
    xyxy = box_convert(rows[:, :4], "cxcywh", "xyxy").clamp(min=0).minimum(torch.tensor(small.shape[1::-1] * 2))
    scores = rows[:, 4:].amax(dim=1) * ((xyxy[:, 2:] - xyxy[:, :2]).amin(dim=1) >= 12)
    surest = scores.argsort(descending=True)[: min(600, scores.count_nonzero())]
    kept = surest[nms(xyxy[surest], scores[surest], 0.6)[:PROPOSALS]]
    xyxy = torch.cat([xyxy[kept], torch.tensor(asked * scale, dtype=torch.float32)])
    return Proposals(xyxy.numpy() / scale, scores[kept].logit().numpy(), pooled_features(outputs, [xyxy]).numpy())


def among_best(proposals, truth):
    return pairwise_iou(truth, proposals.xyxy[:BEST]).max(axis=1, initial=0) >= 0.5


def varied(picture, xyxy, rng):
    """Turned by right angles, shrunk within its frame, and exposed anew."""
    for _ in range(max(0, rng.integers(-2, 4))):
        xyxy = xyxy[:, [1, 2, 3, 0]] * (1, -1, 1, -1) + np.array([0, 1, 0, 1]) * picture.shape[1]
        picture = cv2.rotate(picture, cv2.ROTATE_90_COUNTERCLOCKWISE)
    longest = (xyxy[:, 2:] - xyxy[:, :2]).max() * INPUT_SIZE / max(picture.shape)
    scale = log_uniform(rng, min(1, 40 / longest), 1)
    small = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    frame = np.full_like(picture, PADDING_GREY)
    frame[: small.shape[0], : small.shape[1]] = small
    return expose(frame, rng.uniform(0.6, 1.2) * rng.uniform(0.9, 1.1, 3)), xyxy * scale


def fit_heads(model, dataset, world):
    """A column of weights and an offset for each class, fitted against everything else."""
    rng, samples = np.random.default_rng(0), [sample for sample in dataset.samples if len(sample.boxes)]
    features, classes = [world], [np.full(len(world), -1)]
    for view, sample in zip(range(max(TEACHING_VIEWS, len(samples))), itertools.cycle(samples)):
        picture, truth = read_picture(sample.path), sample.boxes.xyxy
        if view >= len(samples):
            picture, truth = varied(picture, truth, rng)
        proposals = propose(model, picture, truth)
        ious = pairwise_iou(proposals.xyxy, truth)
        is_right, wrong = ious.max(axis=1) > 0.6, np.flatnonzero(ious.max(axis=1) < 0.35)[:40]
        features += [proposals.features[is_right], proposals.features[wrong]]
        classes += [sample.boxes.class_ids[ious.argmax(axis=1)[is_right]], np.full(len(wrong), -1)]
    x, y = np.concatenate(features), np.concatenate(classes)
    heads = [LogisticRegression(class_weight="balanced", max_iter=200).fit(x, y == i) for i in range(y.max() + 1)]
    return np.concatenate([head.coef_ for head in heads]).T, np.concatenate([head.intercept_ for head in heads])


def detect(proposals, weights, offsets):
    """Rows of xyxy, class and score. Boxes that lie in each other are one object, at their weighted mean."""
    scores = proposals.features @ weights + offsets + proposals.logits[:, None] / 2
    order = np.argsort(-scores.max(axis=1))[:BEST]
    xyxy, scores, rows = proposals.xyxy[order], scores[order], []
    while len(xyxy):
        is_nested = intersections(xyxy[:1], xyxy)[0] > np.minimum(areas(xyxy), areas(xyxy)[0]) / 2
        kind = scores[0].argmax()
        box = np.average(xyxy[is_nested], axis=0, weights=np.exp(scores[is_nested, kind] - scores[0, kind]))
        rows.append([*box, kind, scores[0, kind]])
        xyxy, scores = xyxy[~is_nested], scores[~is_nested]
    return np.reshape(rows, (-1, 6))


def measure_set(model, folder, world, unrelated):
    """The shares of objects among the best boxes, of objects found, and of pictures with a wrong box."""
    taught = read_dataset(folder / "teach")
    heads = fit_heads(model, taught, world)
    threshold = np.quantile([detect(proposals, *heads)[:, 5].max(initial=-np.inf) for proposals in unrelated], 0.99)
    boxed, found, wrong = [], [], []
    for sample in read_dataset(folder / "elsewhere").samples:
        proposals = propose(model, read_picture(sample.path))
        shown = (rows := detect(proposals, *heads))[rows[:, 5] > threshold]
        is_same_class = shown[:, 4:5] == [taught.names.index(label) for label in sample.boxes.labels]
        hits = is_same_class & (pairwise_iou(shown[:, :4], sample.boxes.xyxy) >= 0.5)
        boxed.extend(among_best(proposals, sample.boxes.xyxy))
        found.extend(hits.any(axis=0))
        wrong.append(not hits.any(axis=1).all())
    return np.mean(boxed), np.mean(found), np.mean(wrong)


def measure_track(model, video):
    truths = np.loadtxt(video.with_suffix(".csv"), delimiter=",", skiprows=1)[:, None, 1:]
    with av.open(video) as container:
        pairs = itertools.islice(zip(container.decode(video=0), truths, strict=False), 0, None, 15)
        return np.mean([among_best(propose(model, frame.to_ndarray(format="bgr24")), box) for frame, box in pairs])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with one-place, tracks, everyday and no-cube")
    parser.add_argument("--base", type=Path, default=GENERAL_BASE)
    arguments = parser.parse_args()
    data, rng = arguments.data, np.random.default_rng(0)
    model = load_checkpoint(arguments.base)[0].fuse(verbose=False).to(memory_format=torch.channels_last)
    held_out, world = cube_free(data), []
    for folder in (data / "everyday", data / "no-cube" / "rooms"):
        photos = sorted(set(files_under(folder)).difference(*held_out.values()))
        for photo in photos[:: max(1, len(photos) // WORLD_PHOTOS)]:
            world.extend(rng.permutation(propose(model, read_picture(photo)).features)[:12])
    unrelated = [propose(model, read_picture(photo)) for photo in held_out["no-cube"] + held_out["everyday"][1::2]]

    rows = {f"`{name}`": measure_set(model, data / "one-place" / name, np.array(world), unrelated) for name in SETS}
    rows["Mean"] = np.mean(list(rows.values()), axis=0)
    print("| Set | Among the ten best boxes | Found by a linear head | With a wrong box |\n|---|---|---|---|")
    for name, shares in rows.items():
        print(f"| {name} |", *(f"{share:.0%} |" for share in shares))
    tracks = [measure_track(model, video) for video in sorted((data / "tracks").glob("*.mp4"))]
    print(f"\n`tracks`: {np.mean(tracks):.0%} among the ten best boxes;", *(f"{share:.0%}" for share in tracks))


if __name__ == "__main__":
    main()
