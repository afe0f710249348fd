"""Network cameras as they really behave: MJPEG of every framing, snapshots, pages, RTSP, logins and HLS."""

import io
import itertools
import socket
import ssl
import threading
import time
from contextlib import closing
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
import pytest
import trustme
from hypothesis import given
from hypothesis import strategies as st

from app import watch as watch_command
from teachcam import UserError, watch
from teachcam.live.capture import Capture
from teachcam.live.sources import feeds, make_source, rtsp
from teachcam.live.sources.base import LoginError, SourceError
from teachcam.live.sources.mjpeg import jpegs_in
from teachcam.pictures import encode_jpeg
from tests.live.test_streams import checks_certificates
from tests.passing_cube import passing_cube
from tests.rtsp_camera import HOST, RtspCamera, encode
from tests.support import json_lines, wait_for
from tests.web_camera import MULTIPART, WebCamera, part

HAS_RTSP_SHA_256 = int(av.__version__.split(".")[0]) >= 19


def numbered(number):
    """The number is the place of the white column."""
    picture = np.zeros((48, 96, 3), np.uint8)
    picture[:, number] = 255
    return picture


JPEGS = [encode_jpeg(numbered(number)) for number in range(3)]


def numbers_from(url, count=3, **options):
    with closing(make_source(url, **options)) as source:
        source.open()
        return next_numbers(source, count)


def next_numbers(source, count):
    return [int(wait_for(source.read).picture.mean(axis=(0, 2)).argmax()) for _ in range(count)]


def mjpeg(request):
    request.stream(map(part, JPEGS))


@pytest.fixture(scope="module")
def h264():
    return encode(map(numbered, range(30)), 100, key_every=5)


@pytest.fixture(scope="module")
def authority():
    return trustme.CA()


@pytest.fixture
def tls(authority):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert(HOST).configure_cert(context)
    return context


FRAMINGS = {
    "boundary first": part,
    "boundary last": lambda jpeg: part(jpeg).removeprefix(b"--frame\r\n") + b"--frame\r\n",
    "another boundary": lambda jpeg: b"\r\n" + part(jpeg).replace(b"--frame", b"myboundary"),
    "no length": lambda jpeg: b"--frame\nContent-type: image/jpeg\n\n" + jpeg,
    "wrong length": lambda jpeg: b"--frame\r\nContent-Length: 9\r\n\r\n" + jpeg + bytes(40),
    "bare": lambda jpeg: jpeg,
}


@pytest.mark.parametrize("framing", FRAMINGS)
@pytest.mark.parametrize(("kind", "chunked"), [(MULTIPART, True), ("multipart/mixed", False), ("image/jpeg", False)])
def test_mjpeg_gives_each_picture_without_waiting_for_the_next(framing, kind, chunked):
    if framing == "another boundary" and kind == "image/jpeg":
        kind = MULTIPART
    with WebCamera({"/": lambda request: request.stream(map(FRAMINGS[framing], JPEGS), kind, chunked)}) as camera:
        assert numbers_from(camera.url) == [0, 1, 2] and len(camera.asked) == 1


@given(st.lists(st.integers(1, 700), min_size=1), st.sampled_from(list(FRAMINGS.values())))
def test_jpegs_are_found_however_their_bytes_arrive(sizes, framing):
    with_thumbnail = b"\xff\xd8\xff\xe1%b%b%b" % ((len(JPEGS[1]) + 2).to_bytes(2), JPEGS[1], JPEGS[0][2:])
    pictures = [JPEGS[0], with_thumbnail, JPEGS[2]]
    content, size = io.BytesIO(b"".join(map(framing, pictures))), itertools.cycle(sizes)
    assert list(jpegs_in(iter(lambda: content.read(next(size)), b""))) == pictures


def test_a_jpeg_that_breaks_off_costs_no_other():
    assert list(jpegs_in([part(JPEGS[0][:-9]), part(JPEGS[1])]))[1:] == [JPEGS[1]]


@pytest.mark.parametrize(
    ("suffix", "kind"),
    [(".jpg", "image/jpeg"), (".jpg", "application/octet-stream"), (".jpg", "text/html"), (".png", "image/png")],
)
def test_a_snapshot_is_asked_for_again_and_again_but_not_without_pause(suffix, kind):
    pictures = (cv2.imencode(suffix, numbered(number))[1].tobytes() for number in range(4))
    with WebCamera({"/cgi": lambda request: request.send(next(pictures), kind)}, login="me:pw") as camera:
        started = time.perf_counter()
        assert numbers_from(f"{camera.url}/cgi?action=snapshot", 4) == [0, 1, 2, 3]
        assert time.perf_counter() - started > 2 / feeds.MAX_SNAPSHOTS_A_SECOND
        assert len(camera.asked) == 5, "only the first request needs a challenge"


