"""The `teachcam watch` command that counts as the window does."""

import re
from collections.abc import Iterator
from pathlib import Path

from app.state.live_feed import LiveFeed
from teachcam.inference.detector import DEFAULT_IOU
from teachcam.inference.model_info import BUNDLED_MODEL
from teachcam.live.sources.base import Recorded, Remote, Source
from teachcam.live.sources.camera import Camera
from teachcam.teaching.collection import Collection


def watch_command(live: LiveFeed, rules: Path | None = None) -> list[str]:
    """A file of `rules` holds the zones, lines and mirror itself."""
    words = ["teachcam", "watch"]
    last = [("--rules", str(rules.absolute()))] if rules else [*_view_options(live), ("--events", "-")]
    for option, *values in (*_options(live), *last):
        # argparse would take a name that starts with a dash for an option.
        words += [f"{option}={values[0]}"] if values and re.match("-.", values[0]) else [option, *values]
    return words


def caveats(live: LiveFeed) -> Iterator[str]:
    """What the user must know before running it."""
    source, tuning = live.pipeline.source, live.pipeline.tuning
    if isinstance(source, Remote) and source.address.has_secrets:
        yield "It holds no password, so fill in the words in capitals."
    if _shared_threshold(live) is None:
        yield "Each model will use the threshold that it was saved with."
    if tuning.hidden >= set(tuning.names):
        yield "It counts all classes."


def _options(live: LiveFeed) -> Iterator[tuple[str, ...]]:
    source, tuning = live.pipeline.source, live.pipeline.tuning
    if source:
        yield "--source", _source_word(source)
    if isinstance(source, Remote) and source.trust_certificate:
        yield ("--trust-certificate",)
    for model in (each or Collection().path for each in (live.model, *live.companions.running)):
        yield "--model", str(model.absolute()) if model != BUNDLED_MODEL else "bundled"
    if (threshold := _shared_threshold(live)) is not None:
        yield "--conf", f"{threshold:g}"
    if tuning.iou != DEFAULT_IOU:
        yield "--iou", f"{tuning.iou:g}"
    if tuning.hidden & set(tuning.names):
        yield from (("--class", name) for name in tuning.names if name not in tuning.hidden)


def _view_options(live: LiveFeed) -> Iterator[tuple[str, ...]]:
    tuning = live.pipeline.tuning
    if tuning.mirror:
        yield ("--mirror",)
    yield from ((f"--{region.kind}", str(region)) for region in tuning.regions)


def _source_word(source: Source) -> str:
    if isinstance(source, Camera):
        return str(source.identity.index)
    if isinstance(source, Remote):
        return source.address.template
    return source.key if isinstance(source, Recorded) else "demo"


def _shared_threshold(live: LiveFeed) -> float | None:
    """--conf sets one for all models."""
    tuning = live.pipeline.tuning
    return tuning.conf if all(companion.conf == tuning.conf for companion in tuning.companions) else None
