from contextlib import closing, suppress
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
import pytest
from av.stream import Disposition

from app import detect, watch
from teachcam import UserError
from teachcam.dataset.editing.workspace import Workspace
from teachcam.labelling.importing import import_files
from teachcam.live.frames import Frame
from teachcam.live.sources.base import FrameError, SourceError
from teachcam.live.sources.decoding import deferred, upright
from teachcam.live.sources.stills import Stills
from teachcam.live.sources.video import Video, read_video
from teachcam.live.sources.video_file import VideoFile
from teachcam.pictures.tones import HLG, PQ, tone_mapped
from tests.pictures import CASES
from tests.support import blotches, json_lines, played, put, write_video

KINDS = [
    ("a.mp4", "libx264", {"movflags": "faststart"}),
    ("a.mkv", "libx264", {}),
    ("a.avi", "mpeg4", {}),
    ("a.flv", "flv", {}),
]


def film(name, codec="libx264", options=None, sound_seconds=0, ticks=range(30), title=None):
    """Noise at 10 fps, so that a share of the bytes is that share of the time."""
    rng = np.random.default_rng(0)
    with av.open(name, "w", options=options) as container:
        if title:
            container.metadata["title"] = title
        video = container.add_stream(codec, 10, width=64, height=64)
        if sound_seconds:
            audio = container.add_stream("mp3", 22050, layout="mono")
            silence = av.AudioFrame.from_ndarray(np.zeros((1, 22050 * sound_seconds), np.int16), layout="mono")
            silence.sample_rate, silence.pts = 22050, 0
            container.mux(audio.encode(silence) + audio.encode())
        for tick in ticks:
            frame = av.VideoFrame.from_ndarray(rng.integers(0, 256, (64, 64, 3), np.uint8), format="bgr24")
            frame.pts, frame.time_base = tick, Fraction(1, 10)
            container.mux(video.encode(frame))
        container.mux(video.encode())
    return Path(name)


def cut(path, share):
    return put(path, path.read_bytes()[: int(share * path.stat().st_size)])


def times_and_fault(times):
    seen = []
    try:
        seen.extend(times)
    except FrameError as error:
        return seen, str(error)
    return seen, ""


