"""Opening, filtering and charting a history of a million events, in the window."""

import argparse
import os
import tempfile
import time
from pathlib import Path

import numpy as np
from PySide6.QtCore import QEventLoop
from PySide6.QtWidgets import QApplication

from app.pages.history.page import HistoryPage
from app.state.app_state import AppState
from app.state.settings import Settings
from teachcam import Detector
from teachcam.live.analyser import Tuning
from teachcam.live.history import changes
from teachcam.live.history.export import write_csv
from teachcam.live.history.file import IN_VIEW, QUARTER_SECONDS, Topic, require_sound, writing
from teachcam.live.history.observer import Footage, News, Occurrence
from teachcam.live.history.queries import Selection, read_entries

EVENTS, DAYS, CLIPS = 1_000_000, 365, 20_000
HAPPENINGS = [("appear", "", ""), ("disappear", "", ""), ("cross", "door", "left"), ("cross", "door", "right")]
HAPPENINGS += [(kind, zone, "") for kind in ("enter", "exit") for zone in ("shelf", "desk", "floor")]


def fill(path, objects):
    rng, news, now = np.random.default_rng(0), News(), time.time()
    topics = [Topic("C270", "C270", kind, f"thing {n}", *rest) for n in range(objects) for kind, *rest in HAPPENINGS]
    times = np.sort(rng.uniform(now - DAYS * 86400, now, EVENTS)).tolist()
    for track, (moment, number) in enumerate(zip(times, rng.integers(len(topics), size=EVENTS), strict=True)):
        news.occurrences.append(Occurrence(topic := topics[number], moment, None, track))
        if topic.event in ("appear", "enter"):
            news.seconds_in_view[topic._replace(event=IN_VIEW), int(moment // QUARTER_SECONDS * QUARTER_SECONDS)] += 5
    news.footage = [Footage("C270", t - 3, t + 3, path.with_name(f"{t}.mp4")) for t in times[:: EVENTS // CLIPS]]
    with writing(path) as database:
        changes.add(database, news, path.parent, {})


def timed(title, work):
    started, used = time.perf_counter(), time.process_time()
    work()
    print(f"{title}: {time.perf_counter() - started:.2f} s, {time.process_time() - used:.2f} s of CPU time", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--objects", type=int, default=10)
    objects = parser.parse_args().objects
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    application = QApplication()
    with tempfile.TemporaryDirectory() as scratch:
        fill(path := Path(scratch, "history.sqlite"), objects)
        print(f"{EVENTS:,} events of {objects} objects in {DAYS} days: {path.stat().st_size / 1e6:.0f} MB")
        state = AppState(Settings(keeps_history=False), Tuning.of(Detector()))
        page = HistoryPage(state)
        page.resize(1280, 680)
        page.show()

        def until_painted(change):
            change()
            while not (page.file.path == path and page.overview and page.overview.selection == page.filters.selection):
                application.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)
            page.repaint()

        timed("Open, with all time on show", lambda: until_painted(lambda: page.open(path)))
        assert page.overview.entry_count == EVENTS
        filters = page.filters
        for box, choice in (
            (filters.object, "thing 3"),
            (filters.object, "All objects"),
            (filters.place, "door"),
            (filters.place, "Anywhere"),
            (filters.kind, "Time in view"),
            (filters.period, "Last 30 days"),
            (filters.period, "Today"),
        ):
            timed(choice, lambda box=box, choice=choice: until_painted(lambda: box.setCurrentText(choice)))
        state.close()
        timed("Check for damage", lambda: require_sound(path))
        timed("Export", lambda: write_csv(path.with_suffix(".csv"), read_entries(path, Selection())))


if __name__ == "__main__":
    main()
