"""The files of `watch` carry on after a restart, a kill and a full disk."""

import csv
import errno
import io
import os
import subprocess
import sys
from collections import Counter
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import psutil
import pytest

from app import watch
from teachcam import UserError
from teachcam.live.events import Count, counts_as_csv
from teachcam.live.outputs.counts_file import CountsFile, read_counts
from teachcam.live.outputs.json_lines import EVENT_MARK, FrameLines
from teachcam.live.outputs.line_file import LineFile, check_line_file
from tests.mosquitto import Listener
from tests.passing_cube import REGIONS, STORY, passing_cube
from tests.rtsp_camera import RtspCamera, encode
from tests.support import TEACHCAM, json_lines, put, result_at, wait_for

EVENTS, FRAMES, COUNTS = Path("events.jsonl"), Path("frames.jsonl"), Path("counts.csv")
FILES = ["--events", str(EVENTS), "--jsonl", str(FRAMES), "--counts", str(COUNTS)]
LINE = '{"event": "appear"}\n'
RELEASED = "\ufeffwhere,label,direction,now,total\r\n,cube,,1,7\r\n'1st café,cube,,2,5\r\ndoor,cube,left,,3\r\n"
CARRIED = Count("", "cube", "", 0, 7, 6), Count("1st café", "cube", "", 0, 5, 3), Count("door", "cube", "left", None, 3)


@contextmanager
def watching(url, *more):
    command = [*TEACHCAM, "watch", "--source", url, *REGIONS, *FILES, *more]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as child:
        try:
            hear(child, "Watching")
            yield child
        finally:
            child.kill()


def hear(child, *awaited):
    said = ""
    while not all(words in said for words in awaited):
        said += (line := child.stdout.readline())
        assert line, said


def logged():
    rising = [event for event in json_lines(EVENTS) if event["event"] in ("appear", "enter", "cross")]
    return Counter((event.get("where", ""), event.get("direction", "")) for event in rising)


def totals(rows):
    return +Counter({(row["where"], row["direction"]): int(row["total"]) for row in rows})


def counted():
    return totals(csv.DictReader(COUNTS.read_text("utf-8-sig").splitlines()))


@pytest.mark.needs("linux")  # a limit on the size of files stands for the full disk
def test_nothing_is_lost_to_a_full_disk_or_a_kill(broker):
    def is_frozen_between_events():
        process.suspend()
        wait_for(lambda: process.status() == psutil.STATUS_STOPPED)
        return (logged() == counted() and logged()["gate", "right"]) or process.resume()

    with RtspCamera(encode(passing_cube(), 15, key_every=5), 15) as camera:
        with watching(camera.url) as child:
            process = psutil.Process(child.pid)
            unlimited = process.rlimit(psutil.RLIMIT_FSIZE)
            process.rlimit(psutil.RLIMIT_FSIZE, (30, unlimited[1]))
            hear(child, *(f"{option} output cannot write" for option in FILES[::2]))
            process.rlimit(psutil.RLIMIT_FSIZE, unlimited)
            hear(child, *(f"{option} output works again" for option in FILES[::2]))
            for option in (FILES[:2], FILES[2:4], FILES[4:]):
                with pytest.raises(UserError, match=f"{option[1]}: another teachcam"):
                    watch.main(["--source", "demo", *option])
            wait_for(is_frozen_between_events)
        events, frames, before = json_lines(EVENTS), json_lines(FRAMES), counted()
        for path in (EVENTS, FRAMES):
            put(path, path.read_bytes() + path.read_bytes()[:25])
        with Listener(broker) as listener, watching(camera.url, "--mqtt", broker.url) as child:
            wait_for(lambda: counted() != before)
            child.terminate()
            assert child.wait() == 0 and wait_for(lambda: listener.latest("teachcam/status") == "offline")
    assert json_lines(EVENTS)[: len(events)] == events and json_lines(FRAMES)[: len(frames)] == frames
    sent = [totals(rows.values()) for rows in listener.json_on("teachcam/counts")]
    assert logged() == counted() == sent[-1] > before and sent[0] >= before
    assert not list(Path().glob(".*.lock"))


def test_a_video_is_counted_afresh(passing_video):
    put(COUNTS, RELEASED)
    put(EVENTS, LINE)
    watch.main(["--source", str(passing_video), *REGIONS, *FILES])
    assert len(json_lines(EVENTS)) == len(STORY) and counted() == logged()


