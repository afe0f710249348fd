"""A camera's web server on loopback, which answers each path as it is told to."""

import http.server
import re
import threading

from tests.rtsp_camera import HOST, challenge, is_admitted

MULTIPART = "multipart/x-mixed-replace; boundary=frame"


def part(jpeg):
    return b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n" % (len(jpeg), jpeg)


class WebCamera(http.server.ThreadingHTTPServer):
    """`routes` maps a path to a file's bytes, to an address to redirect to, or to a function of the `Request`."""

    def __init__(self, routes, *, login="", schemes=("Basic",), tls=None, host=HOST):
        super().__init__((HOST, 0), Request)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.routes, self.login, self.schemes = routes, login, schemes
        self.url = f"{'https' if tls else 'http'}://{login}{'@' * bool(login)}{host}:{self.server_port}"
        self.asked, self.logins = [], 0
        self.closing = threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """A client that hangs up."""


class Request(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        camera, self.close_connection = self.server, True
        camera.asked.append(self.path)
        camera.logins += "Authorization" in self.headers
        route = camera.routes.get(self.path.partition("?")[0])
        if camera.login and not is_admitted(self.headers["Authorization"], "GET", camera.login, camera.schemes):
            self.start(401, *(("WWW-Authenticate", challenge(scheme)) for scheme in camera.schemes))
        elif route is None:
            self.start(404)
        elif isinstance(route, str):
            self.start(302, ("Location", route))
        elif isinstance(route, bytes):
            self.send(route)
        else:
            route(self)

    def start(self, status, *headers):
        self.send_response(status)
        for header in (*headers, ("Connection", "close")):
            self.send_header(*header)
        self.end_headers()

    def send(self, content, kind="application/octet-stream"):
        if wanted := re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", "")):
            content = content[int(wanted[1]) : int(wanted[2] or len(content)) + 1]
        headers = ("Content-Type", kind), ("Content-Length", len(content)), ("Accept-Ranges", "bytes")
        self.start(206 if wanted else 200, *headers)
        self.wfile.write(content)

    def stream(self, pieces, kind=MULTIPART, chunked=False):
        """Then the connection stays open, with nothing more to come."""
        self.start(200, ("Content-Type", kind), *[("Transfer-Encoding", "chunked")] * chunked)
        for piece in pieces:
            self.wfile.write(b"%x\r\n%b\r\n" % (len(piece), piece) if chunked else piece)
        self.server.closing.wait()

    def log_message(self, *_):
        pass
