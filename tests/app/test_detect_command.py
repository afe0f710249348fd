import json
import subprocess
import sys
from pathlib import Path

import av
import cv2
import numpy as np
import pytest
from PIL import Image

from app import detect
from teachcam import UserError
from teachcam.live.analyser import Analyser, Tuning
from teachcam.live.sources.video import read_video
from teachcam.pictures import Photo, encode_jpeg, read_picture
from tests.pictures import CASES
from tests.support import blotches, contents, cube_frames, json_lines, played, put, teachcam, write_video


def test_one_bad_file_is_reported_and_the_rest_are_done(tmp_path):
    put(tmp_path / "in" / "1 café.JPG", cube_frames(1)[0])
    put(tmp_path / "in" / "2.jpg", "no picture")
    put(tmp_path / "in" / "3.mp4", "no video")
    put(tmp_path / "in" / "10.png", np.zeros((50, 60, 3), np.uint8))
    for name in ("app.py", "train.py"):  # a user's own files must not shadow ours
        put(Path(name), "raise SystemExit(9)")
    before = contents(tmp_path / "in")

    done = teachcam("detect", tmp_path / "in", "missing.jpg", "--jsonl", "out.jsonl", "--out", tmp_path / "in")
    assert done.returncode == 1
    assert all(name in done.stderr for name in ("2.jpg", "3.mp4", "missing.jpg"))
    cube, blank = json_lines(Path("out.jsonl"))
    assert set(cube) == {"source", "frame", "width", "height", "ms", "detections"}
    assert [set(found) for found in cube["detections"]] == [{"label", "score", "box"}]
    assert (blank["width"], blank["height"], blank["detections"]) == (60, 50, [])
    assert before.items() < contents(tmp_path / "in").items()


def test_a_video_keeps_every_frame_and_its_timestamps(tmp_path):
    video = write_video(tmp_path / "clip.mp4", cube_frames(20, 640, 360), fps=10)
    assert detect.main([str(video), "--track", "--jsonl", "out.jsonl", "--out", "out"]) == 0
    lines, times = json_lines(Path("out.jsonl")), pytest.approx(np.arange(20) / 10)
    assert [line["frame"] for line in lines] == list(range(20))
    assert [line["time"] for line in lines] == times
    assert [[found["id"] for found in line["detections"]] for line in lines] == [[1]] * 20
    assert [seconds for seconds, _ in played(Path("out", "clip.mp4"))] == times


@pytest.mark.parametrize("most_ahead", [detect.MAX_PIXELS_AHEAD, 0])
def test_working_ahead_changes_no_box_and_no_order(detector, monkeypatch, most_ahead):
    monkeypatch.setattr(detect, "MAX_PIXELS_AHEAD", most_ahead)
    pictures = cube_frames(12, 640, 360)
    paths = [put(Path("in", f"{n}.jpg"), picture[: 360 - 9 * n]) for n, picture in enumerate(pictures)]
    video = write_video(Path("in", "5b.mp4"), pictures)
    assert detect.main(["in", "--jsonl", "out.jsonl"]) == 0

    analyse, tuning = Analyser(), Tuning.of(detector)
    expected = [(str(path), detector(read_picture(path)).records()) for path in paths]
    expected[6:6] = [(str(video), analyse(frame, tuning).boxes.records()) for frame in read_video(video)]
    assert sum(len(found) for _, found in expected) > 12
    assert [(line["source"], line["detections"]) for line in json_lines(Path("out.jsonl"))] == expected


def test_a_large_jpeg_is_reported_and_copied_at_its_own_size():
    put(Path("a.jpg"), cv2.resize(cube_frames(1)[0], (1920, 1080)))
    for name, more in {"plain.jsonl": [], "copied.jsonl": ["--out", "out"]}.items():
        assert detect.main(["a.jpg", "--jsonl", name, *more]) == 0
    (plain,), (copied,) = json_lines(Path("plain.jsonl")), json_lines(Path("copied.jsonl"))
    assert (plain["width"], plain["height"]) == (1920, 1080) == read_picture(Path("out", "a.jpg")).shape[1::-1]
    assert plain["detections"] == copied["detections"] != []


