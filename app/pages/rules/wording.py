"""Rules in plain words."""

from typing import NamedTuple

from teachcam.live.actions import Action, CallWebhook, Notify, PlaySound, Publish, SendLine, webhook_address
from teachcam.live.events import Kind
from teachcam.live.rules.rule import CameraLost, Condition, Happens, Numbers, Rule

UNITS = {"seconds": 1, "minutes": 60, "hours": 3600}
EVENT_VERBS: dict[Kind, str] = {
    "appear": "appears",
    "disappear": "leaves the picture",
    "enter": "enters a zone",
    "exit": "leaves a zone",
    "cross": "crosses a line",
}
WAYS = {"": "either way", "left": "to the left", "right": "to the right", "up": "upwards", "down": "downwards"}


class CountVerb(NamedTuple):
    is_least: bool  # whether the number is a lower bound
    is_most: bool
    number: int | None = None  # if the words say it


COUNT_VERBS = {
    "is in view": CountVerb(True, False, 1),
    "is missing": CountVerb(True, True, 0),
    "counts exactly": CountVerb(True, True),
    "counts at least": CountVerb(True, False),
    "counts at most": CountVerb(False, True),
}


def count_verb(when: Numbers) -> tuple[str, int]:
    """With its number."""
    number = when.at_least if when.at_most is None else when.at_most
    bounds = when.at_most in (None, when.at_least), when.at_most is not None
    return next(words for words, verb in COUNT_VERBS.items() if verb in ((*bounds, number), (*bounds, None))), number


def all_objects(when: Condition) -> str:
    """What stands for an empty label."""
    return "everything" if isinstance(when, Numbers) and count_verb(when)[0] != "is in view" else "any object"


def in_units(seconds: float) -> tuple[float, str]:
    """The largest that gives at least 1, with at most one decimal."""
    fitting = (name for name, size in reversed(UNITS.items()) if seconds >= size and not 10 * seconds % size)
    unit = next(fitting, "seconds")
    return seconds / UNITS[unit], unit


def duration(seconds: float) -> str:
    number, unit = in_units(seconds)
    return f"{number:g} {unit.removesuffix('s') if number == 1 else unit}"


def condition_words(when: Condition) -> str:
    if isinstance(when, Happens):
        verb = EVENT_VERBS[when.event]
        verb = f"{verb.partition(' ')[0]} {when.where}" if when.where else verb
        return f"{when.label or all_objects(when)} {verb} {WAYS[when.direction] if when.direction else ''}".rstrip()
    lasting = f" for {duration(when.seconds)}" if when.seconds else ""
    if isinstance(when, CameraLost):
        return f"the camera is lost{lasting}"
    verb, number = count_verb(when)
    place = f" {'from' if verb == 'is missing' else 'in'} {when.where}" if when.where else ""
    amount = f" {number}" if COUNT_VERBS[verb].number is None else ""
    return f"{when.label or all_objects(when)} {verb}{amount}{place}{lasting}"


def action_words(action: Action) -> str:
    match action:
        case PlaySound(name):
            return f"play the {name}"
        case Notify(text):
            return f'show "{text}"'
        case CallWebhook(url):
            return f"call the webhook at {webhook_address(url)}" if url else "call a webhook"
        case Publish(topic, message):
            return f'send "{message}" to the topic {topic}'
        case SendLine(port, line):
            return f'send "{line}" to {port}'
    return f"save a {action.key}"


def sentence(rule: Rule) -> str:
    *first, last = [*map(action_words, rule.do)] or ["only note it"]
    rest = f" Then rest for {duration(rule.rest)}." if rule.rest else ""
    return f"When {condition_words(rule.when)}, {', '.join(first)}{' and ' if first else ''}{last}.{rest}"
