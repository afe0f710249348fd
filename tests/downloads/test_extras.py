import hashlib
import http.server
import io
import tarfile
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from teachcam import UserError
from teachcam.boxes import Box
from teachcam.downloads import command, stock_models
from teachcam.downloads.extras import BACKDROPS, YOLO11N
from teachcam.downloads.transfer import PinnedFile
from teachcam.pictures import upright_size
from tests.support import blotches, contents, put, put_labelled

WEIGHTS = np.random.default_rng(0).bytes(3_500_000)


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        asked = int(self.headers.get("Range", "bytes=0-")[6:-1])
        server.starts.append(asked)
        start = asked if server.resumes else 0
        self.send_response(206 if start else 200)
        self.send_header("Content-Length", str(len(server.content) - start))
        self.end_headers()
        self.wfile.write(server.content[start:][: server.drops_after])

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    result = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    result.starts, result.resumes, result.drops_after = [], True, None
    result.handle_error = lambda *_: None  # clients hang up on purpose
    threading.Thread(target=result.serve_forever, args=(0.01,)).start()
    yield result
    result.shutdown()
    result.server_close()


def served(server, extra, content):
    server.content = content
    url = f"http://127.0.0.1:{server.server_port}/file.bin"
    return replace(extra, files=(PinnedFile(url, len(content), "md5", hashlib.md5(content).hexdigest()),))


@pytest.fixture
def extra(server):
    return served(server, YOLO11N, WEIGHTS)


def quietly(items, total, title):
    return items


def interrupting(items, total, title):
    for _ in items:
        raise KeyboardInterrupt
    yield from ()


def is_whole(extra):
    return extra.is_present and contents(extra.folder) == {extra.folder / "file.bin": WEIGHTS}


def test_the_command_downloads_once_and_shows_megabytes(server, extra, monkeypatch, capsys):
    shown = []

    def progress(items, total, title):
        shown.append((len(list(items)), total))
        return []

    monkeypatch.setitem(command.EXTRAS, "yolo11n", extra)
    monkeypatch.setattr(command, "progress_bar", progress)
    command.main(["yolo11n"])
    command.main(["yolo11n"])
    assert is_whole(extra) and server.starts == [0] and shown[-1] == (3, 3)
    assert capsys.readouterr().out.count("4 MB from 127.0.0.1") == 1


def test_the_segmenter_needs_no_download(home, capsys):
    command.main(["segmenter"])
    assert "nothing to download" in capsys.readouterr().out and not contents(home)


@pytest.mark.parametrize("resumes", [True, False])
def test_an_interrupted_download_is_taken_up_again(server, extra, resumes):
    server.resumes = resumes
    with pytest.raises(KeyboardInterrupt):
        extra.fetch(interrupting)
    assert not extra.folder.exists()
    extra.fetch(quietly)
    assert is_whole(extra) and server.starts == [0, 1_000_000]


def test_dropped_connections_are_resumed_while_they_get_anywhere(server, extra):
    server.drops_after = 0
    with pytest.raises(UserError, match="download failed"):
        extra.fetch(quietly)
    server.drops_after = 1_500_000
    extra.fetch(quietly)
    assert is_whole(extra) and server.starts == [0, 0, 1_500_000, 3_000_000]


@pytest.mark.parametrize(
    ("content", "cause"), [(WEIGHTS[::-1], "digest"), (WEIGHTS * 2, "larger")], ids=["other", "long"]
)
def test_wrong_bytes_are_not_kept_and_do_not_spoil_the_next_try(server, extra, content, cause):
    server.content = content
    with pytest.raises(UserError, match=cause):
        extra.fetch(quietly)
    assert not extra.folder.exists()
    server.content = WEIGHTS
    extra.fetch(quietly)
    assert is_whole(extra)


def test_two_at_once_share_one_download(server, extra):
    with ThreadPoolExecutor() as pool:
        list(pool.map(extra.fetch, [quietly, quietly]))
    assert is_whole(extra) and server.starts == [0]


def test_an_emptied_folder_is_fetched_again(extra):
    extra.folder.mkdir()
    assert not extra.is_present
    extra.fetch(quietly)
    assert is_whole(extra)


@pytest.mark.parametrize("left", [b"", WEIGHTS[:-1], bytes(len(WEIGHTS))], ids=["empty", "cut", "zeroed"])
def test_the_command_replaces_a_damaged_download(extra, left, monkeypatch, capsys):
    put(extra.folder / "file.bin", left)
    assert extra.is_present == (len(left) == len(WEIGHTS))
    monkeypatch.setitem(command.EXTRAS, "yolo11n", extra)
    command.main(["yolo11n"])
    assert is_whole(extra) and "incomplete or damaged" in capsys.readouterr().out


def test_a_stock_checkpoint_is_kept_only_whole(server, monkeypatch):
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as members:
        members.writestr("archive/data.pkl", WEIGHTS)
    monkeypatch.setattr(stock_models, "RELEASE", f"http://127.0.0.1:{server.server_port}")
    path = put(YOLO11N.folder.with_name("yolov8n.pt"), archive.getvalue()[:1000])
    for server.content, server.drops_after, cause in [(WEIGHTS, 500, "too little"), (b"<html>", None, "not a check")]:
        with pytest.raises(UserError, match=cause):
            stock_models.stock_checkpoint(path.name, quietly)
    server.content = archive.getvalue()
    assert [stock_models.stock_checkpoint(path.name, quietly) for _ in range(2)] == [path, path]
    assert contents(path.parent) == {path: server.content} and len(server.starts) == 3


def test_a_refusal_is_remembered_until_it_is_fetched(extra):
    assert not extra.is_declined
    extra.decline()
    assert extra.is_declined and not BACKDROPS.is_declined
    extra.fetch(quietly)
    assert not extra.is_declined


def test_backdrops_are_shrunk_with_their_labels(server, tmp_path):
    source = tmp_path / "VOC2007"
    boxes = [Box("dog", (100, 50, 250, 375)), Box("cat", (0, 0, 500, 125))]
    picture = blotches(1, (500, 375))
    put_labelled(source / "JPEGImages" / "000001.jpg", boxes, picture, source / "Annotations" / "000001.xml")
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as members:
        members.add(source, "VOCdevkit/VOC2007")
    backdrops = served(server, BACKDROPS, archive.getvalue())
    with pytest.raises(KeyboardInterrupt):
        backdrops.fetch(interrupting)  # while shrinking
    assert not backdrops.is_present
    backdrops.fetch(quietly)
    assert server.starts == [0]
    assert upright_size(backdrops.folder / "images" / "000001.jpg") == (384, 288)
    assert (backdrops.folder / "labels.csv").read_text().splitlines() == [
        "filename,class,xmin,ymin,xmax,ymax",
        "000001.jpg,dog,77,38,192,288",
        "000001.jpg,cat,0,0,384,96",
    ]
    assert not list(backdrops.folder.parent.rglob("file.bin"))

    whole = contents(backdrops.folder)
    for path, content in whole.items():
        for left in (b"", content[:-3]):
            path.write_bytes(left)
            backdrops.fetch(quietly)
            assert contents(backdrops.folder) == whole
