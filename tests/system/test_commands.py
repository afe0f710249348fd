"""What every command shares: its output, its errors, its advice and its cores."""

import importlib.metadata
import json
import os
import subprocess
import sys
from types import SimpleNamespace

import psutil
import pytest

from teachcam import cli
from teachcam.errors import UserError
from teachcam.system import extras, processes, quoting
from teachcam.system.extras import require_extra
from teachcam.system.failures import describe, run_command
from teachcam.system.quoting import shell_line
from tests.support import put


def test_redirected_output_is_utf8_also_from_a_child():
    code = """if True:
        import subprocess, sys
        from teachcam.errors import UserError
        from teachcam.system.failures import run_command

        def command():
            print("2\\xd72 \\u676f", flush=True)
            subprocess.run([sys.executable, "-c", "print(chr(0x676f))"])
            raise UserError("caf\\xe9 \\udce9")

        run_command(command)"""
    done = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"}
    )
    assert done.stdout.decode().splitlines() == ["2×2 杯", "杯"]
    assert done.stderr.decode().strip() == "teachcam: café \\udce9"


@pytest.mark.parametrize(("words", "usage"), [([], "teachcam [-h]"), (["detect"], "teachcam detect [-h]")])
def test_help_is_also_a_word(words, usage, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["teachcam", "help", *words])
    with pytest.raises(SystemExit, match="0"):
        cli.main()
    assert usage in capsys.readouterr().out


@pytest.mark.parametrize(
    ("error", "text"),
    [(MemoryError(), "out of memory"), (TimeoutError(), "TimeoutError"), (RuntimeError("\n"), "RuntimeError")],
)
def test_an_exception_with_no_message_is_still_described(error, text):
    assert describe(error).startswith(text)


@pytest.mark.parametrize(
    ("message", "advice"),
    [
        ("libGL.so.1: cannot open shared object file", "apt install libgl1"),
        ("DLL load failed while importing cv2: The specified module could not be found.", "Media Feature Pack"),
    ],
)
def test_a_missing_system_library_gets_advice(message, advice, capsys):
    def command():
        raise ImportError(message)

    assert run_command(command) == 1 and advice in capsys.readouterr().err


@pytest.mark.parametrize(
    ("shell", "words", "line"),
    [
        ("cmd", ["teachcam", r"runs\mug-2"], r"teachcam runs\mug-2"),
        ("cmd", ["teachcam", r"R&D\a", "a;b", "(1)"], r'teachcam "R&D\a" "a;b" "(1)"'),
        ("powershell", ["teachcam", r"R&D\a", "a;b", "(1)"], r'teachcam "R&D\a" "a;b" "(1)"'),
        ("cmd", [r"C:\Program Files\python.exe", "$a"], r'"C:\Program Files\python.exe" "$a"'),
        ("powershell", [r"C:\Program Files\python.exe", "$a"], r'& "C:\Program Files\python.exe" "`$a"'),
        ("cmd", ["teachcam", r"a\%OS%"], r'teachcam "a\\"^%"OS"^%""'),
        ("posix", ["teachcam", "R&D $a"], "teachcam 'R&D $a'"),
    ],
)
def test_printed_commands_are_quoted_for_the_shell(shell, words, line, monkeypatch):
    monkeypatch.setattr(quoting, "users_shell", lambda: shell)
    assert shell_line(*words) == line


def test_a_printed_command_reaches_the_program_whole(monkeypatch):
    monkeypatch.setattr(quoting, "users_shell", lambda: "cmd" if sys.platform == "win32" else "posix")
    words = ["R&D", "a b", "a^b", "it's", "$HOME", "a,b;c=d", "(1)"]
    line = shell_line(sys.executable, "-c", "import sys; print(*sys.argv[1:], sep=chr(10))", *words)
    assert subprocess.check_output(line, shell=True, text=True).splitlines() == words


