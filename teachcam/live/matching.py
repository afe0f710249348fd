"""Which detection continues which track.

Distances and costs are in box sizes, as a small, fast object does not overlap its last box. Tables have a row for
each track and a column for each detection.
"""

from collections.abc import Sequence

import numpy as np

from teachcam.live.tracks import NO_CLASS, Tracks, centres_of, shifted, sizes_of

Size = tuple[int, int]

MAX_DISTANCE = 1.5
MAX_FIRST_MOVE = 4.0  # of an object whose speed is not yet known
ON_COURSE = 0.5  # a distance that leaves no doubt
ENTRY_DEPTH = 2.0  # from the border, within which a box may be an object that has just come in
MIN_PROGRESS = 0.4  # of the expected way. A box that has come less far may be the next in line.
MAX_VOTERS = 24

WEAK_COST = 0.75
OTHER_CLASS_COST = 0.3
STOPPING_COST = 0.6  # for being where it was, and not where it was going
UNKNOWN_SPEED_COST = 0.3
SAME_LANE_COST, OTHER_LANE_COST = 0.15, 0.4  # for a speed that is only a neighbour's
ODD_STEP_COST, LONE_VOTER_COST = 0.03, 0.15


def best_step(tracks: Tracks, edges: np.ndarray, steps: Sequence[float], size: Size) -> float:
    """Of the steps that the clock allows, the one that takes the moving tracks to where the detections are."""
    may_go_far = (np.abs(tracks.velocities) * max(steps) > ON_COURSE * tracks.whole_sizes).any(axis=1)
    voters = np.flatnonzero((tracks.is_moving | may_go_far) & (tracks.misses == 0) & (tracks.ids > 0))[:MAX_VOTERS]
    if not (len(voters) and len(edges)):
        return steps[0]
    places = shifted(tracks.edges[voters], np.multiply.outer(np.array(steps, np.float32), tracks.velocities[voters]))
    misfits = _misfits(places, tracks.whole_sizes[voters], edges, size)
    misfits[1:] += ODD_STEP_COST + LONE_VOTER_COST / len(voters)
    return steps[int(misfits.argmin())]


def pair_costs(tracks: Tracks, edges: np.ndarray, classes: np.ndarray, is_strong: np.ndarray, size: Size) -> np.ndarray:
    """Infinite for a pair that cannot be one object."""
    predicted, new = tracks.predicted(), np.flatnonzero(tracks.hits == 1)
    staying, going = (distances(place, tracks.whole_sizes, edges) for place in (tracks.edges, predicted))
    apart = np.minimum(going, staying + STOPPING_COST)
    # Near the border, the place where a track was last seen is soon taken by the next object to come in.
    is_off_course = (going > ON_COURSE + 3 * tracks.wobbles[:, None]) & tracks.is_moving[:, None]
    is_at_entry = np.outer(_is_inside(predicted, size), _room(edges, size).min(axis=1) < ENTRY_DEPTH)
    apart[is_off_course & is_at_entry & (_progress(tracks.edges, predicted, edges) < MIN_PROGRESS)] = np.inf
    apart[is_off_course & ((tracks.ids == 0) & (tracks.misses > 1))[:, None]] = np.inf
    costs = apart.copy()
    if len(new):
        apart[new], costs[new] = _first_moves(tracks, new, staying[new], edges, size)

    # Another class that turns up after a while is another object, put in the same place.
    is_other = tracks.classes[:, None] != classes
    may_be_mistaken = (apart < MAX_DISTANCE / 2) & ((tracks.misses <= 3)[:, None] | (tracks.rivals[:, None] == classes))
    may_be_mistaken |= (tracks.classes[:, None] == NO_CLASS) | ((classes == NO_CLASS) & (apart < MAX_DISTANCE / 2))
    doubts = is_other * np.float32(OTHER_CLASS_COST) + ~is_strong * np.float32(WEAK_COST)
    return np.where((apart + doubts < MAX_DISTANCE) & (may_be_mistaken | ~is_other), costs + doubts, np.inf)