@pytest.mark.parametrize("later", [None, b""], ids=["not found", "empty"])
def test_a_snapshot_that_fails_is_a_fault(later):
    with WebCamera({"/": JPEGS[0]}) as camera, closing(make_source(camera.url)) as source:
        source.open()
        camera.routes["/"] = later
        assert next_numbers(source, 1) == [0]
        with pytest.raises(SourceError, match="dropped"):
            source.read()


@pytest.mark.parametrize(
    ("page", "kind"),
    [(b'<!doctype html><img src="/stream">', "text/html"), (b"\n<HTML>", "text/plain"), (b"\x1f\x8b", "text/html")],
)
def test_a_web_page_is_called_so(page, kind):
    camera = WebCamera({"/": "/index.htm", "/index.htm": lambda request: request.send(page, kind)})
    with camera, pytest.raises(SourceError, match="a web page, and the stream's own address is needed"):
        numbers_from(camera.url)


def test_a_wrong_path_and_a_missing_scheme_are_named():
    with WebCamera({}) as camera, pytest.raises(SourceError, match="404 Not Found"):
        numbers_from(f"{camera.url}/video")
    with pytest.raises(UserError, match="starts with rtsp://") as refusal:
        make_source(f"me:SECRET@{HOST}/video")
    assert "SECRET" not in str(refusal.value)


@pytest.mark.parametrize("tcp", ["accepts", "refuses", "ignores", "hangs up"])
def test_rtsp_goes_over_udp_only_where_tcp_is_not_to_be_had(h264, tcp):
    with RtspCamera(h264, 100, tcp=tcp) as camera:
        assert numbers_from(camera.url) == [0, 1, 2]
        assert camera.transports == ["tcp" if tcp == "accepts" else "udp"]


@pytest.mark.parametrize("tcp", ["accepts", "refuses"])
def test_an_rtsp_camera_that_restarts_is_opened_again(h264, tcp):
    frames = []
    with RtspCamera(h264, 100, tcp=tcp) as camera:
        capture = Capture(make_source(camera.url), frames.append, print)
        wait_for(lambda: frames)
    wait_for(lambda: capture.fault)
    with RtspCamera(h264, 100, tcp=tcp, port=camera.port) as again:
        wait_for(lambda: not capture.fault)
        capture.stop()
        capture.join()
    assert again.transports == camera.transports


def test_a_camera_that_agrees_to_tcp_and_sends_nothing_gets_udp_next(h264, monkeypatch):
    with RtspCamera(h264, 100, tcp="stays silent") as camera, closing(make_source(camera.url)) as source:
        with monkeypatch.context() as hurried:
            hurried.setattr(rtsp, "OPEN_TIMEOUT", 1)
            hurried.setattr(rtsp, "READ_TIMEOUT", 0.1)
            source.open()
            with pytest.raises(SourceError, match="stalled"):
                source.read()
        source.close()
        source.open()
        assert next_numbers(source, 1) and camera.transports == ["tcp", "udp"]


@pytest.mark.parametrize("password", ["Tulip#Quay@77", "a/b?c", "50% +o:k&=", "pässwörd", ""])
@pytest.mark.parametrize("scheme", ["Basic", "MD5"])
def test_a_password_as_typed(h264, password, scheme):
    login = {"login": f"admin:{password}", "schemes": [scheme]}
    with WebCamera({"/live": mjpeg}, **login) as web, RtspCamera(h264, 200, **login) as other:
        assert numbers_from(f"{web.url}/live") == [0, 1, 2]
        assert numbers_from(other.url.replace("//", f"//admin:{password}@")) == [0, 1, 2]


@pytest.mark.parametrize("schemes", [["Basic"], ["SHA-256"], ["MD5-sess"], ["UNKNOWN", "MD5"], ["Basic", "SHA-256"]])
def test_http_logins_of_each_kind_try_a_wrong_password_once(schemes):
    with WebCamera({"/": mjpeg}, login="me:right", schemes=schemes) as camera:
        with pytest.raises(LoginError):
            numbers_from(camera.url.replace("right", "wrong"))
        assert camera.logins == 1
        assert numbers_from(camera.url) == [0, 1, 2]


@pytest.mark.parametrize("schemes", [["SHA-256"], ["MD5", "SHA-256"]])
def test_a_sha_256_digest_is_not_called_a_wrong_password(h264, schemes):
    with RtspCamera(h264, 100, login="me:right", schemes=schemes) as camera:
        url = camera.url.replace("//", "//me:right@")
        if HAS_RTSP_SHA_256:
            assert numbers_from(url) == [0, 1, 2]
        else:
            with pytest.raises(SourceError, match=r"SHA-256.*PyAV 19.*MD5"):
                numbers_from(url)
            assert not camera.logins


