"""An RTSP camera on loopback that loops H.264 which was encoded beforehand, so that playing costs almost nothing."""

import base64
import contextlib
import hashlib
import itertools
import re
import socket
import socketserver
import struct
import threading
import time
from fractions import Fraction
from http.client import parse_headers
from typing import NamedTuple
from urllib.request import parse_http_list, parse_keqv_list

import av

HOST = "127.0.0.1"
PAYLOAD_BYTES, PAYLOAD_TYPE, CLOCK_RATE = 1400, 96, 90000
REALM, NONCE = "camera", "5ae62bb6"
SDP = (
    f"v=0\r\no=- 1 1 IN IP4 {HOST}\r\ns=camera\r\nc=IN IP4 {HOST}\r\nt=0 0\r\nm=video 0 RTP/AVP {PAYLOAD_TYPE}\r\n"
    f"a=rtpmap:{PAYLOAD_TYPE} H264/{CLOCK_RATE}\r\na=fmtp:{PAYLOAD_TYPE} packetization-mode=1\r\na=control:track\r\n"
)


class Encoded(NamedTuple):
    is_key: bool
    payloads: list[bytes]


def encode(pictures, fps=30, key_every=15):
    """BGR pictures, from any iterable, as an `RtspCamera` plays them."""
    codec, packets = av.CodecContext.create("libx264", "w"), []
    codec.pix_fmt, codec.time_base, codec.gop_size = "yuv420p", Fraction(1, fps), key_every
    codec.options = {"preset": "ultrafast", "tune": "zerolatency", "threads": "1"}
    for index, picture in enumerate(pictures):
        if not index:
            codec.height, codec.width = picture.shape[:2]
        frame = av.VideoFrame.from_ndarray(picture, format="bgr24")
        frame.pts = index
        packets += codec.encode(frame)
    return [Encoded(packet.is_keyframe, list(_payloads(bytes(packet)))) for packet in packets + codec.encode()]


def _payloads(annex_b):
    """RFC 6184: a NAL unit goes whole, or in FU-A fragments."""
    for unit in re.split(b"\0{2,3}\1", annex_b)[1:]:
        if len(unit) <= PAYLOAD_BYTES:
            yield unit
            continue
        starts = range(1, len(unit), PAYLOAD_BYTES)
        for start in starts:
            marks = (start == starts[0]) << 7 | (start == starts[-1]) << 6
            yield bytes([unit[0] & 0xE0 | 28, marks | unit[0] & 0x1F]) + unit[start : start + PAYLOAD_BYTES]


def challenge(scheme):
    """`scheme` is Basic, or a digest's algorithm."""
    if scheme == "Basic":
        return f'Basic realm="{REALM}"'
    return f'Digest realm="{REALM}", nonce="{NONCE}", qop="auth", algorithm={scheme}'


def is_admitted(authorization, method, login, schemes):
    kind, _, credentials = (authorization or "").partition(" ")
    if kind != "Digest":
        return "Basic" in schemes and credentials == base64.b64encode(login.encode()).decode()
    fields = parse_keqv_list(parse_http_list(credentials))
    algorithm = fields.get("algorithm", "MD5")

    def digest(*parts):
        return hashlib.new(algorithm.removesuffix("-sess").replace("-", ""), ":".join(parts).encode()).hexdigest()

    user, _, password = login.partition(":")
    secret, request = digest(user, REALM, password), digest(method, fields["uri"])
    if algorithm.endswith("-sess"):
        secret = digest(secret, NONCE, fields["cnonce"])
    right = digest(secret, NONCE, fields["nc"], fields["cnonce"], "auth", request)
    return algorithm in schemes and fields["response"] == right


class RtspCamera(socketserver.ThreadingTCPServer):
    """Serves inside a `with` block, whose end cuts every connection.

    Frame n of the endless loop is due at `began + n / fps`, by `time.monotonic`. `began` is the first PLAY unless it is
    given, and a client joins at the next key frame. To restart a camera, make another with the same `port` and `began`.
    Asked for TCP, it "accepts", "refuses" with 461, "ignores" that and names UDP, "hangs up" or "stays silent".
    """

    allow_reuse_address = daemon_threads = True

    def __init__(self, frames, fps=30, *, port=0, began=None, tcp="accepts", login="", schemes=("Basic",), tls=None):
        super().__init__((HOST, port), _Session)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.frames, self.fps, self.began = frames, fps, began
        self.tcp, self.login, self.schemes = tcp, login, schemes
        self.port = self.server_address[1]
        self.url = f"{'rtsps' if tls else 'rtsp'}://{HOST}:{self.port}/live"
        self.played: list[range] = []  # for each PLAY, the numbers of the frames that were sent
        self.transports: list[str] = []  # and "tcp" or "udp"
        self.logins = 0  # requests that came with a password
        self.clients = set()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
        for client in list(self.clients):
            with contextlib.suppress(OSError):
                client.shutdown(socket.SHUT_RDWR)