@pytest.mark.parametrize(
    "content",
    [
        RELEASED.encode(),
        counts_as_csv(CARRIED).encode(),
        RELEASED.replace(",1,", ",1.0,").encode(),
        RELEASED.replace(",", ";").replace("cube", "Cube").encode() + b";;;;\r\n\r\n",
        RELEASED.replace(",", "\t").encode("utf-16-le"),
    ],
)
def test_counts_are_read_as_a_release_or_a_spreadsheet_saved_them(content):
    assert read_counts(put(COUNTS, content), ["cube"]) == CARRIED


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("precious", "does not start with the line"),
        (RELEASED.replace("total", "total,notes"), "does not start with the line"),
        (RELEASED.replace(",7", ",1.234"), 'line 2, as "1.234" is no'),
        (RELEASED + "door,cube,left,,1\r\n", "line 5, as it repeats"),
        (RELEASED + "door,cube,right,,1,234\r\n", "line 5, as it does not have 5 columns"),
    ],
)
def test_counts_that_cannot_be_carried_on_are_refused_and_kept(content, cause):
    put(COUNTS, content)
    with pytest.raises(UserError, match=f"counts.csv: .*{cause}"):
        watch.main(["--source", "demo", *FILES])
    assert COUNTS.read_bytes() == content.encode() and not EVENTS.exists()


def test_the_rows_of_a_zone_or_class_that_is_gone_are_kept():
    output, counts = CountsFile(COUNTS, CARRIED), (Count("", "cube", "", 0, 8, 7), Count("new", "cube", "", 0, 1, 1))
    output.finish()
    assert read_counts(COUNTS, []) == CARRIED
    output.offer(replace(result_at(0), counts=counts))
    output.finish()
    assert read_counts(COUNTS, []) == (*counts, *CARRIED[1:])


@pytest.mark.parametrize(
    ("left", "kept"),
    [(LINE + LINE[:14], 1), (LINE[:4], 0), (LINE + "\0" * 5000, 1), ("\0" * 9, 0), (LINE + LINE.strip(), 2)],
)
def test_only_half_a_line_is_cut_off(left, kept):
    check_line_file(put(EVENTS, left), EVENT_MARK)
    file = LineFile(EVENTS, EVENT_MARK, carries_on=True)
    file.write(LINE)
    file.close()
    assert EVENTS.read_text() == LINE * (kept + 1)


def test_a_line_that_half_fits_leaves_nothing_and_the_loss_is_told(monkeypatch):
    class SmallDisk(io.FileIO):
        room = 10**6

        def write(self, data):
            if self.tell() >= self.room:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            return super().write(data[: self.room - self.tell()])

    monkeypatch.setattr(io, "FileIO", SmallDisk)
    output = FrameLines(file := LineFile(FRAMES, b"{", carries_on=True), "camera")
    for SmallDisk.room, frames in ((150, [0]), (150, [0]), (10**6, [0, 2])):
        output.handle(result_at(0))
        assert [line["frame"] for line in json_lines(FRAMES)] == frames
    file.close()
    assert "lacks 1 frames" in output.loss_message and not output.trouble


@pytest.mark.needs("posix")  # on Windows, an open file cannot be renamed
def test_a_log_that_is_moved_away_starts_again():
    file = LineFile(EVENTS, EVENT_MARK, carries_on=True)
    file.write(LINE)
    older = EVENTS.rename("older.jsonl")
    file.write(LINE)
    file.close()
    assert EVENTS.read_text() == older.read_text() == LINE


@pytest.mark.needs("posix")  # on Windows, a child can only be killed
def test_a_pipe_that_nobody_reads_does_not_keep_it_alive_after_a_signal():
    script = "from teachcam.live import headless; headless.STUCK_SECONDS = 0.1; from app import watch; watch.main()"
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    os.write(writer, bytes(2**22))  # as much as fits
    os.set_blocking(writer, True)
    command = [sys.executable, "-c", script, "--source", "demo", "--jsonl", "-", "--events", str(EVENTS)]
    with subprocess.Popen(command, stdout=writer, stderr=subprocess.PIPE, text=True) as child:
        try:
            wait_for(lambda: EVENTS.exists() and EVENTS.read_bytes())
            child.terminate()
            assert child.wait(60) == 1 and "--jsonl output is stuck" in child.stderr.read()
        finally:
            child.kill()
            os.close(reader)
            os.close(writer)


def test_counts_under_two_spellings_of_one_class_are_added_up():
    put(COUNTS, ",".join(Count._fields) + "\n,Cup,,0,3,3\n,cup,,0,4,4\ndoor,Cup,left,,1,\ndoor,cup,left,,2,\n")
    assert read_counts(COUNTS, ["Cup"]) == (Count("", "Cup", "", 0, 7, 7), Count("door", "Cup", "left", None, 3))
