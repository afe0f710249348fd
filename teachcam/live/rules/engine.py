"""When rules fire. It only adds `rule` events to the results, so no action can delay a frame."""

import math
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache

from teachcam.dataset.class_match import class_key
from teachcam.live.analyser import Tuning
from teachcam.live.events import Event
from teachcam.live.frames import BLIND_SECONDS, Frame, Result
from teachcam.live.rules.rule import CameraLost, Condition, Happens, Misfit, Numbers, Rule, require_fit

FLICKER_SECONDS = 0.75  # a condition that fails for less has not ended
FIRST_LOOK_SECONDS = 1.0  # a camera's first frames may be dark, which does not show that anything is gone
FAULT_SECONDS = 1.0  # with a fault and no frame for this long, a camera is lost

_key = lru_cache(1024)(class_key)


@dataclass
class _Spell:
    """A time in which a condition holds."""

    began: float
    last_confirmed: float | None = None
    has_fired: bool = False


@dataclass
class _Progress:
    spell: _Spell | None = None
    last_fired: float = -math.inf

    def follow(self, now: float, seems_true: bool, is_true: bool) -> _Spell | None:
        """Returns the spell, if the condition holds just now.

        It `seems_true` by this frame alone, and `is_true` by the tracker, which takes a second to let go of an object.
        The first says when a spell began. Only both together confirm it, or end one that is confirmed.
        """
        if seems_true:
            self.spell = self.spell or _Spell(now)
        spell = self.spell
        if spell and seems_true and is_true:
            spell.last_confirmed = now
            return spell
        if spell and not seems_true:
            confirmed = spell.last_confirmed
            if confirmed is None or (not is_true and now - confirmed >= FLICKER_SECONDS):
                self.spell = None
        return None

    def fire(self, clock: float, rest: float) -> bool:
        """Unless it is resting."""
        if is_rested := not rest or clock - self.last_fired >= rest:
            self.last_fired = clock
        return is_rested


class RuleEngine:
    """It must be given every result of its analyser, also while there are no rules, to know what is in view."""

    def __init__(self) -> None:
        self._present: dict[tuple[str, int], str] = {}  # the class's key, by zone (empty for the picture) and track
        self._progress: dict[tuple[str, Condition], _Progress] = {}  # so that other changes to a rule keep it
        self._running: list[tuple[Rule, _Progress]] = []
        self._rules: Sequence[Rule] = ()
        self._tuning: Tuning | None = None
        self._capture: object = None
        self._clock = math.inf  # the last frame's
        self._watched = 0.0  # the source's seconds, without those in which the camera was lost
        self._was_lost = False

    def __call__(self, result: Result, tuning: Tuning, rules: Sequence[Rule]) -> Result:
        is_unsettled = self._advance(result.frame) | (_view(tuning) != _view(self._tuning))
        self._choose(rules, tuning)
        self._tuning = tuning
        for event in result.events:
            if event.event in ("appear", "enter"):
                self._present[event.where or "", event.id] = _key(event.label)
            elif event.event in ("disappear", "exit"):
                self._present.pop((event.where or "", event.id), None)
        if not self._running or result.seen_ids is None:
            return result
        # What ends with a change of source, model or zones has not left.
        events = [event for event in result.events if not (is_unsettled and event.event in ("disappear", "exit"))]
        fired = tuple(self._fired(result, events, result.seen_ids))
        return replace(result, events=result.events + fired) if fired else result

    def without_frame(self, last_came: float, has_fault: bool, rules: Sequence[Rule]) -> tuple[Event, ...]:
        """For a camera or stream. `last_came` is a time.perf_counter(), as its frames' clock is."""
        now = time.perf_counter()
        if now - last_came < (FAULT_SECONDS if has_fault else BLIND_SECONDS):
            return ()
        self._was_lost, fired = True, []
        for rule in rules:
            if rule.is_enabled and isinstance(rule.when, CameraLost):
                progress = self._progress_of(rule)
                progress.spell = progress.spell or _Spell(last_came)
                if _is_due(rule, progress, progress.follow(now, True, True), rule.when.seconds, now, now):
                    fired.append(rule_event(rule, round(time.time(), 4)))
        return tuple(fired)

    def _advance(self, frame: Frame) -> bool:
        """Returns whether this is another source, or a video that was wound back. Its rules then start afresh."""
        step, self._clock = frame.clock - self._clock, frame.clock
        was_lost, self._was_lost = self._was_lost, False
        if frame.capture is not self._capture or step < 0:
            self._capture, self._watched, self._tuning = frame.capture, 0.0, None
            self._progress.clear()
            return True
        if frame.position is not None or not (was_lost or step > BLIND_SECONDS):
            self._watched += step
        return False

    def _choose(self, rules: Sequence[Rule], tuning: Tuning) -> None:
        if rules is self._rules and tuning is self._tuning:
            return
        self._rules, self._running = rules, []
        for rule in rules:
            with suppress(Misfit):
                require_fit(rule.when, tuning.names, tuning.hidden, tuning.regions)
                self._running += [(rule, self._progress_of(rule))] if rule.is_enabled else []
        self._progress = {(rule.name, rule.when): progress for rule, progress in self._running}

    def _progress_of(self, rule: Rule) -> _Progress:
        return self._progress.setdefault((rule.name, rule.when), _Progress())

    def _fired(self, result: Result, events: list[Event], seen_ids: frozenset[int]) -> Iterator[Event]:
        frame, is_early = result.frame, self._watched < FIRST_LOOK_SECONDS or result.awaits_first_verdicts
        known, seen = Counter[tuple[str, str]](), Counter[tuple[str, str]]()
        for (where, track), label in self._present.items():
            for key in (where, label), (where, ""):
                known[key] += 1
                seen[key] += track in seen_ids
        for rule, progress in self._running:
            match when := rule.when:
                case Happens():
                    for event in events:  # which may have been held back, and keeps its own time
                        if _is_meant(when, event) and progress.fire(frame.clock + event.time - frame.time, rule.rest):
                            yield event._replace(event="rule", name=rule.name, actions=rule.do)
                case Numbers():
                    key = when.where, _key(when.label)
                    spell = progress.follow(self._watched, when.allows(seen[key]), when.allows(known[key]))
                    is_too_soon = when.allows(0) and is_early
                    if not is_too_soon and _is_due(rule, progress, spell, when.seconds, self._watched, frame.clock):
                        yield rule_event(rule, frame.time)._replace(label=when.label, where=when.where or None)
                case CameraLost():
                    progress.follow(frame.clock, False, False)


def rule_event(rule: Rule, seconds: float) -> Event:
    return Event("rule", seconds, "", 0, name=rule.name, actions=rule.do)


def _is_due(rule: Rule, progress: _Progress, spell: _Spell | None, seconds: float, now: float, clock: float) -> bool:
    """Once in each spell. One that comes due while the rule rests fires when the rest is over, if it still holds."""
    if not spell or spell.has_fired or now - spell.began < seconds - 1e-6:
        return False
    spell.has_fired = progress.fire(clock, rule.rest)
    return spell.has_fired


def _is_meant(when: Happens, event: Event) -> bool:
    return (
        when.event == event.event
        and _key(when.label) in ("", _key(event.label))
        and when.where in ("", event.where)
        and when.direction in ("", event.direction)
    )


def _view(tuning: Tuning | None) -> tuple[object, ...]:
    return (tuning.detectors, tuning.hidden, tuning.regions) if tuning else ()