def cheapest_pairs(costs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rows and their columns, each at most once."""
    rows, columns = np.nonzero(np.isfinite(costs))
    order = costs[rows, columns].argsort(kind="stable")
    pairs: dict[int, int] = {}
    taken = set()
    for row, column in zip(rows[order].tolist(), columns[order].tolist(), strict=True):
        if row not in pairs and column not in taken:
            pairs[row] = column
            taken.add(column)
    return np.array(list(pairs), int), np.array(list(pairs.values()), int)


def distances(expected: np.ndarray, whole_sizes: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Either box may show only a part, so what counts most is how far the two are from fitting into one object."""
    before, after = _by_axis(sizes_of(expected))[:, :, None], _by_axis(sizes_of(edges))[:, None]
    apart = np.abs(_by_axis(centres_of(expected))[:, :, None] - _by_axis(centres_of(edges))[:, None])
    whole = np.maximum(_by_axis(whole_sizes)[:, :, None], after)
    overhang = np.maximum(apart + before / 2 + after / 2 - whole, 0)
    across, down = (0.8 * overhang + 0.2 * apart) / whole
    growths = np.abs(np.log(before) - np.log(after))  # an obstacle mostly cuts a box in one direction alone
    return np.sqrt(across**2 + down**2) + 0.9 * np.minimum(*growths) + 0.1 * np.maximum(*growths)


def _first_moves(
    tracks: Tracks, new: np.ndarray, staying: np.ndarray, edges: np.ndarray, size: Size
) -> tuple[np.ndarray, np.ndarray]:
    """The distances and costs of the tracks that have been seen once, and so have no speed of their own."""
    starts, whole_sizes, rows = tracks.edges[new], tracks.whole_sizes[new], np.arange(len(new))
    room, is_missed = _room(starts, size), tracks.misses[new, None] > 1
    apart = np.where(is_missed, np.inf, staying * MAX_DISTANCE / MAX_FIRST_MOVE)
    costs = UNKNOWN_SPEED_COST + 0.15 * staying + 0.3 * _lag(starts, whole_sizes, edges, size)

    moves, is_in_lane = _guessed_moves(tracks, new, edges, size)
    axes = np.abs(moves).argmax(axis=1)
    rear = axes + 2 * (moves[rows, axes] < 0)
    room_behind, room_ahead = room[rows, rear, None], room[rows, (rear + 2) % 4, None]
    # What has just come in does not follow a neighbour that is going out.
    is_guided = moves.any(axis=1, keepdims=True) & (room_ahead > np.minimum(room_behind, ENTRY_DEPTH / 2))
    guessed = shifted(starts, moves)
    carried = np.where(is_guided, distances(guessed, whole_sizes, edges), np.inf)
    is_next_in_line = (_progress(starts, guessed, edges) < MIN_PROGRESS) & (staying > 0.05)
    apart[is_next_in_line & is_guided & is_in_lane & (room_behind < ENTRY_DEPTH)] = np.inf
    apart = np.where((carried < ON_COURSE) & (is_in_lane | ~is_missed), np.minimum(apart, carried), apart)
    return apart, np.minimum(costs, carried + np.where(is_in_lane, SAME_LANE_COST, OTHER_LANE_COST))


def _lag(starts: np.ndarray, whole_sizes: np.ndarray, edges: np.ndarray, size: Size) -> np.ndarray:
    """Of a row of objects that come in, the first is the one farthest in, and not the one that took its place."""
    room = _room(starts, size)
    is_entrance = room < np.minimum(ENTRY_DEPTH, 10 * room.min(axis=1, keepdims=True) + 0.02)
    aside = np.abs(centres_of(starts)[:, None] - centres_of(edges)) / whole_sizes[:, None]
    lags = (ENTRY_DEPTH - _room(edges, size) + room[:, None]).clip(0) + 2 * aside[..., [1, 0, 1, 0]]
    return np.where(is_entrance.any(axis=1, keepdims=True), np.where(is_entrance[:, None], lags, np.inf).min(axis=2), 0)


def _guessed_moves(tracks: Tracks, new: np.ndarray, edges: np.ndarray, size: Size) -> tuple[np.ndarray, np.ndarray]:
    """On a belt, an object may be nearer to where the next one was than to where it was itself.

    So each is given the move of an old track near its lane. Also returns whether that one is in the very same lane.
    """
    centres = centres_of(tracks.edges)
    if len(leaders := np.flatnonzero(tracks.is_moving & (tracks.ids > 0))):
        ways = tracks.velocities[leaders]
        offsets = (centres[new, None] - centres[leaders]) / tracks.whole_sizes[new].mean(axis=1)[:, None, None]
        aside = np.abs(offsets[..., 0] * ways[:, 1] - offsets[..., 1] * ways[:, 0]) / np.linalg.norm(ways, axis=1)
        best = (aside + 0.02 * np.linalg.norm(offsets, axis=2) + 1.5 / tracks.hits[leaders]).argmin(axis=1)
        is_in_lane = (aside[np.arange(len(new)), best] < ON_COURSE) & (tracks.hits[leaders[best]] > 2)
        return ways[best] * tracks.steps_unseen[new, None], is_in_lane[:, None]
    moves, is_in_lane = np.zeros((len(new), 2), np.float32), np.zeros((len(new), 1), bool)
    if len(new) > 2:  # the belt was full from the start: try each move of its middle object on the others
        voters = new[np.linalg.norm(centres[new] - centres[new].mean(axis=0), axis=1).argsort()[:MAX_VOTERS]]
        tried = centres_of(edges) - centres[voters[0]]
        lengths = np.linalg.norm(tried / tracks.whole_sizes[voters[0]], axis=1)
        nearest = lengths.argsort()[:8]
        misfits = _misfits(shifted(tracks.edges[voters], tried[nearest, None]), tracks.whole_sizes[voters], edges, size)
        best = (misfits + 0.02 * lengths[nearest]).argmin()
        moves[:], is_in_lane[:] = tried[nearest[best]], misfits[best] < SAME_LANE_COST
    return moves, is_in_lane


def _misfits(places: np.ndarray, whole_sizes: np.ndarray, edges: np.ndarray, size: Size) -> np.ndarray:
    """How badly each of several placings of the same tracks fits the detections. What has left need not be found."""
    boxes = places.reshape(-1, 4)
    each = distances(boxes, np.tile(whole_sizes, (len(places), 1)), edges).min(axis=1)
    return np.minimum(each, np.where(_is_inside(boxes, size), 0.6, 0.15)).reshape(len(places), -1).mean(axis=1)


def _progress(starts: np.ndarray, ends: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """What share of each way each detection has come."""
    origins, (x, y) = centres_of(starts), _by_axis(centres_of(edges))
    ways = centres_of(ends) - origins
    ways /= np.maximum((ways**2).sum(axis=1, keepdims=True), 1e-6)
    return ways[:, :1] * (x - origins[:, :1]) + ways[:, 1:] * (y - origins[:, 1:])


def _room(edges: np.ndarray, size: Size) -> np.ndarray:
    """Between each edge of each box and the picture's border."""
    return np.hstack([edges[:, :2], size - edges[:, 2:]]) / sizes_of(edges).max(axis=1, keepdims=True)


def _is_inside(edges: np.ndarray, size: Size) -> np.ndarray:
    centres = centres_of(edges)
    return np.minimum(centres, size - centres).min(axis=1) > 0


def _by_axis(points: np.ndarray) -> np.ndarray:
    """NumPy is several times faster along a long, unbroken last axis."""
    return np.ascontiguousarray(points.T)