@pytest.mark.parametrize(
    ("parents", "shell"), [(["teachcam.exe", "CMD.EXE", "pwsh.exe"], "cmd"), (["explorer.exe"], "powershell")]
)
def test_on_windows_the_nearest_shell_counts(parents, shell, monkeypatch):
    monkeypatch.setattr(quoting, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(psutil.Process, "parents", lambda _: [SimpleNamespace(name=name.lower) for name in parents])
    assert quoting.users_shell() == shell


@pytest.fixture
def advice(tmp_path, monkeypatch):
    """The commands advised for an installation from `origin`, as lists of words."""

    def advise(origin, extra="train", system=("win32", "win-amd64", "AMD64"), gpu=None, installer="pip"):
        needs = ["numpy>=2", "torch>=2.6; extra == 'train'", "onnx; extra == 'train'", "PyQt5; extra == 'labelimg'"]
        put(tmp_path / "METADATA", "".join(f"Requires-Dist: {need}\n" for need in needs))
        put(tmp_path / "direct_url.json", json.dumps(origin))
        put(tmp_path / "INSTALLER", installer)
        stand_ins = {
            "distribution": lambda _: importlib.metadata.Distribution.at(tmp_path),
            "find_spec": lambda _: None,
            "shell_line": lambda *words: "|".join(words),
            "sys": SimpleNamespace(platform=system[0], executable="PYTHON"),
            "sysconfig": SimpleNamespace(get_platform=lambda: system[1]),
            "platform": SimpleNamespace(machine=lambda: system[2]),
            "shutil": SimpleNamespace(which=lambda _: gpu),
        }
        for name, stand_in in stand_ins.items():
            monkeypatch.setattr(extras, name, stand_in)
        with pytest.raises(UserError, match=f'Training needs the "{extra}" extra') as failure:
            require_extra(extra, "not_installed", "Training")
        first, *commands = str(failure.value).splitlines()
        return [command.strip().split("|") for command in commands] or first

    return advise


def test_an_extra_is_installed_from_where_teachcam_came(advice, tmp_path):
    pip, clone = ["PYTHON", "-m", "pip", "install"], put(tmp_path / "my clone" / "pyproject.toml", "").parent
    wheel, git = put(tmp_path / "teachcam.whl", ""), {"vcs": "git", "commit_id": "abc"}
    assert advice({"url": clone.as_uri()}) == [[*pip, f"{clone}[train]"]]
    assert advice({"url": clone.as_uri(), "dir_info": {"editable": True}}) == [[*pip, "-e", f"{clone}[train]"]]
    assert advice({"url": wheel.as_uri()}) == [[*pip, f"{wheel}[train]"]]
    assert advice({"url": "ssh://a.example/t", "vcs_info": git}) == [
        [*pip, "teachcam[train] @ git+ssh://a.example/t@abc"]
    ]
    assert advice({"url": (tmp_path / "deleted").as_uri()}) == advice({}) == [[*pip, "torch>=2.6", "onnx"]]
    assert advice({}, "labelimg", installer="uv") == [["uv", "pip", "install", "--python", "PYTHON", "PyQt5"]]


def test_linux_with_no_gpu_gets_the_cpu_build_first(advice):
    linux = ("linux", "linux-x86_64", "x86_64")
    first, _ = advice({}, system=linux)
    assert first[-2:] == ["--index-url", extras.TORCH_CPU_INDEX]
    assert len(advice({}, system=linux, gpu="nvidia-smi")) == len(advice({}, "labelimg", system=linux)) == 1


def test_a_machine_that_cannot_train_is_told_so(advice):
    assert "no build for Intel Macs" in advice({}, system=("darwin", "macosx-11.0-universal2", "x86_64"))
    assert "Windows on Arm" in advice({}, system=("win32", "win-arm64", "ARM64"))
    assert advice({}, system=("darwin", "macosx-11.0-universal2", "arm64"))[0][-1] == "onnx"


@pytest.mark.parametrize(
    ("usable", "physical", "asked", "cores"),
    [
        (8, 4, "", 4),
        (64, 32, "", 8),
        (2, 16, "", 2),
        (6, None, "", 6),
        (8, 4, "12", 12),
        (8, 4, "3,1", 3),
        (8, 4, "0", 4),
    ],
)
def test_training_uses_physical_cores_unless_told_otherwise(usable, physical, asked, cores, monkeypatch):
    monkeypatch.setattr(processes, "usable_cores", lambda: usable)
    monkeypatch.setattr(psutil, "cpu_count", lambda logical: usable if logical else physical)
    monkeypatch.setenv("OMP_NUM_THREADS", asked)
    assert processes.training_cores() == cores


@pytest.mark.parametrize(
    "address", ["rtsp://me:Hunter/#2@cam/1", "rtsp:/me:Hunter@cam", "me:Hunter@cam/1", "cam/video?pwd=Hunter"]
)
@pytest.mark.parametrize(
    "line",
    [
        *(f"{command} {{}}" for command in ("", *cli.COMMANDS)),
        *(f"watch {option} {{}}" for option in ("--out", "--events", "--model", "--conf", "--line", "--on", "--class")),
        *("--record={}", "--s={}", "--source demo --stats {}", "detect --source {}", "convert set --out {}"),
    ],
)
def test_a_misplaced_address_is_not_repeated_and_makes_no_folders(line, address, monkeypatch, capsys, home):
    monkeypatch.setattr(sys, "argv", ["teachcam", *line.format(address).split()])
    before = list(home.rglob("*"))
    assert cli.main() == 1
    said = "".join(capsys.readouterr())
    assert "only after --source" in said and "Hunter" not in said and list(home.rglob("*")) == before


def test_a_password_that_the_shell_split_is_not_repeated(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["teachcam", "watch", "--source", "rtsp://me:my", "Hunter@cam"])
    with pytest.raises(SystemExit, match="2"):
        cli.main()
    said = capsys.readouterr().err
    assert "in quotes" in said and "Hunter" not in said


def test_addresses_in_their_places_and_names_that_resemble_them_pass(monkeypatch):
    addresses = ["--source", "rtsp://a:b@cam", "--mqtt=a:b@host", "--web", "http://host"]
    names = ["--out", "10.0.0.2/clips", "--events=C://me@work/a", "--line", "in: a@b=0,0,1,1"]
    monkeypatch.setattr(sys, "argv", ["teachcam", *addresses, *names])
    assert run_command(lambda: 7, takes_addresses=True) == 7


def test_a_librarys_error_is_described_without_the_password_that_it_quotes():
    assert describe(OSError(5, "refused", "rtsp://me:my Hunter@cam/1")) == "rtsp://cam: refused"
    assert describe(ValueError("cannot open 'http://cam/v?pwd=Hunter'")) == "cannot open 'http://cam'"
