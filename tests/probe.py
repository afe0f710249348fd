"""The real `teachcam` window in a child process, which prints what it shows. A line of input names a model to open."""

import json
import queue
import subprocess
import sys
import threading
import time
from pathlib import Path


class Probe:
    def __init__(self, *arguments, env=None, python=sys.executable):
        command = [python, "-P", __file__, *map(str, arguments)]  # -P, or tests/app would hide the app
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=env)
        self.states = []
        self._reader = threading.Thread(target=lambda: self.states.extend(map(json.loads, self.process.stdout)))
        self._reader.start()

    def wait(self, condition, seconds=60):
        """The first state from now on that meets the condition."""
        start, deadline = len(self.states), time.perf_counter() + seconds
        while not (state := next(filter(condition, self.states[start:]), None)):
            assert self.process.poll() is None and time.perf_counter() < deadline, self.states[-1:]
            time.sleep(0.02)
        return state

    def wait_for_frames(self, count=3):
        shown = self.wait(lambda state: not state["fault"])["shown"]
        return self.wait(lambda state: state["shown"] >= shown + count and not state["fault"])

    def open_model(self, path):
        print(path, file=self.process.stdin, flush=True)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.wait(60)
        self._reader.join()
        self.process.stdin.close()
        self.process.stdout.close()


def _run():
    from app import launch
    from app.shell.window import Window

    models = queue.SimpleQueue()
    lines = open(0, "rb", buffering=0)  # noqa: SIM115 (unbuffered, so that the exit does not wait for its lock)
    threading.Thread(target=lambda: [models.put(line.decode().strip()) for line in lines], daemon=True).start()

    def report(window):
        live, view = window.live, window.live_page.view
        if not models.empty():
            live.load_model(Path(models.get()))
        state = {
            "time": time.perf_counter(),
            "fault": view.fault_banner.text() if view.fault_banner.isVisible() else "",
            "demo": view.demo_banner.text() if view.demo_banner.isVisible() else "",
            "notice": window.notices.text.text(),
            "problem": window.problems.text.text(),
            "source": window.live_page.source_picker.description.text(),
            "model": str(live.model),
            "shown": live.stats.frames_shown,
            "with_boxes": live.stats.frames_with_detections,
            "recorded": live.recording.recorder.seconds if live.recording.recorder else None,
            "dropped": live.recording.recorder.dropped if live.recording.recorder else 0,
            "events": live.mqtt.output and {"sent": live.mqtt.output.sent, "unsent": live.mqtt.output.unsent},
        }
        print(json.dumps(state), flush=True)

    show = Window.show
    Window.show = lambda window: (show(window), window.live.ticked.connect(lambda: report(window)))
    launch.main(sys.argv[1:])


if __name__ == "__main__":
    _run()