@pytest.mark.parametrize(("name", "codec", "options"), KINDS)
def test_decoding_on_several_threads_loses_no_frame_and_no_complaint(name, codec, options):
    whole, rng, faults = film(name, codec, options).read_bytes(), np.random.default_rng(0), []
    for start in rng.integers(len(whole) // 4, len(whole), 12):
        for rest in (b"", b"\xff" * 3000 + whole[start + 3000 :]):
            path = put(Path(name), whole[:start] + rest)
            with closing(VideoFile(path)) as video:
                expected = times_and_fault(seconds for seconds, _ in video.decoded())
            assert times_and_fault(frame.position for frame in read_video(path)) == expected
            faults.append(expected[1])
    assert any(faults)


@pytest.mark.parametrize("size", [(1280, 720), (322, 182), (64, 48)])
@pytest.mark.parametrize("codec", ["libx264", "mjpeg"])
def test_a_thumbnail_from_the_planes_is_the_pictures_own(size, codec):
    with av.open("a.avi", "w") as container:
        stream = container.add_stream(codec, 10, width=size[0], height=size[1])
        stream.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        patches = np.random.default_rng(0).integers(30, 225, (3, 4, 3), np.uint8)
        container.mux(stream.encode(av.VideoFrame.from_ndarray(cv2.resize(patches, size), "bgr24")) + stream.encode())
    with av.open("a.avi") as container:
        decoded = next(container.decode())
    quick, whole = Frame(deferred(decoded, 1), 0), Frame(upright(decoded), 0)
    assert np.abs(quick.thumbnail().astype(int) - whole.thumbnail()).mean() < 3
    assert "picture" not in vars(quick)
    assert quick.size == whole.size and (quick.picture == whole.picture).all()


@pytest.mark.parametrize(("name", "codec", "options"), KINDS)
@pytest.mark.parametrize("share", [0.3, 0.88])
def test_a_cut_off_video_gives_its_frames_and_then_says_so(name, codec, options, share):
    frames = []
    with pytest.raises(UserError, match=rf"{name}: cut off after \d\.\d s of 3\.\d s"):
        frames.extend(read_video(cut(film(name, codec, options), share)))
    assert 0 < len(frames) < 30


def test_an_mp4_that_has_lost_its_index_is_refused():
    with pytest.raises(UserError, match=r"a\.mp4: .*cut off"):
        next(read_video(cut(film("a.mp4"), 0.88)))


@pytest.mark.parametrize(
    ("name", "codec", "options"), [*KINDS, ("a.ts", "libx264", {}), ("b.mkv", "libx264", {"live": "1"})]
)
def test_a_whole_video_is_not_called_cut_off(name, codec, options):
    assert len(list(read_video(film(name, codec, options, sound_seconds=6)))) == 30
    assert len(list(read_video(film(name, codec, options, ticks=[0, 1, 2, 30, 31, 80])))) == 6


def test_sound_that_runs_on_as_another_program_saved_it():
    assert len(list(read_video(CASES / "talk.mkv"))) == 10


@pytest.mark.parametrize("name", ["a.mkv", "a.avi"])
def test_a_title_that_is_not_utf8(name):
    path = film(name, "mpeg4", ticks=range(3), title="cafX")
    assert len(list(read_video(put(path, path.read_bytes().replace(b"cafX", "café".encode("latin-1")))))) == 3


def test_hdr_video_keeps_its_colours():
    picture = next(read_video(CASES / "hlg.mov")).picture.astype(int)
    assert picture[30, 50] == pytest.approx([30, 30, 220], abs=12)
    assert picture[5, 5] == pytest.approx([90, 90, 90], abs=4)


def test_pq_video_keeps_its_colours():
    # (220, 30, 30) is 89.8, 11.0 and 3.5 nits in BT.2020's primaries.
    frame = av.VideoFrame.from_ndarray(np.full((16, 16, 3), (127, 78, 57), np.uint8), format="rgb24")
    frame.color_trc = PQ
    assert upright(frame)[8, 8].tolist() == pytest.approx([30, 30, 220], abs=8)


@pytest.mark.parametrize(("curve", "paper_white"), [(HLG, 191), (PQ, 148)])
def test_highlights_stay_brighter_than_paper(curve, paper_white):
    greys = tone_mapped(np.repeat(np.arange(256, dtype=np.uint8), 3).reshape(1, 256, 3), curve)[0, :, 1].astype(int)
    assert (np.diff(greys) >= 0).all()
    assert greys[0] == 0 and 220 < greys[paper_white] < 240 and greys[-1] > 248


def test_wide_pixels_are_made_square():
    assert next(read_video(CASES / "cctv.mp4")).picture.shape == (120, 200, 3)
    source = Video(CASES / "cctv.mp4")
    source.open()
    assert source.read().picture.shape == (120, 200, 3)
    source.close()


@pytest.mark.parametrize(("name", "cause"), [("IMG_0001", r"rename it to end in \.heic"), ("a.DNG", "RAW")])
def test_a_photo_is_never_read_as_a_tile_or_a_thumbnail(name, cause):
    with pytest.raises(UserError, match=cause):
        next(read_video(put(Path(name), (CASES / "tiled.heic").read_bytes())))


def test_a_slide_show_names_what_it_leaves_out():
    put(Path("in", "b.nef"), "x")
    write_video(Path("in", "clip.mp4"), [blotches(1)])
    with pytest.raises(SourceError, match=r"no pictures.*b\.nef, clip\.mp4"):
        Stills(Path("in")).open()
    put(Path("in", "a.jpg"), blotches(1))
    source = Stills(Path("in"))
    source.open()
    with pytest.raises(FrameError, match=r"passed over b\.nef, clip\.mp4.*open a video by itself"):
        source.read()
    source.step(1)
    assert source.read().picture.shape == (120, 200, 3)


def test_import_takes_heic_whole_and_names_what_it_could_not_take():
    put(Path("in", "IMG_0001.HEIC"), (CASES / "tiled.heic").read_bytes())
    put(Path("in", "b.nef"), "x")
    cut(film("in/cut.mkv"), 0.3)
    Path("set").mkdir()
    workspace = Workspace(Path("set"))
    left_out, short = import_files(workspace, [Path("in")], lambda items, *_: items)
    assert "passed over b.nef" in left_out and "cut.mkv: cut off" in short
    photo, *frames = sorted(Path("set", "images").iterdir(), key=lambda path: path.name.lower())
    assert photo.read_bytes() == (CASES / "tiled.heic").read_bytes() and frames


def test_watch_says_that_a_video_is_cut_off():
    with pytest.raises(UserError, match=r"a\.mkv: cut off"):
        watch.main(["--source", str(cut(film("a.mkv"), 0.88)), "--out", "clips"])


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_all_eight_orientations(name, mirrored, turns):
    stored = blotches(1, (96, 64))
    with av.open(name, "w") as container:
        video = container.add_stream("libx264", 10, {"crf": "1"}, width=96, height=64)
        video.set_display_rotation(90 * turns, hflip=mirrored)
        container.mux(video.encode(av.VideoFrame.from_ndarray(stored, format="bgr24")) + video.encode())
    shown = np.rot90(stored, turns)[:, :: -1 if mirrored else 1]
    picture = next(read_video(Path(name))).picture
    assert picture.shape == shown.shape and np.abs(picture.astype(int) - shown).mean() < 8


def add_track(container, codec, numbers, size=(64, 48), first_tick=0, options=None):
    """Its packets, at 10 fps. A frame's number is the place of its white column."""
    track = container.add_stream(codec, 10, options, width=size[0], height=size[1])
    track.codec_context.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"

    def packets():
        for tick, number in enumerate(numbers, first_tick):
            picture = np.zeros((size[1], size[0], 3), np.uint8)
            picture[:, number] = 255
            frame = av.VideoFrame.from_ndarray(picture, format="bgr24")
            frame.pts, frame.time_base = tick, Fraction(1, 10)
            yield from track.encode(frame)
        yield from track.encode()

    return track, packets()


def joined(name, first_seconds, codec="libx264", track_ids=()):
    """Recordings of 2 s each, as `cat` joins them."""
    content = b""
    for part, seconds in enumerate(first_seconds):
        with av.open(name, "w", options={"mpegts_start_pid": str(track_ids[part])} if track_ids else {}) as container:
            numbers, options = (
                range(20 * part, 20 * part + 20),
                {"g": "5", "bf": str(0 if codec == "mjpeg" else (2, 0, 2)[part])},
            )
            container.mux(list(add_track(container, codec, numbers, first_tick=10 * seconds, options=options)[1]))
        content += Path(name).read_bytes()
    return put(Path(name), content)


def number_of(frame):
    return frame.picture.mean(axis=(0, 2)).argmax()


@pytest.mark.parametrize(
    ("name", "codec", "first_seconds"),
    [
        ("a.ts", "libx264", (1, 1, 1)),
        ("a.ts", "libx264", (500, 3, 9000)),
        ("a.ts", "libx264", (1, 3, 5)),
        ("a.m2ts", "libx264", (7, 1)),
        ("a.mpg", "mpeg2video", (1, 1)),
        ("a.mkv", "mjpeg", (1, 1)),
        ("a.flv", "libx264", (0, 0, 0)),
        ("a.flv", "libx264", (50, 3)),
    ],
)
def test_joined_recordings_follow_each_other(name, codec, first_seconds):
    frames = list(read_video(joined(name, first_seconds, codec)))
    assert [number_of(frame) for frame in frames] == list(range(20 * len(first_seconds)))
    assert [frame.position for frame in frames] == pytest.approx([n / 10 for n in range(len(frames))], abs=0.01)


def test_joined_recordings_may_number_their_tracks_differently():
    frames = []
    with suppress(FrameError):  # FFmpeg loses the frame before the join
        frames.extend(read_video(joined("a.ts", (1, 1), track_ids=(256, 300))))
    assert {number_of(frame) for frame in frames} >= set(range(40)) - {19}


def test_a_short_gap_between_joined_recordings_is_kept():
    assert list(read_video(joined("a.ts", (1, 8))))[20].position == pytest.approx(7)


def test_the_copy_of_joined_recordings_is_as_long_as_they_are():
    detect.main([str(joined("day.ts", (1, 1))), "--jsonl", "day.jsonl", "--out", "out"])
    times = pytest.approx([n / 10 for n in range(40)], abs=0.01)
    assert [line["time"] for line in json_lines(Path("day.jsonl"))] == times
    assert [seconds for seconds, _ in played(Path("out", "day.mp4"))] == times


@pytest.mark.parametrize("first_seconds", [(1,), (1, 1)])
def test_the_length_is_known_after_closing(first_seconds):
    video = VideoFile(joined("a.ts", first_seconds))
    video.close()
    assert video.seconds == pytest.approx(2 * len(first_seconds))


@pytest.mark.parametrize("name", ["a.ts", "a.flv"])
def test_joined_recordings_can_be_sought_and_stepped_in(name):
    source = Video(joined(name, (500, 3, 3)))
    source.open()
    assert source.length == pytest.approx(5.9)
    for number in (47, 3, 20, 59, 0, 39):
        source.seek(number / 10)
        assert number_of(source.read()) == number and source.position == pytest.approx(number / 10)
    for step, number in ((1, 40), (1, 41), (-1, 40), (-1, 39)):
        source.step(step)
        assert number_of(source.read()) == number
    source.close()


@pytest.mark.parametrize("name", ["a.mp4", "a.mov", "a.mkv", "a.avi"])
@pytest.mark.parametrize("default", ["neither", "still", "film"])
def test_the_film_is_read_and_not_a_still_before_it(name, default):
    with av.open(name, "w") as container:
        still, picture = add_track(container, "mjpeg", [200], (320, 240))
        moving, frames = add_track(container, "mpeg4", range(12))
        if default != "neither":
            (still if default == "still" else moving).disposition = Disposition.default
        container.mux([*picture, *frames])
    assert [number_of(frame) for frame in read_video(Path(name))] == list(range(12))


def test_the_film_is_read_and_not_its_cover():
    assert len(list(read_video(CASES / "cover-first.mp4"))) == 36
