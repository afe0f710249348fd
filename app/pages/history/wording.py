"""A history in plain words."""

from collections import Counter
from collections.abc import Iterable
from datetime import datetime

from app.widgets.last_seen import day_name
from teachcam.live.history.file import IN_VIEW, Topic
from teachcam.live.history.periods import Days, Step
from teachcam.live.history.queries import Bar, Overview, Total

NOUNS = {  # for one and for several
    "appear": ("appearance", "appearances"),
    "cross": ("crossing", "crossings"),
    "enter": ("entry into a zone", "entries into zones"),
    "rule": ("rule fired", "rules fired"),
    "exit": ("exit from a zone", "exits from zones"),
    "disappear": ("disappearance", "disappearances"),
}
_HAPPENINGS = {
    "appear": "appeared",
    "disappear": "went out of view",
    "enter": "entered {place}",
    "exit": "left {place}",
    "cross": "crossed {place}, going {direction}",
    "rule": "the rule “{rule}” fired",
}


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def counted(count: float, event: str | None) -> str:
    if event == IN_VIEW:
        return duration(count)
    return f"{count:,.0f} {NOUNS.get(event or '', ('event', 'events'))[count != 1]}"


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60:,} h {minutes % 60} min"
    return f"{minutes} min {rest} s" if minutes else "under 1 s" if 0 < seconds <= 0.5 else f"{rest} s"


def happening(topic: Topic) -> str:
    return capitalised(_HAPPENINGS.get(topic.event, "{event}").format(**topic._asdict()))


def days_name(days: Days) -> str:
    return capitalised(" to ".join(map(day_name, dict.fromkeys(days))))


def bar_name(bar: Bar, step: Step) -> str:
    start = datetime.fromtimestamp(bar.start)
    if step == "hour":
        return f"{start:%H:%M} to {datetime.fromtimestamp(bar.end):%H:%M}"
    return capitalised(day_name(start.date())) if step == "day" else f"{start:%B %Y}"


def headline(overview: Overview) -> str:
    event = overview.selection.event
    if event == IN_VIEW:
        return f"{duration(sum(bar.value for bar in overview.bars))} in view"
    if event:
        return counted(overview.events[event], event)
    kinds = [kind for kind in NOUNS if overview.events[kind]]
    comings = [kind for kind in kinds if kind not in ("exit", "disappear")]
    return ", ".join(counted(overview.events[kind], kind) for kind in comings or kinds) or "no events"


def times(total: Total) -> str:
    """How often it appeared, entered or crossed."""
    ways = {direction: count for (event, direction), count in sorted(total.events.items()) if event == "cross"}
    if ways:
        return f"{sum(ways.values()):,} ({', '.join(f'{count:,} {way}' for way, count in ways.items())})"
    return f"{total.events['appear', ''] + total.events['enter', '']:,}"


def source_names(topics: Iterable[Topic]) -> dict[str, str]:
    """By key, which also stands for a name that several have."""
    names = {topic.source_key: topic.source for topic in topics}
    uses = Counter(names.values())
    return {key: name if uses[name] == 1 else key for key, name in names.items()}
