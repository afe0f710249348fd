"""The user's part in `guided_path`. It looks from inside the window's process, and acts only through xdotool."""

import json
import os
import subprocess
import sys
import time
import traceback
from pathlib import Path

import numpy as np
from PySide6.QtCore import QPointF, QTimer
from PySide6.QtWidgets import QApplication

from app import launch
from app.shell.window import Window
from teachcam.boxes import Box, overlaps

MOST_CLICKS = 3
GOOD_ENOUGH = 0.6  # IoU with the truth, from which a user would not click again
PATIENCE = 300  # seconds
LEFT, RIGHT = 1, 3


def xdotool(*words):
    subprocess.run(["xdotool", *map(str, words)], check=True)


def click(widget, point=None, button=LEFT):
    assert widget.isVisible() and widget.isEnabled()
    place = widget.mapToGlobal(point or widget.rect().center())
    xdotool("mousemove", place.x(), place.y(), "click", button)


def pause(seconds):
    end = time.monotonic() + seconds
    return lambda: time.monotonic() > end


class Hands:
    """`steps` yields what it waits for."""

    def __init__(self, window, plan):
        self._window, self._plan, self._shots = window, plan, 0
        self._steps, self._is_ready, self._late = self.steps(), pause(0), pause(PATIENCE)
        self.is_done = False
        self._timer = QTimer(window, interval=50)
        self._timer.timeout.connect(self._poll)
        self._timer.start()

    def _poll(self):
        try:
            assert not self._late() and not self._window.problems.isVisible(), "the path is stuck"
            if self._is_ready():
                self._is_ready, self._late = next(self._steps), pause(PATIENCE)
        except Exception as error:
            self.is_done = isinstance(error, StopIteration)
            if not self.is_done:
                traceback.print_exc()
                self._note("failed")
            self._timer.stop()
            QApplication.exit()

    def _note(self, step):
        self._shots += 1
        self._window.grab().save(str(Path(self._plan["out"], f"{self._shots:02}-{step}.png")))
        print(f"{time.time() - self._plan['launched']:6.1f} s  {step}", flush=True)

    def _play(self, film):
        link = Path(self._plan["films"], "next")
        link.symlink_to(link.with_name(film))
        link.replace(self._plan["mode"])

    def _play_from_start(self, film):
        """The fake camera picks its file by the clock, so the files are renumbered to begin now."""
        source, turned = Path(self._plan["films"], film), Path(self._plan["films"], "turned")
        files, now = sorted(source.iterdir()), round(30 * (time.perf_counter() - self._first_frame))
        turned.mkdir()
        for index, file in enumerate(files):
            os.link(file, turned / files[(index + now) % len(files)].name)
        self._play(turned.name)

    def steps(self):
        window, guide, live = self._window, self._window.teach_page, self._window.live
        window.setGeometry(0, 0, 1366, 688)  # what a task bar and a title bar leave of 768
        window.activateWindow()
        yield lambda: live.result
        self._first_frame = live.result.frame.captured
        self._note("launched")
        click(window.live_page.panel.objects.teach)
        yield guide.isVisible
        names = list(dict.fromkeys(thing["name"] for thing in self._plan["objects"]))
        xdotool("type", ", ".join(names))
        yield pause(3)
        self._note("named")
        xdotool("key", "Return")
        yield guide.clicking.isVisible
        yield pause(1)
        for thing in self._plan["objects"]:
            xdotool("key", names.index(thing["name"]) + 1)
            yield from self._box(thing)
        self._note("clicked")
        click(guide.clicking.next)
        self._play_from_start("moving")
        yield lambda: set(live.result.boxes.labels) & set(names) or guide.background.isVisible()
        self._note("first-live-boxes" if guide.turning.isVisible() else "not-found-while-turned")
        yield guide.background.isVisible
        self._note("turned")
        if Path(self._plan["films"], "background").exists():
            self._play("background")
            yield pause(3)
            click(guide.background.start)
            yield pause(3)
            self._note("background")
            yield from self._check(guide.checking.check)
            self._play("turned")
        else:
            click(guide.background.done)
        yield window.live_page.news.undo.isVisible
        patience = pause(10)
        yield lambda: set(live.result.boxes.labels) & set(names) or patience()
        self._note("take-learned" if len(live.result.boxes) else "take-learned-but-finds-nothing")
        print(window.live_page.news.text.text())
        print(f"The window used {time.process_time():.0f} s of CPU time")

    def _box(self, thing):
        """Further clicks go where the box is furthest from the truth: to add, or to take away."""
        editor = self._window.teach_page.clicking.editor
        point, adds, before = np.array(thing["point"]), True, len(editor.canvas.boxes)
        for count in range(1, MOST_CLICKS + 1):
            started, with_shift = time.monotonic(), adds and count > 1
            xdotool("keydown" if with_shift else "keyup", "shift")
            click(editor.canvas, editor.canvas.to_screen().map(QPointF(*point)).toPoint(), LEFT if adds else RIGHT)
            xdotool("keyup", "shift")
            yield pause(0.2)
            yield lambda: not self._window.state.segmenter.is_picking
            print(f"{thing['name']}: click {count} was answered in {time.monotonic() - started:.1f} s")
            assert len(editor.canvas.boxes) == before + 1, "the click gave no new box"
            box = editor.canvas.boxes[-1]
            if "box" not in thing or overlaps(box, [Box("", thing["box"])], GOOD_ENOUGH):
                break
            lacking = np.subtract(thing["box"], box.xyxy) * (-1, -1, 1, 1)
            edge = np.abs(lacking).argmax()
            point, adds = np.array(thing["point"]), bool(lacking[edge] > 0)
            point[edge % 2] = (thing["box"][edge] + box.xyxy[edge]) / 2
        print(f"{thing['name']}: {count} clicks")

    def _check(self, check):
        """Watches the take once, and accepts it as it is."""
        yield check.isVisible
        yield pause(0.3)
        self._note("carrying")
        yield lambda: not self._window.state.carrying.is_running
        yield lambda: check.player.timeline.position >= len(check.player.frames) // 2
        self._note("checking")
        yield lambda: not check.player.is_playing
        print(check.summary.text())
        if check.next_flagged.isEnabled():
            xdotool("key", "n")
            yield pause(1)
            self._note("flagged")
        click(check.accept)
        yield self._window.live_page.isVisible


def main():
    plan, show, hands = json.loads(sys.argv[1]), Window.show, []
    Window.show = lambda window: (show(window), hands.append(Hands(window, plan)))
    launch.main(["--source", "0"])
    return 0 if hands[0].is_done else 1


if __name__ == "__main__":
    sys.exit(main())