def test_a_wrong_rtsp_password_is_named(h264):
    with RtspCamera(h264, login="me:right", schemes=["SHA-256", "MD5"]) as camera, pytest.raises(LoginError):
        numbers_from(camera.url.replace("//", "//me:wrong@"))


def test_a_redirection_to_another_host_gets_no_password():
    with WebCamera({"/": mjpeg}, login="me:pw") as other:
        elsewhere = f"http://localhost:{other.server_port}/"
        with WebCamera({"/": elsewhere}, login="me:pw") as camera, pytest.raises(LoginError):
            numbers_from(camera.url)
        assert other.asked and not other.logins


@checks_certificates
def test_a_certificate_behind_a_redirection_is_named(tls):
    with WebCamera({"/": mjpeg}, tls=tls) as secure, WebCamera({"/": secure.url}) as camera:
        with pytest.raises(SourceError, match=r"certificate .* is not trusted"):
            numbers_from(camera.url)
        assert numbers_from(camera.url, trust_certificate=True) == [0, 1, 2]


def test_a_trusted_camera_over_rtsps(h264, tls):
    with RtspCamera(h264, 100, tls=tls) as camera:
        assert numbers_from(camera.url, trust_certificate=True) == [0, 1, 2]


def write_numbered(name, numbers, options=None, fps=100):
    with av.open(name, "w", options=options) as container:
        settings = {"g": "10", "sc_threshold": "0", "crf": "1", "preset": "ultrafast"}
        track = container.add_stream("libx264", fps, settings, width=96, height=48)
        for number in numbers:
            picture = numbered(number)
            picture[:8] = np.random.default_rng(number).integers(0, 256, (8, 96, 3))  # to outgrow FFmpeg's buffer
            frame = av.VideoFrame.from_ndarray(picture, format="bgr24")
            frame.pts, frame.time_base = number, Fraction(1, fps)
            container.mux(track.encode(frame))
        container.mux(track.encode())
    return Path(name).read_bytes()


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_a_file_behind_an_address_plays_at_its_own_speed(name):
    with WebCamera({"/file": write_numbered(name, range(90), fps=300)}) as camera:
        started = time.perf_counter()
        assert numbers_from(f"{camera.url}/file", 90) == list(range(90))
        assert time.perf_counter() - started > 0.29


def without_length(content):
    def answer(request):
        request.start(200, ("Content-Type", "video/x-flv"))
        request.wfile.write(content)

    return answer


def numbers_until_the_end(source):
    numbers = []
    while not source.ended:
        if frame := source.read():
            numbers.append(int(frame.picture.mean(axis=(0, 2)).argmax()))
    return numbers


@pytest.mark.parametrize(("name", "served"), [("a.mp4", bytes), ("a.ts", bytes), ("a.flv", without_length)])
def test_a_file_behind_an_address_ends_and_can_be_played_again(name, served):
    with WebCamera({"/": served(write_numbered(name, range(9)))}) as camera, closing(make_source(camera.url)) as source:
        for _ in range(2):
            source.open()
            assert numbers_until_the_end(source) == list(range(9)) and source.read() is None
            source.play_again()
            assert source.read() is None and not source.is_open


def test_watching_a_file_behind_an_address_comes_to_an_end():
    with WebCamera({"/": write_numbered("a.mp4", range(9))}) as camera:
        watch_command.main(["--source", camera.url, "--jsonl", "a.jsonl", "--duration", "20"])
        assert len(json_lines(Path("a.jsonl"))) <= 9
        assert len(list(itertools.islice(watch(camera.url), 10))) <= 9


def test_a_camera_that_hangs_up_has_not_ended():
    route = without_length(write_numbered("a.ts", range(9)))
    with WebCamera({"/": route}) as camera, closing(make_source(camera.url)) as source:
        source.open()
        with pytest.raises(SourceError, match="dropped"):
            numbers_until_the_end(source)


