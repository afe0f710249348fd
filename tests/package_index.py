"""A package index on loopback, with tiny wheels that stand in for the trainer's."""

import hashlib
import http.server
import io
import threading
import zipfile

import numpy as np

WEIGHT = np.random.default_rng(0).bytes(3_000_000)


def wheel(name, version, *needs, files=None):
    """Its file name, content and metadata."""
    info = f"{name.replace('-', '_')}-{version}.dist-info"
    metadata = "\n".join(["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"])
    metadata += "".join(f"\nRequires-Dist: {need}" for need in needs) + "\n"
    files = {f"{name.replace('-', '_')}/__init__.py": f"__version__ = {version!r}"} | (files or {})
    files |= {f"{info}/METADATA": metadata, f"{info}/RECORD": ""}
    files[f"{info}/WHEEL"] = "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for path, text in files.items():
            archive.writestr(path, text)
    return f"{info.removesuffix('.dist-info')}-py3-none-any.whl", content.getvalue(), metadata.encode()


class _Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        index, name = self.server, self.path.strip("/").rpartition("/")[2].replace("%2B", "+")
        start = int(self.headers.get("Range", "bytes=0-")[6:-1])
        content = index.page_of(name) if self.path.startswith("/simple") else index.files.get(name)
        is_refused = index.login and self.headers.get("Authorization") != index.login
        self.send_response(401 if is_refused else 404 if not content else 206 if start else 200)
        content = b"" if is_refused or not content else content
        self.send_header("Content-Type", "text/html")
        self.send_header("Content-Length", str(len(content) - start))
        self.end_headers()
        if self.command == "GET":
            is_ours = name.endswith(".whl") and "urllib" in self.headers["User-Agent"]
            if is_ours:
                index.resumable.append((name, start))
            self.wfile.write(content[start : index.cut_at if is_ours else None])

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


class PackageIndex(http.server.ThreadingHTTPServer):
    def __init__(self, *wheels):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.files, self.resumable = {}, []  # the second has each request for a wheel that was not pip's
        self.cut_at = self.login = None
        self.url = f"http://127.0.0.1:{self.server_port}/simple"
        self.add(*wheels)
        threading.Thread(target=self.serve_forever, args=(0.01,)).start()

    def add(self, *wheels):
        for name, content, metadata in wheels:
            self.files |= {name: content, f"{name}.metadata": metadata}

    def page_of(self, project):
        return "".join(
            f'<a href="/{name}#sha256={hashlib.sha256(content).hexdigest()}" data-core-metadata="true">{name}</a>'
            for name, content in self.files.items()
            if name.startswith(project.replace("-", "_") + "-") and name.endswith(".whl")
        ).encode()

    def handle_error(self, *_):
        pass  # clients hang up on purpose

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
