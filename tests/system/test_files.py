import errno
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from teachcam.errors import UserError
from teachcam.system import files, names
from teachcam.system.failures import describe
from teachcam.system.files import claim_free_path, move, require_writable, scratch_folder, write_atomically, write_new
from tests.support import contents, put, refusing


@pytest.fixture
def no_pauses(monkeypatch):
    monkeypatch.setattr(files, "RETRY_PAUSES", (0,) * 5)


def hold_open(monkeypatch, attempts):
    """As Windows answers while another program has the file open."""
    replace, refusals = Path.replace, iter(range(attempts))

    def replace_when_closed(source, target):
        if next(refusals, None) is not None:
            raise PermissionError(errno.EACCES, "Access is denied", str(source))
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", replace_when_closed)


def test_a_save_waits_for_a_program_that_has_the_file_open(tmp_path):
    path = put(tmp_path / "last.pt", "old")
    with path.open("rb") as reader:
        closing = threading.Timer(0.3, reader.close)
        closing.start()
        write_atomically(path, "new")
        closing.cancel()
    assert contents(tmp_path) == {path: b"new"}


def test_a_refused_rename_of_a_folder_is_tried_again(tmp_path, monkeypatch, no_pauses):
    put(tmp_path / "unpacked" / "a.txt", "a")
    hold_open(monkeypatch, 5)
    move(tmp_path / "unpacked", tmp_path / "mugs")
    assert contents(tmp_path) == {tmp_path / "mugs" / "a.txt": b"a"}


def test_a_file_that_stays_open_is_named_and_kept(tmp_path, monkeypatch, no_pauses):
    path = put(tmp_path / "results.csv", "old")
    hold_open(monkeypatch, 6)
    with pytest.raises(OSError) as failure:
        write_atomically(path, "new")
    assert describe(failure.value).startswith(f"{path}: open in another program")
    assert contents(tmp_path) == {path: b"old"}


@pytest.mark.parametrize("write", [write_atomically, write_new, lambda path, _: require_writable(path)])
def test_a_read_only_disk_is_reported_under_the_users_path(write, tmp_path, monkeypatch):
    for method in ("open", "touch", "unlink"):
        monkeypatch.setattr(Path, method, refusing(errno.EROFS))
    with pytest.raises((OSError, UserError)) as failure:
        write(tmp_path / "mug", b"picture")
    assert describe(failure.value).startswith(f"{tmp_path / 'mug'}: ") and "Read-only" in describe(failure.value)


def test_an_error_about_another_file_keeps_that_name(tmp_path):
    with pytest.raises(FileNotFoundError, match="source"), files.replacing(tmp_path / "copy") as scratch:
        scratch.write_bytes((tmp_path / "source").read_bytes())


def test_a_kill_while_writing_leaves_nothing_under_the_name(tmp_path):
    code = "import os, pathlib, teachcam.system.files as f; os.fsync = lambda _: os._exit(9); "
    done = subprocess.run([sys.executable, "-c", code + "f.write_new(pathlib.Path('a.jpg'), b'whole')"], cwd=tmp_path)
    assert done.returncode == 9 and [path.suffix for path in tmp_path.iterdir()] == [".tmp"]


BUSY = """
import pathlib, sys, teachcam.system.files as files
with files.scratch_folder(pathlib.Path()) as folder, files.replacing(pathlib.Path("a.jpg")) as file:
    (folder / "frame.jpg").write_bytes(b"frame"), file.write_bytes(b"half"), print(flush=True), sys.stdin.read()
"""


def use_scratch(folder):
    with scratch_folder(folder) as scratch:
        put(scratch / "a", "a")


@pytest.fixture
def busy(tmp_path):
    """A process that has a scratch folder and a scratch file."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", BUSY], cwd=tmp_path, **pipes) as process:
        process.stdout.readline()
        assert len(contents(tmp_path)) == 2
        yield process
        process.kill()


def test_scratch_is_removed_once_its_process_is_gone_and_nothing_else_is(busy, tmp_path):
    lookalikes = [".frames-holiday/a.jpg", ".teachcam-notes.tmp", f".{'0' * 32}.tmp", "a.tmp"]
    users = {put(tmp_path / name, "mine"): b"mine" for name in lookalikes}
    everything = contents(tmp_path)
    use_scratch(tmp_path)
    assert contents(tmp_path) == everything
    busy.kill(), busy.wait()
    use_scratch(tmp_path)
    assert contents(tmp_path) == users and len(list(tmp_path.iterdir())) == len(users)


@pytest.mark.parametrize("use", [files.require_unused, require_writable])
def test_a_folder_that_holds_only_a_killed_commands_scratch_can_be_used_again(use, busy, tmp_path):
    busy.kill(), busy.wait()
    use(tmp_path)
    assert not list(tmp_path.iterdir())


def test_another_computers_scratch_is_left(busy, tmp_path, monkeypatch):
    busy.kill(), busy.wait()
    monkeypatch.setattr(files, "_machine", lambda: "0123abcd")
    use_scratch(tmp_path)
    assert len(contents(tmp_path)) == 2


def test_no_number_is_claimed_twice(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(files.claim_number, [tmp_path / "takes"] * 12, [3] * 12)) == list(range(3, 15))


@pytest.mark.parametrize("has_links", [True, False])
def test_writers_that_want_one_name_lose_nothing(has_links, tmp_path, monkeypatch):
    monkeypatch.setattr(os.path, "lexists", lambda _: False)  # as if each looked just before another wrote
    if not has_links:
        monkeypatch.setattr(Path, "hardlink_to", refusing(errno.EPERM))
    pictures = [bytes([number]) for number in range(12)]
    with ThreadPoolExecutor(4) as pool:
        paths = list(pool.map(lambda content: write_new(tmp_path / "a.jpg", content), pictures))
    assert contents(tmp_path) == dict(zip(paths, pictures, strict=True)) and len(set(paths)) == 12


@pytest.mark.parametrize(
    ("wanted", "given"),
    [
        ("con", "con_"),
        ("NUL.jpg", "NUL_.jpg"),
        ("com1.v2.jpg", "com1_.v2.jpg"),
        ("mugs. ", "mugs"),
        ("console.jpg", "console.jpg"),
        ("杯 a.v2.JPG", "杯 a.v2.JPG"),
    ],
)
def test_names_that_windows_keeps_for_itself_are_avoided(wanted, given, tmp_path):
    assert write_new(tmp_path / "files" / wanted, b"a").name == given
    assert claim_free_path(tmp_path / "folders" / wanted, folder=True).name == given


@pytest.mark.parametrize("letter", ["a", "杯"])
def test_a_long_name_is_cut_and_leaves_room_for_its_companions(letter, tmp_path):
    first, second = (write_new(tmp_path / f"{letter * 300}.jpg", b"a") for _ in range(2))
    assert first.name.startswith(letter * 30) and second.name == f"{first.stem}-2.jpg"
    assert claim_free_path(second.with_suffix(".jsonl")).stem == second.stem


def test_windows_gets_no_forbidden_letter_and_no_long_path(tmp_path, monkeypatch):
    monkeypatch.setattr(names.sys, "platform", "win32")
    assert names.safe_path(tmp_path / "10:30 mug?.jpg").name == "10_30 mug_.jpg"
    assert len(str(names.safe_path(tmp_path / f"{'a' * 230}.jpg"))) < 240
