"""Network cameras, against a loopback MJPEG server."""

import base64
import http.server
import ssl
import threading
import time
from contextlib import closing, nullcontext
from pathlib import Path

import pytest
import trustme
from PySide6.QtWidgets import QComboBox, QLabel

from teachcam.live.capture import Capture
from teachcam.live.sources.base import SourceError
from teachcam.live.sources.stream import Stream
from teachcam.pictures import encode_jpeg
from tests.support import click, contents, cube_frames, teachcam, until

PASSWORD = "s3cr3t"
checks_certificates = pytest.mark.needs("certificates")


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        server.logins += "Authorization" in self.headers
        while server.mode == "silent":
            time.sleep(0.02)
        if self.headers["Authorization"] != "Basic " + base64.b64encode(f"me:{PASSWORD}".encode()).decode():
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="camera"')
            self.end_headers()
            return
        self.send_response(200)
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        self.end_headers()
        while server.mode != "drop":
            if server.mode != "silent":
                head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(server.jpeg)}\r\n\r\n"
                self.wfile.write(head.encode() + server.jpeg + b"\r\n")
            time.sleep(0.05)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(request):
    """With a parameter, it has a certificate for that host from an authority of its own."""
    result = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    result.handle_error = lambda *_: None  # a client that hangs up
    result.mode, result.jpeg = "play", encode_jpeg(cube_frames(1, 640, 360)[0])
    if host := getattr(request, "param", None):
        result.authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        result.authority.issue_cert(host).configure_cert(context)
        result.socket = context.wrap_socket(result.socket, server_side=True)
    result.logins = 0
    result.url = f"{'https' if host else 'http'}://me:{PASSWORD}@127.0.0.1:{result.server_port}/video?key={PASSWORD}"
    threading.Thread(target=result.serve_forever, args=(0.01,)).start()
    yield result
    result.mode = "drop"
    result.shutdown()
    result.server_close()


def test_each_fault_is_named_and_no_password_gets_out(server, window, qtbot, home, capfd):
    live, banner, seen = window.live, window.live_page.view.fault_banner, set()

    def shows(text):
        seen.update(label.text() + label.toolTip() for label in window.findChildren(QLabel))
        seen.update(box.currentText() for box in window.findChildren(QComboBox))
        return banner.isVisible() and text in banner.text()

    def recovers():
        server.mode, before = "play", live.stats.frames_with_detections
        until(qtbot, lambda: not shows("") and live.stats.frames_with_detections > before + 2)

    live.settings.log = True
    live.recording.start()
    live.open(server.url)
    recovers()
    server.mode = "silent"
    until(qtbot, lambda: shows("stalled"))
    until(qtbot, lambda: shows("does not answer"))
    recovers()
    server.mode = "drop"
    until(qtbot, lambda: shows("dropped"))
    recovers()
    server.jpeg = b"\xff\xd8 junk \xff\xd9"
    until(qtbot, lambda: shows("damaged frame"))
    server.jpeg = encode_jpeg(cube_frames(1, 480, 360)[0])
    until(qtbot, lambda: "now gives 480×360" in window.notices.text.text())
    window.close()

    assert {path.suffix for path in contents(home)} - {".lock"} == {".mp4", ".jsonl", ".json", ".sqlite"}
    assert not any(PASSWORD.encode() in str(path).encode() + content for path, content in contents(home).items())
    assert PASSWORD not in "".join([*seen, *capfd.readouterr()])


def test_a_refused_password_is_not_tried_again_at_once(server, monkeypatch):
    source, waits = Stream(server.url.replace(PASSWORD, "mistyped")), []
    monkeypatch.setattr(source.stopping, "wait", lambda seconds: (waits.append(seconds), source.stopping.set()))
    Capture(source, print, print).join()
    assert waits[0] >= 60


def test_a_wrong_password_is_named_and_not_repeated(server):
    done = teachcam("watch", "--source", server.url.replace(PASSWORD, "mistyped"), "--out", Path("clips"))
    assert done.returncode == 1 and "refused the user name or password" in done.stderr
    assert "mistyped" not in done.stdout + done.stderr


@checks_certificates
@pytest.mark.parametrize("server", ["127.0.0.1"], indirect=True)
@pytest.mark.parametrize("scheme", ["https", "rtsps"])
def test_an_unknown_certificate_is_named_and_gets_no_password(server, scheme):
    with pytest.raises(SourceError, match=r"certificate .* is not trusted \(.*issuer.*--trust-certificate") as refusal:
        Stream(server.url.replace("https", scheme)).open()
    assert PASSWORD not in str(refusal.value) and not server.logins


@pytest.mark.needs("linux")  # other systems keep their authorities in no file
@pytest.mark.parametrize(("server", "is_right"), [("127.0.0.1", True), ("camera.example", False)], indirect=["server"])
def test_a_known_authority_is_believed_for_the_right_host_only(server, is_right, monkeypatch):
    server.authority.cert_pem.write_to_path("authority.pem")
    monkeypatch.setenv("SSL_CERT_FILE", "authority.pem")
    with (
        closing(Stream(server.url)) as source,
        nullcontext() if is_right else pytest.raises(SourceError, match="mismatch"),
    ):
        source.open()
        assert source.read().picture.shape == (360, 640, 3)


@checks_certificates
@pytest.mark.parametrize("server", ["camera.example"], indirect=True)
def test_the_window_offers_to_trust_a_certificate(server, window, qtbot):
    trust = window.live_page.source_picker.trust
    assert not trust.isVisible()
    window.live.open(server.url)
    until(qtbot, lambda: trust.isVisible() and "certificate" in window.live_page.view.fault_banner.text())
    click(qtbot, trust)
    until(qtbot, lambda: window.live.stats.frames_shown and not trust.isVisible())


@pytest.mark.parametrize("server", ["camera.example"], indirect=True)
@pytest.mark.parametrize("command", [[], ["watch", "--out", "clips"]], ids=["window", "watch"])
def test_the_command_line_can_trust_a_certificate(server, command):
    done = teachcam(*command, "--source", server.url, "--duration", 0.2, "--trust-certificate")
    assert done.returncode == 0 and server.logins
