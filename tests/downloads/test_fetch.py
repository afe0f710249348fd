import functools
import http.server
import io
import tarfile
import threading
from dataclasses import replace
from pathlib import Path

import pytest

from teachcam import UserError
from teachcam.dataset import read_dataset
from teachcam.downloads import command as fetch
from tests.support import CUBE, contents, put_labelled


@pytest.fixture
def serve(tmp_path, monkeypatch):
    """Serves a folder as GitHub would serve the repository that holds it."""
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    server = http.server.HTTPServer(("127.0.0.1", 0), handler)
    threading.Thread(target=server.serve_forever, args=(0.01,)).start()

    def publish(folder, **changes):
        with tarfile.open(tmp_path / "repo.tar.gz", "w:gz") as archive:
            archive.add(folder, "repo-commit/java/Dataset")
            for name in ("repo-commit/README.md", "repo-commit/java/Dataset/images/../../../../escape.jpg"):
                archive.addfile(tarfile.TarInfo(name), io.BytesIO())
        url = f"http://127.0.0.1:{server.server_port}/repo.tar.gz"
        monkeypatch.setitem(fetch.DOWNLOADS, "rubiks", replace(fetch.DOWNLOADS["rubiks"], url=url, **changes))

    yield publish
    server.shutdown()
    server.server_close()


@pytest.fixture
def folder(tmp_path):
    put_labelled(tmp_path / "set" / "images" / "a1.jpg", [CUBE], xml=tmp_path / "set" / "annotations" / "a1.xml")
    return tmp_path / "set"


def test_it_keeps_only_the_dataset_and_does_not_download_twice(serve, folder, tmp_path):
    serve(folder, digest=fetch.folder_digest(folder))
    fetch.main(["rubiks"])
    assert sorted(path.name for path in contents(Path())) == ["a1.jpg", "a1.xml"]
    (tmp_path / "repo.tar.gz").unlink()
    fetch.main(["rubiks"])
    with pytest.raises(UserError, match="download failed"):
        fetch.main(["rubiks", "--out", "elsewhere"])


def test_other_files_than_the_pinned_ones_are_not_kept(serve, folder):
    serve(folder)
    with pytest.raises(UserError, match="digest"):
        fetch.main(["rubiks"])
    assert not contents(Path())


def test_the_pinned_digest_is_that_of_the_tutorials_set(serve, data):
    serve(data / "rubiks-emaraic")
    fetch.main(["rubiks"])
    assert len(read_dataset(Path("datasets", "rubiks")).samples) == 371