def test_a_cut_off_video_fails(tmp_path, capsys):
    noise = np.random.default_rng(0).integers(0, 256, (40, 64, 64, 3), np.uint8)
    video = write_video(tmp_path / "clip.mkv", list(noise), fps=10)
    put(video, video.read_bytes()[: video.stat().st_size // 3])
    assert detect.main([str(video)]) == 1
    assert "clip.mkv" in capsys.readouterr().err


def test_the_frames_after_a_damaged_one_are_still_done(tmp_path):
    jpegs = [encode_jpeg(picture) for picture in cube_frames(6, 640, 360)]
    with av.open(str(tmp_path / "a.avi"), "w") as container:
        stream = container.add_stream("mjpeg", 10, width=640, height=360, pix_fmt="yuvj420p")
        for index, jpeg in enumerate(jpegs):
            packet = av.Packet(bytes(len(jpeg)) if index == 2 else jpeg)
            packet.stream, packet.pts, packet.dts = stream, index, index
            container.mux(packet)
    assert detect.main([str(tmp_path / "a.avi"), "--jsonl", "out.jsonl"]) == 1
    assert len(json_lines(Path("out.jsonl"))) == 5


def test_a_list_of_paths_as_windows_saves_it(tmp_path):
    paths = [put(tmp_path / "pictures" / name, cube_frames(1)[0]) for name in ("é.jpg", "b.jpg")]
    listing = put(tmp_path / "list.txt", f'"{paths[0]}"\r\n\r\npictures\\b.jpg\r\n'.encode("utf-16"))
    assert detect.main([str(listing), "--jsonl", "out.jsonl"]) == 0
    assert [line["source"] for line in json_lines(Path("out.jsonl"))] == list(map(str, paths))


def test_jsonl_replaces_its_own_kind_and_nothing_else(tmp_path):
    picture = str(put(tmp_path / "a.jpg", cube_frames(1)[0]))
    for _ in range(2):
        detect.main([picture, "--jsonl", "out.jsonl"])
    assert len(json_lines(Path("out.jsonl"))) == 1
    with pytest.raises(UserError, match="never overwritten"):
        detect.main([picture, "--jsonl", picture])


def sources():
    return [Path(line["source"]).as_posix() for line in json_lines(Path("out.jsonl"))]


def test_wildcards_that_the_shell_left(capsys):
    for name in ("10.jpg", "2.jpg", "3.png", "deep/4.jpg"):
        put(Path("pics [old]", name), blotches(1))
    assert detect.main([str(Path("pics [old]", "*.jpg")), "--jsonl", "out.jsonl"]) == 0
    assert sources() == ["pics [old]/2.jpg", "pics [old]/10.jpg"]
    assert detect.main(["*.bmp", "**/?.jpg", "--jsonl", "out.jsonl"]) == 1
    assert sources() == ["pics [old]/2.jpg", "pics [old]/deep/4.jpg"]
    assert "*.bmp: no file matches" in capsys.readouterr().err


@pytest.mark.needs("posix")  # on Windows, no file can have such a name
def test_a_file_whose_name_holds_a_wildcard_wins():
    for name in ("what?.jpg", "whats.jpg"):
        put(Path(name), blotches(1))
    assert detect.main(["what?.jpg", "--jsonl", "out.jsonl"]) == 0
    assert sources() == ["what?.jpg"]


def test_all_in_a_folder_is_read_or_named(capsys):
    put(Path("in", "IMG_0001.HEIC"), (CASES / "tiled.heic").read_bytes())
    write_video(Path("in", "pi.h264"), [blotches(1)] * 3, fps=10)
    first, second = (Image.fromarray(blotches(seed)) for seed in (1, 2))
    first.save("in/moving.gif", save_all=True, append_images=[second], duration=100)
    for name in ("shot.CR3", "no-suffix", "notes.txt"):
        put(Path("in", name), "x")
    assert detect.main(["in", "--jsonl", "out.jsonl"]) == 0
    assert "in: passed over no-suffix, shot.CR3\n" in capsys.readouterr().err
    assert sources() == ["in/IMG_0001.HEIC", *["in/moving.gif"] * 2, *["in/pi.h264"] * 3]
    photo, *frames = json_lines(Path("out.jsonl"))
    assert (photo["width"], photo["height"], len(photo["detections"])) == (2048, 1536, 1)
    assert [frame["time"] for frame in frames] == [0, 0.1, 0, 0.1, 0.2]


@pytest.mark.parametrize("given", ["photos", "photos/**/*.*"])
def test_copies_show_their_source_and_are_not_taken_for_input(given, capsys):
    originals = ["photos/clip.mp4", "photos/monday/IMG_1.jpg", "photos/tuesday/IMG_1.jpg"]
    for seed, name in enumerate(originals[1:]):
        put(Path(name), blotches(seed))
    write_video(Path(originals[0]), [blotches(1)])
    for out in (["--out", "photos/marked"], ["--out", "photos/marked"], ["--out", "photos"], []):
        assert detect.main([given, *out, "--jsonl", "out.jsonl"]) == 0
        assert sources() == originals
    said = capsys.readouterr()
    assert "passed over 9 annotated copies" in said.err and str(Path("marked", "monday-IMG_1-2.jpg")) in said.out
    assert np.abs(read_picture(Path("photos/marked/tuesday-IMG_1.jpg")) - blotches(1).astype(int)).mean() < 10
    assert detect.main(["photos/marked", "--jsonl", "out.jsonl"]) == 0 and len(sources()) == 6


def test_copies_with_no_mark_are_known_by_the_folder():
    for name in ("photos/a.jpg", "photos/marked/a.jpg"):
        put(Path(name), blotches(1))
    assert detect.main(["photos", "--out", "photos/marked", "--jsonl", "out.jsonl"]) == 0
    assert sources() == ["photos/a.jpg"]


def test_a_picture_too_long_for_jpeg_is_saved_as_png():
    Image.new("RGB", (70_000, 20), "red").save("strip.png")
    assert detect.main(["strip.png", "--out", "out"]) == 0
    assert read_picture(Path("out", "strip.png")).shape == (20, 70_000, 3)


def test_no_fault_in_one_file_abandons_the_batch(monkeypatch, capsys):
    def read(path):
        if path.name == "a.jpg":
            raise MemoryError
        return Photo(path)

    monkeypatch.setattr(detect, "Photo", read)
    assert detect.main([str(put(Path(name), blotches(1))) for name in ("a.jpg", "b.jpg")]) == 1
    said = capsys.readouterr()
    assert "a.jpg: out of memory" in said.err and "b.jpg: " in said.out


def test_a_dash_puts_only_json_lines_on_standard_output(capsys):
    assert detect.main([str(put(Path("a.jpg"), blotches(1))), "missing.jpg", "--jsonl", "-"]) == 1
    said = capsys.readouterr()
    assert [json.loads(line)["source"] for line in said.out.splitlines()] == ["a.jpg"]
    assert "a.jpg: " in said.err and "missing.jpg" in said.err
    assert not Path("-").exists()


def test_a_closed_pipe_ends_it_quietly():
    write_video(Path("long.mp4"), [blotches(1, (64, 16))] * 2000)  # more lines than a pipe holds
    command = [sys.executable, "-m", "app.detect", "long.mp4", "--jsonl", "-"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        assert json.loads(process.stdout.readline())["frame"] == 0
        process.stdout.close()
        complaint = process.stderr.read()
    assert (process.returncode, complaint) == (0, "")