class _Session(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self):
        self._ended, self._writing, self._udp_port = threading.Event(), threading.Lock(), None
        self.server.clients.add(self.connection)
        with contextlib.suppress(OSError), socket.socket(type=socket.SOCK_DGRAM) as self._udp:
            self._udp.bind((HOST, 0))
            while first := self.rfile.peek(1)[:1]:
                if first == b"$":  # a receiver's report
                    self.rfile.read(int.from_bytes(self.rfile.read(4)[2:]))
                else:
                    self._answer(*self.rfile.readline().decode().split()[:2], parse_headers(self.rfile))
        self._ended.set()
        self.server.clients.discard(self.connection)

    def _answer(self, method, url, headers):
        camera, status, lines, body = self.server, "200 OK", ["Session: 1"], ""
        camera.logins += "Authorization" in headers
        if camera.login and not is_admitted(headers["Authorization"], method, camera.login, camera.schemes):
            status, lines = "401 Unauthorized", [f"WWW-Authenticate: {challenge(each)}" for each in camera.schemes]
        elif method == "OPTIONS":
            lines = ["Public: OPTIONS, DESCRIBE, SETUP, PLAY, TEARDOWN"]
        elif method == "DESCRIBE":
            lines, body = ["Content-Type: application/sdp", f"Content-Base: {url}/", f"Content-Length: {len(SDP)}"], SDP
        elif method == "SETUP":
            status, lines = self._set_up(headers["Transport"])
        self._write("\r\n".join([f"RTSP/1.0 {status}", f"CSeq: {headers['CSeq']}", *lines, "", body]).encode())
        if method == "PLAY" and status == "200 OK":
            threading.Thread(target=self._play, daemon=True).start()

    def _set_up(self, asked):
        habit = self.server.tcp if "TCP" in asked else "ignores"
        if habit == "hangs up":
            raise ConnectionAbortedError
        if habit == "refuses":
            return "461 Unsupported Transport", []
        if habit in ("accepts", "stays silent"):
            return "200 OK", ["Session: 1", "Transport: RTP/AVP/TCP;unicast;interleaved=0-1"]
        port = self._udp_port = int(match[1]) if (match := re.search(r"client_port=(\d+)", asked)) else 0
        ports = f"client_port={port}-{port + 1};server_port={self._udp.getsockname()[1]}"
        return "200 OK", ["Session: 1", f"Transport: RTP/AVP;unicast;{ports}"]

    def _write(self, content):
        with self._writing:
            self.connection.sendall(content)

    def _play(self):
        camera, sequence = self.server, itertools.count()
        frames, now = camera.frames, time.monotonic()
        camera.began = now if camera.began is None else camera.began
        numbers = itertools.count(max(0, int((now - camera.began) * camera.fps)))
        first, session = next(n for n in numbers if frames[n % len(frames)].is_key), len(camera.played)
        camera.played.append(range(first, first))
        camera.transports.append("tcp" if self._udp_port is None else "udp")
        with contextlib.suppress(OSError):
            for number in itertools.count(first):
                if self._ended.wait(camera.began + number / camera.fps - time.monotonic()):
                    return
                payloads, stamp = frames[number % len(frames)].payloads, int(number * CLOCK_RATE / camera.fps) % 2**32
                packets = []
                for count, payload in enumerate(payloads, 1):
                    kind = (count == len(payloads)) << 7 | PAYLOAD_TYPE
                    packets.append(struct.pack(">BBHII", 0x80, kind, next(sequence) % 2**16, stamp, 1) + payload)
                self._send(packets)
                camera.played[session] = range(first, number + 1)

    def _send(self, packets):
        if self._udp_port is not None:
            for packet in packets:
                self._udp.sendto(packet, (HOST, self._udp_port))
        elif self.server.tcp != "stays silent":
            self._write(b"".join(b"$\0" + len(packet).to_bytes(2) + packet for packet in packets))