def test_a_file_whose_connection_drops_carries_on_from_there():
    def cut_off(request):
        request.server.routes["/"] = content
        request.start(200, ("Content-Length", len(content)))
        request.wfile.write(content[: 2 * len(content) // 3])

    content, numbers = write_numbered("a.flv", range(60), fps=200), []
    with WebCamera({"/": cut_off}) as camera:
        capture = Capture(source := make_source(camera.url), numbers.append, print)
        wait_for(lambda: source.ended)
        capture.stop()
        capture.join()
    assert [frame.picture.mean(axis=(0, 2)).argmax() for frame in numbers] == list(range(60))


def playlist(options, is_live=False):
    """The routes of five segments of ten frames each."""
    Path("hls").mkdir()
    Path("hls", "key").write_bytes(bytes(range(16)))
    Path("key.txt").write_text("key\nhls/key\n")
    write_numbered("hls/a.m3u8", range(50), {"hls_time": "0.1", "hls_list_size": "0"} | options)
    routes = {f"/hls/{path.name}": path.read_bytes() for path in Path("hls").iterdir()}
    if is_live:
        routes["/hls/a.m3u8"] = routes["/hls/a.m3u8"].replace(b"#EXT-X-ENDLIST", b"")
    return routes


@pytest.mark.parametrize(
    "options", [{}, {"hls_segment_type": "fmp4"}, {"hls_flags": "single_file"}, {"hls_key_info_file": "key.txt"}]
)
def test_hls_over_https_with_a_trusted_certificate(options, tls):
    master = b"#EXTM3U\n#EXT-X-STREAM-INF:BANDWIDTH=1000\nmoved.m3u8\n"
    routes = playlist(options) | {"/live": master, "/moved.m3u8": "/hls/a.m3u8"}
    with WebCamera(routes, tls=tls, login="me:pw") as camera:
        assert numbers_from(f"{camera.url}/live", 35, trust_certificate=True) == list(range(35))


@checks_certificates
def test_the_certificate_of_a_playlists_parts_is_checked(tls):
    routes = playlist({})
    with WebCamera(routes, tls=tls) as parts:
        whole = routes["/hls/a.m3u8"].replace(b"\na", f"\n{parts.url}/hls/a".encode())
        with WebCamera({"/": whole}) as camera, pytest.raises(SourceError, match=r"certificate .* is not trusted"):
            numbers_from(camera.url)
        assert not parts.asked


def test_only_one_quality_of_hls_is_downloaded():
    routes = playlist({})
    routes |= {path.replace("hls", "low"): content for path, content in routes.items()}
    qualities = b"".join(b"#EXT-X-STREAM-INF:BANDWIDTH=%d\n%b/a.m3u8\n" % each for each in ((1, b"low"), (9, b"hls")))
    with WebCamera(routes | {"/": b"#EXTM3U\n" + qualities}) as camera:
        assert numbers_from(f"{camera.url}/", 50) == list(range(50))
        assert sum(path.endswith("a4.ts") for path in camera.asked) == 1


def test_live_hls_starts_at_its_newest_segment_and_waits_for_the_next(monkeypatch):
    routes = playlist({}, is_live=True)
    whole = routes["/hls/a.m3u8"]
    editions = itertools.chain([whole[: whole.index(b"a3.ts") + 6]] * 3, itertools.repeat(whole))
    routes["/hls/a.m3u8"] = lambda request: request.send(next(editions))
    monkeypatch.setattr(feeds, "READ_TIMEOUT", 0)
    with WebCamera(routes) as camera:
        assert numbers_from(f"{camera.url}/hls/a.m3u8", 15) == list(range(30, 45))


def test_live_hls_repeats_no_frame_after_a_reconnection():
    with WebCamera(playlist({}, is_live=True)) as camera, closing(make_source(f"{camera.url}/hls/a.m3u8")) as source:
        source.open()
        assert next_numbers(source, 3) == [40, 41, 42]
        source.close()
        source.open()
        assert next_numbers(source, 2) == [43, 44]


def test_a_playlist_opens_no_file():
    write_numbered("secret.ts", range(10))
    listing = f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{Path('secret.ts').absolute().as_uri()}\n#EXT-X-ENDLIST\n"
    with WebCamera({"/": listing.encode()}) as camera, pytest.raises(SourceError, match="cannot be opened"):
        numbers_from(camera.url)


def test_bare_mjpeg_over_tcp_as_a_raspberry_pi_sends_it():
    def serve():
        with listener.accept()[0] as client:
            client.sendall(b"".join(JPEGS * 20))

    with socket.create_server((HOST, 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        assert numbers_from(f"tcp://{HOST}:{listener.getsockname()[1]}") == [0, 1, 2]


def test_zones_are_kept_under_the_same_key_as_before_whatever_the_password():
    assert make_source("rtsp://me:a#b@camera.example:554/ch/1?x=2").key == "rtsp://camera.example:554 9447"


def test_the_python_loop_counts_a_crossing_in_snapshots(detector):
    pictures, asked_for = list(map(encode_jpeg, passing_cube())), itertools.count()
    routes = {"/": lambda request: request.send(pictures[min(next(asked_for), len(pictures) - 1)], "image/jpeg")}
    with WebCamera(routes) as camera, closing(watch(camera.url, detector, lines={"a": [(0.5, 0), (0.5, 1)]})) as sights:
        events = (event for sight in itertools.islice(sights, 2 * len(pictures)) for event in sight.events)
        assert next(event.direction for event in events if event.event == "cross") == "right"
