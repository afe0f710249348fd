"""The inputs of `benchmarks.doors`. Each is made when it is first asked for, and then kept."""

import itertools
import subprocess
import tempfile
from pathlib import Path

import av
import cv2
import numpy as np

from teachcam.boxes import Box
from teachcam.dataset.formats import voc
from teachcam.live.sources.video import read_video
from teachcam.pictures import encode_jpeg, files_under, read_picture
from teachcam.synthesis.cube.scenes import DemoScene
from tests import fakecam
from tests.still_scenes import FPS, HEIGHT, SENSORS, WIDTH, with_cube
from tests.support import TEACHCAM

LARGE_PHOTOS, CLIP_FRAMES, STILL_FRAMES, RENDERED_FRAMES = 40, 300, 60, 40  # that differ; more repeat them
PHOTO_SIZE, VIDEO_SIZE = (4000, 3000), (1920, 1080)
BITS_A_SECOND = 12_000_000


class Inputs:
    def __init__(self, data, folder):
        self._data, self.folder = data, folder
        self.labelled = data / "cubes-mixed"
        folder.mkdir(parents=True, exist_ok=True)

    def _kept(self, name, make):
        if not (path := self.folder / name).exists():
            with tempfile.TemporaryDirectory(dir=self.folder) as scratch:
                make(Path(scratch, name))
                Path(scratch, name).rename(path)
        return path

    def taught_model(self):
        """It knows cubes by the general finder and the second look alone, so it has something to look at."""
        command = [*TEACHCAM, "teach", self.labelled, "--out"]
        run = self._kept("taught", lambda path: subprocess.run([*command, path], check=True, stdout=subprocess.DEVNULL))
        return run / "model.onnx"

    def frames(self):
        scene = DemoScene()
        pictures = (scene.at(number / 4)[0] for number in range(RENDERED_FRAMES))
        return self._kept("frames.npy", lambda path: np.save(path, list(pictures)))

    def large_photos(self, count):
        def make(folder):
            folder.mkdir()
            photos = files_under(self._data / "cubes-mixed" / "images")
            pictures = map(read_picture, photos[:: len(photos) // LARGE_PHOTOS][:LARGE_PHOTOS])
            for number, picture in enumerate(_enlarged(pictures, PHOTO_SIZE)):
                (folder / f"{number}.jpg").write_bytes(encode_jpeg(picture, 92))

        return self._linked(f"large-{count}", files_under(self._kept("large", make)), count)

    def small_photos(self, count):
        """Half of them show a cube."""

        def make(folder):
            folder.mkdir()
            sets = (files_under(self._data / name) for name in ("cubes-mixed", "everyday"))
            for number, photo in enumerate(itertools.chain(*zip(*sets, strict=False))):
                (folder / f"{number}.jpg").write_bytes(encode_jpeg(read_picture(photo), 90))

        return self._linked(f"small-{count}", files_under(self._kept("small", make)), count)

    def _linked(self, name, files, count):
        def make(folder):
            folder.mkdir()
            for number, file in zip(range(count), itertools.cycle(files)):
                (folder / f"{number}.jpg").hardlink_to(file)

        return self._kept(name, make)

    def video(self, frames):
        def make(path):
            clip = itertools.islice(read_video(self._data / "videos" / "cube-on-desk.mp4"), CLIP_FRAMES)
            _encode(path, _enlarged((frame.picture for frame in clip), VIDEO_SIZE), VIDEO_SIZE, {})

        return self._kept(f"video-{frames}.mp4", lambda path: _repeat(self._kept("video.mp4", make), path, frames))

    def stream(self, seconds):
        def make(path):
            pictures = (cv2.imdecode(jpeg, cv2.IMREAD_COLOR) for jpeg in _still_jpegs())
            _encode(path, pictures, (WIDTH, HEIGHT), {"tune": "zerolatency"})  # a camera sends no B-frames

        clip = self._kept("stream.mkv", make)
        return self._kept(f"stream-{seconds}.mkv", lambda path: _repeat(clip, path, seconds * FPS))

    def camera_environment(self):
        def make(folder):
            (mode := folder / "video0" / f"0_MJPG_{WIDTH}x{HEIGHT}_{FPS}").mkdir(parents=True)
            for number, jpeg in enumerate(_still_jpegs()):
                (mode / f"{number:03}").write_bytes(jpeg)
            fakecam.FakeCamera(folder / "video0").set("plugged", True)
            fakecam.build(folder)

        folder = self._kept("camera", make)
        return {"LD_PRELOAD": str(folder / "fakecam.so"), "FAKECAM_DIR": str(folder)}

    def dataset(self, count):
        """Labelled pictures, which are tiny, as adding a frame reads none of them."""

        def make(folder):
            jpeg, boxes = encode_jpeg(np.zeros((48, 64, 3), np.uint8)), [Box("cube", (8, 8, 40, 40))]
            for name in ("images", "annotations"):
                (folder / name).mkdir(parents=True)
            for number in range(count):
                (picture := folder / "images" / f"take{number // 100:03}_{number:05}.jpg").write_bytes(jpeg)
                (folder / "annotations" / f"{picture.stem}.xml").write_bytes(voc.to_xml(picture, (64, 48), boxes))

        return self._kept(f"dataset-{count}", make)


def _enlarged(pictures, size):
    """Cropped to the shape, and with a sensor's grain, without which they would be too easy to decode."""
    rng, margin = np.random.default_rng(0), 64
    grain = rng.integers(-5, 6, (size[1] + margin, size[0] + margin, 1), np.int8).repeat(3, axis=2)
    for picture in pictures:
        height, width = picture.shape[:2]
        across, down = size[:: 1 if width >= height else -1]
        scale, (top, left) = min(width / across, height / down), rng.integers(margin, size=2)
        middle = cv2.getRectSubPix(picture, (int(across * scale), int(down * scale)), (width / 2, height / 2))
        noise = grain[top : top + size[1], left : left + size[0]].reshape(down, across, 3)
        yield cv2.add(cv2.resize(middle, (across, down), interpolation=cv2.INTER_CUBIC), noise, dtype=cv2.CV_8U)


def _still_jpegs():
    picture = with_cube()
    return (SENSORS["ordinary"].jpeg(picture, number) for number in range(STILL_FRAMES))


def _encode(path, pictures, size, options):
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", rate=FPS, options={"preset": "veryfast", "g": str(FPS)} | options)
        stream.width, stream.height, stream.bit_rate = *size, BITS_A_SECOND
        for picture in pictures:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, format="bgr24")))
        container.mux(stream.encode())


def _repeat(clip, path, frames):
    """Without encoding it again."""
    with av.open(clip) as source, av.open(path, "w") as container:
        track = source.streams.video[0]
        stream = container.add_stream_from_template(track)
        packets = [packet for packet in source.demux(track) if packet.size]
        times, ticks = [(packet.pts, packet.dts) for packet in packets], round(len(packets) / FPS / track.time_base)
        for number in range(frames):
            turn, place = divmod(number, len(packets))
            packet = av.Packet(bytes(packets[place]))
            packet.pts, packet.dts = (stamp + turn * ticks for stamp in times[place])
            packet.time_base, packet.is_keyframe, packet.stream = track.time_base, packets[place].is_keyframe, stream
            container.mux(packet)
